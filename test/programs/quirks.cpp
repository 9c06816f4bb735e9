// Prints its arguments and input, counts calls of an operator, and meets signals.
#include <sys/prctl.h>
#include <unistd.h>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

int calls = 0;
struct Money {
  int cents;
  int operator+(int more) { return calls++, cents + more; }
};

int same(int number) { return number; }
void tick() { usleep(5000); }

int main(int argc, char** argv) {
  setvbuf(stdout, nullptr, _IONBF, 0);
  Money price{5};
  if (argc > 1 && !strcmp(argv[1], "tick")) {
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, nullptr);
    for (;;) tick(), puts("tick");
  }
  signal(SIGUSR1, [](int) { puts("handled"); });
  raise(SIGUSR1);
  for (int i = 1; i < argc; i++) printf("[%s]\n", argv[i]);
  fprintf(stderr, "%s %s\n", getenv("GREETING"), getenv("RINGSIDE_ARG_0"));
  return price + 2;
}
// No code follows.
