#pragma once

#include <pthread.h>
#include <unistd.h>

#include <csignal>

namespace pawl::detail {

// Blocks its signals in this thread and in all that it starts, so that they can be waited for.
class Signals {
 public:
  Signals() {
    sigemptyset(&set_);
    for (const int number : {SIGINT, SIGTERM, SIGUSR1}) sigaddset(&set_, number);
    pthread_sigmask(SIG_BLOCK, &set_, nullptr);
    static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));  // A limit on file sizes is then a full disk like any other.
  }

  static void wake() { kill(getpid(), SIGUSR1); }

  // Waits a moment, and returns whether a stop was asked for.
  [[nodiscard]] bool await_stop() const {
    const timespec moment{.tv_sec = 0, .tv_nsec = 100'000'000};
    const int number = sigtimedwait(&set_, nullptr, &moment);
    return number == SIGINT || number == SIGTERM;
  }

 private:
  sigset_t set_{};
};

}  // namespace pawl::detail
