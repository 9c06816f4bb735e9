// Holds Wine's semaphore for the import of root certificates, shut, as it is after the importer was killed.
#include <stdio.h>
#include <windows.h>

int main(void) {
  WaitForSingleObject(CreateSemaphoreW(NULL, 0, 1, L"crypt32_root_semaphore"), 0);
  printf("pid %lu\nbeat 1\n", GetCurrentProcessId());
  fflush(stdout);
  Sleep(INFINITE);
}
