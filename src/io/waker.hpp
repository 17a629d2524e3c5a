#pragma once

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include <pawl/clock.hpp>

namespace pawl::detail {

// Lets one thread sleep until another has something for it. A call to `wake` is never lost.
class Waker {
 public:
  void wake() {
    {
      const std::scoped_lock lock{mutex_};
      woken_ = true;
    }
    changed_.notify_one();
  }

  // Returns early when woken, and after a minute at the latest.
  void sleep(Duration duration) {
    std::unique_lock lock{mutex_};
    changed_.wait_for(lock, std::min<Duration>(duration, std::chrono::minutes{1}), [this] { return woken_; });
    woken_ = false;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool woken_ = false;
};

}  // namespace pawl::detail
