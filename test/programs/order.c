// examples/crash/order.c with POSIX threads, for lldb and gdb. That one stays a plain Windows program.
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum Tier { STANDARD, SILVER, GOLD };

struct Product {
  char code[8];
  int price;
  int stock;
};

struct Item {
  char code[8];
  int quantity;
};

struct Order {
  int id;
  const char* customer;
  enum Tier tier;
  struct Item items[4];
};

struct Product catalogue[3] = {{"pen", 150, 40}, {"pad", 425, 25}, {"ink", 900, 12}};
int units_sold = 0;

struct Product* find_product(const char* code) {
  for (int i = 0; i < 3; i++) {
    if (strcmp(catalogue[i].code, code) == 0) return &catalogue[i];
  }
  return NULL;
}

int sell(struct Item* item) {
  struct Product* product = find_product(item->code);
  int cost = product->price * item->quantity;
  product->stock -= item->quantity;
  units_sold += item->quantity;
  return cost;
}

int total(struct Order* order) {
  int sum = 0;
  for (int i = 0; i < 4; i++) {
    int cost = sell(&order->items[i]);
    sum += cost;
    printf("%s: %d\n", order->items[i].code, cost);
  }
  return order->tier == GOLD ? sum - sum / 10 : sum;
}

void* keep_shop_open(void* opened) {
  int hours = 8;
  // On one line, so that the thread is there as soon as main goes on.
  *(volatile int*)opened = 1, sleep(hours * 3600);
  return NULL;
}

int main(int argc, char** argv) {
  setbuf(stdout, NULL);
  static volatile int opened;
  static pthread_t keeper;
  pthread_create(&keeper, NULL, keep_shop_open, (void*)&opened);
  while (!opened) usleep(1000);

  struct Order order = {1042, "Corner Books", GOLD, {{"pen", 2}, {"pad", 1}, {"ink", 3}, {"Pen", 5}}};
  printf("Order %d for %s\n", order.id, order.customer);
  if (argc > 1 && strcmp(argv[1], "--ask") == 0) {
    puts("Last item?");
    scanf("%7s", order.items[3].code);
  }
  int due = total(&order);
  printf("Due: %d\n", due);
  return 0;
}
