// Three bugs, one of which is reached in two ways. The first argument says what the customer does.
#include <stdio.h>
#include <string.h>
#include <windows.h>

struct Item {
  int price;
  int quantity;
};

static struct Item stock[] = {{250, 0}};

static struct Item* find_item(const char* name) { return strcmp(name, "tea") == 0 ? &stock[0] : NULL; }

static int price_of(const char* name) { return find_item(name)->price; }

static int buy(const char* name) { return price_of(name) + 20; }

static int refund(const char* name) { return -price_of(name); }

static int average(const struct Item* item) { return item->price / item->quantity; }

static int discount(int depth);

static int coupon(int depth) { return depth < 0 ? 0 : discount(depth + 1) + 1; }

static int discount(int depth) { return coupon(depth + 1) + 1; }

// Under Wine, an overflow never gets as far as the filter that writes the dump.
static LONG WINAPI report_overflow(EXCEPTION_POINTERS* exception) {
  if (exception->ExceptionRecord->ExceptionCode != EXCEPTION_STACK_OVERFLOW) return EXCEPTION_CONTINUE_SEARCH;
  return SetUnhandledExceptionFilter(NULL)(exception);
}

int main(int argc, char** argv) {
  AddVectoredExceptionHandler(TRUE, report_overflow);
  SetThreadStackGuarantee(&(ULONG){64 * 1024});
  const char* action = argc > 1 ? argv[1] : "buy";
  const char* name = argc > 2 ? argv[2] : "coffee";
  if (strcmp(action, "buy") == 0) printf("%d\n", buy(name));
  if (strcmp(action, "refund") == 0) printf("%d\n", refund(name));
  if (strcmp(action, "average") == 0) printf("%d\n", average(&stock[0]));
  if (strcmp(action, "coupon") == 0) printf("%d\n", coupon(0));
  return 0;
}
