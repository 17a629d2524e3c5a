// librdkafka uses C11's threads. glibc builds those on pthreads by inner calls that ThreadSanitizer does not see, so it
// crashes in a thread that it never heard of. Under it, these definitions take their place and make the public calls.

#ifdef __SANITIZE_THREAD__

#include <pthread.h>
#include <threads.h>

#include <cerrno>
#include <cstdint>
#include <memory>

namespace {

static_assert(sizeof(mtx_t) == sizeof(pthread_mutex_t) && sizeof(cnd_t) == sizeof(pthread_cond_t));

pthread_mutex_t* native(mtx_t* mutex) { return reinterpret_cast<pthread_mutex_t*>(mutex); }
pthread_cond_t* native(cnd_t* condition) { return reinterpret_cast<pthread_cond_t*>(condition); }

int status(int error) { return error == 0 ? thrd_success : error == ETIMEDOUT ? thrd_timedout : thrd_error; }

struct Start {
  thrd_start_t function;
  void* argument;
};

void* run(void* given) {
  const Start start = *std::unique_ptr<Start>{static_cast<Start*>(given)};
  return reinterpret_cast<void*>(static_cast<std::intptr_t>(start.function(start.argument)));
}

}  // namespace

extern "C" {

int thrd_create(thrd_t* thread, thrd_start_t function, void* argument) {
  return status(pthread_create(thread, nullptr, run, new Start{function, argument}));
}

int thrd_join(thrd_t thread, int* result) {
  void* returned = nullptr;
  const int error = pthread_join(thread, &returned);
  if (result != nullptr) *result = static_cast<int>(reinterpret_cast<std::intptr_t>(returned));
  return status(error);
}

int thrd_detach(thrd_t thread) { return status(pthread_detach(thread)); }
void call_once(once_flag* flag, void (*function)()) { pthread_once(reinterpret_cast<pthread_once_t*>(flag), function); }

int mtx_init(mtx_t* mutex, int type) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  if ((type & mtx_recursive) != 0) pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
  return status(pthread_mutex_init(native(mutex), &attributes));
}

int mtx_lock(mtx_t* mutex) { return status(pthread_mutex_lock(native(mutex))); }
int mtx_unlock(mtx_t* mutex) { return status(pthread_mutex_unlock(native(mutex))); }
void mtx_destroy(mtx_t* mutex) { pthread_mutex_destroy(native(mutex)); }

int cnd_init(cnd_t* condition) { return status(pthread_cond_init(native(condition), nullptr)); }
int cnd_signal(cnd_t* condition) { return status(pthread_cond_signal(native(condition))); }
int cnd_broadcast(cnd_t* condition) { return status(pthread_cond_broadcast(native(condition))); }
int cnd_wait(cnd_t* condition, mtx_t* mutex) { return status(pthread_cond_wait(native(condition), native(mutex))); }
void cnd_destroy(cnd_t* condition) { pthread_cond_destroy(native(condition)); }

int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const timespec* deadline) {
  return status(pthread_cond_timedwait(native(condition), native(mutex), deadline));
}

// The library is not instrumented, so its atomic reference counts go unseen, and what they guard looks like a race. Its
// locks still order Pawl's own threads, since they are taken from here.
const char* __tsan_default_suppressions() { return "called_from_lib:librdkafka.so\n"; }

}  // extern "C"

#endif
