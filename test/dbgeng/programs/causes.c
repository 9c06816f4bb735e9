// Crashes in the way that its argument names.
#include <stdint.h>
#include <string.h>
#include <windows.h>

struct node {
  char padding[0x18];
  int value;
};

// The MSVC-style object refers to this table of the C++ runtime, which no throw reads.
void* type_info_table __asm__("??_7type_info@@6B@");
void throw_parse_error(void);

static int read_value(struct node* node) { return node->value; }
static void write_value(struct node* node) { node->value = 1; }

static int recurse(int depth) {
  volatile char frame[2048];
  frame[0] = (char)depth;
  return depth < 0 ? 0 : recurse(depth + 1) + frame[0];
}

// The crash handler needs room. Wine puts the guard page at the stack's very end, where Windows starts it near the top.
static void overflow(void) {
  ULONG room = 0x10000;
  DWORD before;
  SetThreadStackGuarantee(&room);
  VirtualProtect((void*)((uintptr_t)&room - 0x20000), 1, PAGE_READWRITE | PAGE_GUARD, &before);
  recurse(0);
}

static void use_filled(int fill) {
  struct node* node;
  memset(&node, fill, sizeof node);
  read_value(node);
}

// Wine's heap raises nothing for a double free, so this raises what Windows' heap does.
static void report_double_free(void) {
  struct {
    ULONG version, size, type;
    void *heap, *block;
  } failure = {2, sizeof failure, 8, GetProcessHeap(), (void*)0x123450};
  ULONG_PTR parameter = (ULONG_PTR)&failure;
  RaiseException(0xc0000374, EXCEPTION_NONCONTINUABLE, 1, &parameter);
}

int main(int count, char** arguments) {
  const char* cause = count > 1 ? arguments[1] : "";
  if (!strcmp(cause, "null")) write_value(NULL);
  if (!strcmp(cause, "wild")) write_value((struct node*)(uintptr_t)0x4142434445464700);
  if (!strcmp(cause, "call")) ((void (*volatile)(void))(uintptr_t)0x4142434445464700)();
  if (!strcmp(cause, "freed")) use_filled(0xdd);
  if (!strcmp(cause, "uninitialised")) use_filled(0xcd);
  if (!strcmp(cause, "overflow")) overflow();
  if (!strcmp(cause, "heap")) report_double_free();
  if (!strcmp(cause, "throw")) throw_parse_error();
  return 0;
}
