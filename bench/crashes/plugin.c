// Calls back into the program, or crashes if it is given no callback.
#include "crashes.h"

static int* volatile nowhere;

FRAME int plugin_step(int (*callback)(int), const int* values) {
  return callback ? callback(values[0]) + values[1] : *nowhere;
}

FRAME __declspec(dllexport) int plugin_run(int (*callback)(int)) {
  int values[12] = {1, 2};
  KEEP(values);
  return plugin_step(callback, values) + 1;
}
