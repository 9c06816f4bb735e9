// Prints as many megabytes as its argument says. Without one, it prints its id and then ticks for ever.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char block[1000000];

int main(int argc, char** argv) {
  if (argc > 1) {
    for (size_t i = 0; i < sizeof block; i++) block[i] = i % 100 == 99 ? '\n' : 'x';
    for (int left = atoi(argv[1]); left > 0; left--) fwrite(block, 1, sizeof block, stdout);
    puts("done");
    return 0;
  }
  printf("pid %d\n", (int)getpid());
  for (int turn = 0;; turn++) {
    printf("tick %d\n", turn);  // stop here
    fflush(stdout);
    usleep(2000);
  }
}
