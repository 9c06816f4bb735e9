#pragma once

namespace ringside {

// Under Wine, has the root certificates imported once for all hosts. Does nothing on Windows.
void shareWineRoots();

}  // namespace ringside
