// Crashes in the way that its first argument names. The second is the path of plugin.dll.
// corpus.mjs lists the call chain of each scenario.
#include "crashes.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

typedef int (*Step)(int);

static int* volatile nowhere;
static volatile Step no_step;
static volatile int sink;
static const char* plugin_path;

FRAME int fault(int value) {
  *nowhere = value;
  return sink;
}

static inline __attribute__((always_inline)) int inlined(int value) { return fault(value + sink) * 3; }
FRAME int inner(int value) { return inlined(value) + value; }
FRAME int many_arguments(int a, int b, int c, int d, int e, int f, double g) {
  return inner(a + b + c) * d + e * f + (int)(g * sink);
}
FRAME int __stdcall callee_pops(int a, int b, int c) { return many_arguments(a, b, c, sink, sink, sink, sink) + b; }
FRAME int plain(int value) { return callee_pops(value, sink, sink) + 1; }

#define LEVEL(name, next, size)          \
  FRAME int name(int value) {            \
    char text[size];                     \
    snprintf(text, size, "%d", value);   \
    return next(value + 1) + text[sink]; \
  }
#define FOUR_LEVELS(name, next) \
  LEVEL(name##4, next, 8) LEVEL(name##3, name##4, 200) LEVEL(name##2, name##3, 24) LEVEL(name##1, name##2, 72)
FOUR_LEVELS(level_e, fault)
FOUR_LEVELS(level_d, level_e1)
FOUR_LEVELS(level_c, level_d1)
FOUR_LEVELS(level_b, level_c1)
FOUR_LEVELS(level_a, level_b1)
FRAME int deep(int value) { return level_a1(value); }

FRAME int descend(int depth) { return depth ? descend(depth - 1) ^ sink : fault(depth); }
FRAME int recursive(int value) { return descend(value + 19); }

int parse_list(int depth);
FRAME int parse_value(int depth) { return depth ? parse_list(depth) ^ sink : fault(depth); }
FRAME int parse_list(int depth) {
  int first = depth > 100 ? 0 : sink;
  KEEP(&first);
  return parse_value(depth - 1) + first;
}
FRAME int mutual(int value) { return parse_value(value + 7); }

FRAME int endless(int depth) {
  char page[240];
  KEEP(page);
  return depth < 0 ? 0 : endless(depth + 1) ^ page[sink];
}
// On x64 under Wine, an overflow never gets as far as the filter that writes the dump.
static LONG WINAPI report_overflow(EXCEPTION_POINTERS* exception) {
  if (exception->ExceptionRecord->ExceptionCode != EXCEPTION_STACK_OVERFLOW) return EXCEPTION_CONTINUE_SEARCH;
  return SetUnhandledExceptionFilter(NULL)(exception);
}
FRAME int overflow(int value) {
  AddVectoredExceptionHandler(TRUE, report_overflow);
  // Leaves room for the handler that writes the dump.
  ULONG reserve = 64 * 1024;
  SetThreadStackGuarantee(&reserve);
  return endless(value);
}

FRAME int dispatch(int value) { return no_step(value) + value; }
FRAME int null_call(int value) { return dispatch(value) + 1; }

FRAME int dynamic_frame(int size) {
  char* bytes = alloca(size);
  KEEP(bytes);
  return fault(size) + bytes[sink];
}
FRAME int aligned_frame(int value) {
  _Alignas(64) char line[128];
  KEEP(line);
  return dynamic_frame(value * 700) + line[sink];
}
FRAME int with_alloca(int value) { return aligned_frame(value) + 1; }

FRAME int large_frame(int value) {
  char buffer[40000];
  memset(buffer, value, sizeof buffer);
  KEEP(buffer);
  return fault(value) + buffer[sink];
}
FRAME int large(int value) {
  char buffer[5000];
  KEEP(buffer);
  return large_frame(value) + buffer[sink];
}

// Returns normally, and leaves its return addresses where `unwritten` then puts its buffer.
FRAME int litter(int depth) {
  char text[32];
  snprintf(text, sizeof text, "%d", depth);
  return depth ? litter(depth - 1) ^ text[sink] : (int)GetTickCount();
}
FRAME int unwritten(int value) {
  char buffer[1024];
  KEEP(buffer);
  return fault(value) + buffer[sink];
}
FRAME int stale(int value) {
  sink = litter(6) & 0;
  return unwritten(value) + 1;
}

FRAME int run_table(Step* steps, const void* data) {
  const void* held[] = {data, (const void*)&sink, (const void*)GetTickCount, (const void*)qsort, (const void*)litter};
  KEEP(held);
  return steps[sink](1) + 1;
}
FRAME int pointers(int value) {
  Step steps[] = {fault, plain, deep, recursive, stale};
  KEEP(steps);
  return run_table(steps, "a constant") + value;
}

FRAME int compare(const void* left, const void* right) { return fault(*(const int*)left - *(const int*)right); }
FRAME int sorting(int value) {
  int numbers[] = {5, 3, value, 9, 7, 2, 8, 4, 6, 0, 11, 10};
  qsort(numbers, ARRAYSIZE(numbers), sizeof numbers[0], compare);
  return numbers[0];
}

FRAME BOOL CALLBACK initialise(INIT_ONCE* once, void* parameter, void** context) { return inner(once != parameter); }
FRAME int run_once(int value) {
  INIT_ONCE once = INIT_ONCE_STATIC_INIT;
  return InitOnceExecuteOnce(&once, initialise, NULL, NULL) + value;
}

FRAME int measure(const char* text) { return (int)strlen(text) + sink; }
FRAME int in_system(int value) { return measure((const char*)nowhere) + value; }

FRAME void CALLBACK pool_work(TP_CALLBACK_INSTANCE* instance, void* context) { sink = inner(1); }
FRAME int pool(int value) {
  if (TrySubmitThreadpoolCallback(pool_work, NULL, NULL)) Sleep(INFINITE);
  return value;
}

FRAME DWORD WINAPI worker(void* context) { return plain(1); }
FRAME int thread(int value) { return WaitForSingleObject(CreateThread(NULL, 0, worker, NULL, 0, NULL), INFINITE); }

FRAME int call_plugin(Step callback) {
  int (*run)(Step) = (int (*)(Step))(void*)GetProcAddress(LoadLibraryA(plugin_path), "plugin_run");
  return run(callback) + 1;
}
FRAME int in_dll(int value) { return call_plugin(NULL) + value; }
FRAME int through_dll(int value) { return call_plugin(inner) + value; }

#define SCENARIO(name) {#name, name}
static const struct {
  const char* name;
  Step run;
} kScenarios[] = {
    SCENARIO(plain),     SCENARIO(deep),          SCENARIO(recursive),   SCENARIO(mutual), SCENARIO(overflow),
    SCENARIO(null_call), SCENARIO(with_alloca),   SCENARIO(large),       SCENARIO(stale),  SCENARIO(pointers),
    SCENARIO(sorting),   SCENARIO(run_once),      SCENARIO(in_system),   SCENARIO(pool),   SCENARIO(thread),
    SCENARIO(in_dll),    SCENARIO(virtual_calls), SCENARIO(through_dll),
};

FRAME int main(int argc, char** argv) {
  if (argc != 3) return 2;
  plugin_path = argv[2];
  for (size_t i = 0; i < ARRAYSIZE(kScenarios); i++)
    if (strcmp(argv[1], kScenarios[i].name) == 0) return kScenarios[i].run(argc - 2);
  return 2;
}
