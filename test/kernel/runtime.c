// What examples/crash/order.c needs to run as a driver. `int 0x2d` asks the simulator for the service in eax.
#define SERVICE(name, number) \
  __attribute__((naked)) void name(void) { __asm__("mov $" #number ", %eax; int $0x2d; ret"); }

SERVICE(printf, 1)
SERVICE(puts, 2)
SERVICE(CreateThread, 3)

__attribute__((naked)) void halt(void) { __asm__("hlt; ret"); }

void Sleep(void) {
  for (;;) halt();
}
void scanf(void) { Sleep(); }
void setbuf(void) {}
void __acrt_iob_func(void) {}
void __main(void) {}
void CreateEventA(void) {}
void SetEvent(void) {}
void WaitForSingleObject(void) {}

int strcmp(const char* left, const char* right) {
  while (*left && *left == *right) left++, right++;
  return *left - *right;
}

void* memcpy(char* to, const char* from, unsigned long long size) {
  while (size--) to[size] = from[size];
  return to;
}

int main(int argc, char** argv);

__declspec(dllexport) void DriverEntry(int asks) {
  char* argv[2];
  argv[0] = "order";
  argv[1] = "--ask";
  __asm__("int3");
  main(1 + asks, argv);
}
