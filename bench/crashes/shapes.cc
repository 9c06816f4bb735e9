// Virtual calls on objects that lie on the stack, with their pointers into the image.
#include "crashes.h"

struct Shape {
  virtual int area(int scale) const = 0;
};

struct Square : Shape {
  FRAME int area(int scale) const override { return fault(scale) * scale; }
};

struct Group : Shape {
  explicit Group(const Shape* member) : member(member) {}
  FRAME int area(int scale) const override { return member->area(scale + 1) + scale; }
  const Shape* member;
};

FRAME int virtual_calls(int value) {
  Square square;
  Group inside(&square);
  Group outside(&inside);
  const Shape* volatile shape = &outside;
  return shape->area(value) + 1;
}
