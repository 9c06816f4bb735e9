// Two transfers lock the same two accounts in opposite orders, and neither ever finishes.
#include <stdatomic.h>
#include <stdio.h>

#ifdef _WIN32
#include <windows.h>
typedef CRITICAL_SECTION Lock;
typedef HANDLE Thread;
#define WORKER DWORD WINAPI
#define init(lock) InitializeCriticalSection(lock)
#define acquire(lock) EnterCriticalSection(lock)
#define release(lock) LeaveCriticalSection(lock)
#define start(thread, work, argument) (*(thread) = CreateThread(NULL, 0, work, argument, 0, NULL))
#define join(thread) WaitForSingleObject(thread, INFINITE)
#else
#include <pthread.h>
typedef pthread_mutex_t Lock;
typedef pthread_t Thread;
#define WORKER void*
#define init(lock) pthread_mutex_init(lock, NULL)
#define acquire(lock) pthread_mutex_lock(lock)
#define release(lock) pthread_mutex_unlock(lock)
#define start(thread, work, argument) pthread_create(thread, NULL, work, argument)
#define join(thread) pthread_join(thread, NULL)
#endif

typedef struct {
  Lock lock;
  int balance;
} Account;

static Account checking, savings;
static atomic_int begun;

static WORKER transfer(void* source) {
  Account* from = source;
  Account* to = from == &checking ? &savings : &checking;
  acquire(&from->lock);
  // Makes the unlucky timing certain.
  for (begun++; begun < 2;) continue;
  acquire(&to->lock);
  from->balance -= 10;
  to->balance += 10;
  release(&to->lock);
  release(&from->lock);
  return 0;
}

int main(void) {
  Thread first, second;
  init(&checking.lock);
  init(&savings.lock);
  start(&first, transfer, &checking);
  start(&second, transfer, &savings);
  join(first);
  join(second);
  puts("done");
}
