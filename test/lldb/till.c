#include <pthread.h>
#include <unistd.h>  // clang-format off: the test names these lines
struct item { int price; int qty; };
static int big[100000] = {[70000] = 7};
volatile int mode;
int total(struct item *items, int count, int round) {
  struct item first = items[0];
  int sum = 0;
  for (int i = 0; i < count; i++)
    sum += items[i].price * items[i].qty;
  return sum + first.qty + big[0];
}
void *idle(void *label) { while (mode == 0) usleep(50000); return label; }
int main(void) {
  struct item items[2] = {{10, 1}, {3, 4}}; pthread_t helper; pthread_create(&helper, 0, idle, "helper");
  for (int round = 0; mode == 0; round++) {
    total(items, 2, round);
    usleep(2000);
  }
  if (mode == 2) *(volatile int *)0 = 1;
  pthread_join(helper, 0);
  return 3;
}
