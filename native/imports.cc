#include "imports.h"

#include <cstring>

#include "error.h"

namespace ringside {

void replaceImport(HMODULE importer, const char* name, void* replacement) {
  if (!importer) return;
  auto* base = reinterpret_cast<BYTE*>(importer);
  const auto* start = reinterpret_cast<const IMAGE_DOS_HEADER*>(base);
  const auto* headers = reinterpret_cast<const IMAGE_NT_HEADERS*>(base + start->e_lfanew);
  const DWORD imports = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT].VirtualAddress;
  if (!imports) return;
  for (auto* entry = reinterpret_cast<const IMAGE_IMPORT_DESCRIPTOR*>(base + imports); entry->Name; entry++) {
    if (!entry->OriginalFirstThunk) continue;
    const auto* wanted = reinterpret_cast<const IMAGE_THUNK_DATA*>(base + entry->OriginalFirstThunk);
    for (auto** slot = reinterpret_cast<void**>(base + entry->FirstThunk); wanted->u1.Ordinal; wanted++, slot++) {
      if (IMAGE_SNAP_BY_ORDINAL(wanted->u1.Ordinal)) continue;
      const auto* import = reinterpret_cast<const IMAGE_IMPORT_BY_NAME*>(base + wanted->u1.AddressOfData);
      if (std::strcmp(reinterpret_cast<const char*>(import->Name), name) != 0) continue;
      // Other threads may be running code from the same page.
      MEMORY_BASIC_INFORMATION page{};
      VirtualQuery(slot, &page, sizeof page);
      const bool holdsCode = page.Protect & (PAGE_EXECUTE_READ | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY);
      DWORD before = 0;
      if (!VirtualProtect(slot, sizeof *slot, holdsCode ? PAGE_EXECUTE_READWRITE : PAGE_READWRITE, &before)) {
        throwLastError("Confining the engine");
      }
      *slot = replacement;
      VirtualProtect(slot, sizeof *slot, before, &before);
    }
  }
}

}  // namespace ringside
