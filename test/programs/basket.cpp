// Standard containers, large values, a function that never returns, and an exception that nothing catches.
#include <cstdio>
#include <stdexcept>
#include <string>
#include <vector>

int numbers[1000000];

int forever() {
  for (volatile int turns = 0;; turns = 1) {
  }
}

int price(const std::string& code) {
  if (code != "pen") throw std::runtime_error("no price for " + code);
  return 150;
}

void large() {
  std::vector<int> million(1000000, 7);
  std::string text(5000000, 'x');
  numbers[999999] = 42;
  std::puts("filled");
}

void flood() {
  std::string line(999, 'y');
  for (int i = 0; i < 100000; i++) std::puts(line.c_str());
  std::puts("flooded");
}

int main(int argc, char** argv) {
  std::string mode = argc > 1 ? argv[1] : "";
  if (mode == "large") return large(), 0;
  if (mode == "flood") return flood(), 0;
  std::string customer = "Corner Books";
  std::vector<int> quantities = {2, 1, 3};
  try {
    price("pad");
  } catch (const std::exception&) {
    quantities.push_back(5);
  }
  return price("ink");
}
