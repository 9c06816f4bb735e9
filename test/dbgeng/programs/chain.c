// A short chain of calls that ends in a write through null, or with an argument in a call through null.
#include <malloc.h>

#define FRAME __attribute__((noinline))
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static volatile int* volatile nowhere;
static int (*volatile no_function)(int);
static volatile int calls_null;

FRAME int fault(int value) {
  if (calls_null) return no_function(value) + 1;
  *nowhere = value;
  return value;
}

FRAME int dynamic(int size) {
  volatile int doubled = size * 2;
  char* bytes = alloca(size);
  KEEP(bytes);
  return fault(size) + doubled;
}

static inline __attribute__((always_inline)) int folded(int size) { return dynamic(size) + calls_null; }

FRAME int outer(int kept) {
  volatile int marker = 4242;
  int (*volatile decoy)(int) = fault;
  return folded(200) * kept + marker + (decoy != 0);
}

int main(int count, char** words) {
  volatile int answer = 77;
  calls_null = count > 1;
  return outer(count) + answer;
}
