#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <string>

#include <pawl/clock.hpp>

namespace pawl::detail {

// SQLite has one writer and no queue: others poll for the lock, up to 100 ms apart. So this process's writers take
// turns here, and while anyone else has the file open they leave regular gaps that such polling cannot miss.
class WriterQueue {
 public:
  WriterQueue(std::string path, bool always_shared) : path_{std::move(path)}, always_shared_{always_shared} {}

  // False if the turn did not come in time.
  [[nodiscard]] bool enter(Duration patience);
  void leave();

 private:
  using Steady = std::chrono::steady_clock;

  std::string path_;
  bool always_shared_;
  std::mutex mutex_;
  std::condition_variable turn_;
  std::deque<int> tickets_;  // The first is writing.
  int next_ticket_ = 0;
  Steady::time_point busy_since_;
  Steady::time_point left_at_;
};

}  // namespace pawl::detail
