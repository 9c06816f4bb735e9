// One local of every kind, then a crash. The containers copy the layout of Microsoft's library, which is not here.
#include <stddef.h>

namespace std {
template <class T>
struct _String_val {
  union _Bxty {
    T _Buf[16 / sizeof(T)];
    const T* _Ptr;
  } _Bx;
  size_t _Mysize;
  size_t _Myres;
};
template <class T>
struct _Vector_val {
  T *_Myfirst, *_Mylast, *_Myend;
};
template <class T>
struct allocator {};
template <class Empty, class T>
struct _Compressed_pair : Empty {
  T _Myval2;
};
template <class T>
struct basic_string {
  _Compressed_pair<allocator<T>, _String_val<T>> _Mypair;
};
template <class T>
struct vector {
  _Compressed_pair<allocator<T>, _Vector_val<T>> _Mypair;
};
}  // namespace std

enum class Colour { red, green = 5 };
enum Access { kRead = 1, kWrite = 2, kRun = 4 };

struct Shape {
  int sides;
};
struct Square : Shape {
  double edge;
  static int made;
};
int Square::made = 7;

struct Packed {
  unsigned low : 3;
  int middle : 5;
};
struct Node {
  int value;
  Node* next;
};

int many[100000];

int twice(int number) { return 2 * number; }

int main() {
  for (int index = 0; index < 100000; index++) many[index] = index;
  long long big = -9007199254740993;
  unsigned long long top = 18446744073709551615u;
  float ratio = 0.1f;
  bool ready = true;
  char letter = 'q';
  const char* narrow = "say \"hi\"\n";
  const wchar_t* wide = L"寬字 wide";
  char unterminated[3] = {'a', 'b', 'c'};
  Colour colour = Colour::green;
  Access access = Access(kRead | kRun);
  int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
  Square square = {{4}, 2.5};
  Square& alias = square;
  int& tenth = many[10];
  Packed packed = {5, -3};
  Node ring = {1, &ring};
  Node* wild = reinterpret_cast<Node*>(0x20);
  int (*callback)(int) = twice;
  std::basic_string<char> small = {{{}, {{"short"}, 5, 15}}};
  std::basic_string<wchar_t> large = {{{}, {{}, 19, 23}}};
  large._Mypair._Myval2._Bx._Ptr = L"longer than sixteen";
  std::vector<int> numbers = {{{}, {many + 10, many + 13, many + 20}}};
  return wild->value;
}
