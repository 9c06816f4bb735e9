// Shows what a launch gave it.
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  printf("%s|%s|%s\n", getenv("GREETING"), getenv("PLACE"), argv[argc - 1]);
  return 0;
}
