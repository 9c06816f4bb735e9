// Values for visualised.natvis and embedded.natvis, then a crash.
struct Point {
  int x, y;
};
struct Plain {
  int id;
  Point at;
};
template <class T>
struct Span {
  T* data;
  int count;
};
struct Link {
  int value;
  Link* next;
};
struct Chain {
  Link* head;
};
struct Spinner {
  int turns;
};
struct Meddler {
  int kept;
};
struct Embedded {
  int secret;
};

int many[1000000];

int main() {
  for (int index = 0; index < 1000000; index++) many[index] = index;
  Point point = {3, 4};
  Point* pointer = &point;
  Plain plain = {7, {5, 6}};
  Point corners[2] = {{1, 2}, {8, 9}};
  Span<Point> path = {corners, 2};
  Span<Plain> plains = {&plain, 1};
  Span<int> million = {many, 1000000};
  Link second = {2, nullptr}, first = {1, &second};
  second.next = &first;
  Chain ring = {&first};
  Spinner spinner = {1};
  Meddler meddler = {1};
  Embedded embedded = {42};
  return *static_cast<volatile int*>(nullptr);
}
