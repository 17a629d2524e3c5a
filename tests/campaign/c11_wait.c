// librdkafka waits with C11's cnd_timedwait, which libfaketime does not intercept. Its deadlines would be by the false
// clock and its waits by the true one. This makes the call that libfaketime does intercept.

#include <errno.h>
#include <pthread.h>
#include <threads.h>

int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const struct timespec* deadline) {
  const int error = pthread_cond_timedwait((pthread_cond_t*)condition, (pthread_mutex_t*)mutex, deadline);
  return error == 0 ? thrd_success : error == ETIMEDOUT ? thrd_timedout : thrd_error;
}
