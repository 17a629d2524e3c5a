#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "io/waker.hpp"
#include "runner/plan.hpp"

namespace pawl::detail {

struct Taken {
  Flow flow = Flow::idle;
  BatchPtr batch{};  // With Flow::batch.
};

// Polls a source and decodes its records, within a limit on the bytes of all batches that are out. Given a waker, it
// works ahead on a thread of its own, and wakes the runner when there is news; otherwise inside `take`.
class Intake {
 public:
  Intake(const Plan& plan, std::optional<Duration> drain, Waker* waker);
  Intake(const Intake&) = delete;
  Intake& operator=(const Intake&) = delete;
  ~Intake() { halt(); }

  // After a failure, the next call tries again.
  [[nodiscard]] Result<Taken> take();
  // When to call `take` after it had nothing.
  [[nodiscard]] Duration patience();
  // Whether the source's last poll succeeded.
  [[nodiscard]] bool healthy();
  // Every batch that `take` gave must come back.
  void recycle(BatchPtr batch);
  // From now on, takes only what the source could not give again.
  void close();
  // Drops what was read ahead, and leaves the source alone until the next `take`.
  void halt();

 private:
  [[nodiscard]] bool has_room() const;
  // Polls once, with the lock released meanwhile.
  void poll(std::unique_lock<std::mutex>& lock);
  void work_ahead();

  Source& source_;
  Decoder& decoder_;
  Waker* waker_;
  std::size_t bytes_max_;

  std::mutex mutex_;
  std::condition_variable changed_;
  Budget budget_;
  std::deque<BatchPtr> ready_;
  std::vector<BatchPtr> pool_;
  std::size_t bytes_out_ = 0;
  Flow flow_ = Flow::idle;  // Of what follows `ready_`.
  std::optional<Error> error_;
  bool error_told_ = false;
  bool healthy_ = false;
  int idle_polls_ = 0;
  bool halting_ = false;
  std::thread thread_;
};

}  // namespace pawl::detail
