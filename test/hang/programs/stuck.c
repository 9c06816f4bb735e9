// Threads wait for a lock whose owner is busy, and one for a lock whose owner has ended. There is no cycle.
#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER, abandoned = PTHREAD_MUTEX_INITIALIZER;

static void* queue_up(void* lock) {
  pthread_mutex_lock(lock);
  return NULL;
}

int main(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, queue_up, &abandoned);
  pthread_join(thread, NULL);
  pthread_mutex_lock(&held);
  for (int i = 0; i < 8; i++) pthread_create(&thread, NULL, queue_up, &held);
  pthread_create(&thread, NULL, queue_up, &abandoned);
  for (volatile int spins = 0;; spins = !spins) continue;
}
