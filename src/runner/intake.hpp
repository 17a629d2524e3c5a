#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "core/world.hpp"
#include "io/waker.hpp"
#include "runner/plan.hpp"

namespace pawl::detail {

struct Taken {
  Flow flow = Flow::idle;
  BatchPtr batch{};  // With Flow::batch.
};

// Polls a source and decodes its records, within a limit on the bytes of all batches that are out. Given a waker, it
// works ahead on a thread of its own, and wakes the runner when there is news; otherwise inside `take`. Decoding goes
// to whichever thread has nothing else to do.
class Intake {
 public:
  Intake(const Plan& plan, const World& world, std::optional<Duration> drain, Waker* waker);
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
  // A batch that is out has grown, and its `charge` with it.
  void charge(std::size_t bytes);
  // A source that refills may have done so: looks again at once, even after its end. Any thread may call it.
  void stir();
  // From now on, takes only what the source could not give again.
  void close();
  // Drops what was read ahead, and leaves the source alone until the next `take`.
  void halt();

 private:
  using Lock = std::unique_lock<std::mutex>;
  enum class Ripeness : std::uint8_t { raw, decoding, decoded };
  struct Slot {
    BatchPtr batch;
    Ripeness ripeness = Ripeness::raw;
  };

  [[nodiscard]] bool has_room() const;
  [[nodiscard]] bool may_poll() const { return !error_ && flow_ == Flow::idle; }
  // These two release the lock meanwhile. The second returns false if there is no raw batch.
  void poll(Lock& lock);
  bool decode_one(Lock& lock, Decoder& decoder);
  void work_ahead();

  const Plan& plan_;
  const World& world_;
  Waker* waker_;

  std::mutex mutex_;
  std::condition_variable changed_;
  Budget budget_;
  std::deque<Slot> ahead_;
  std::vector<BatchPtr> pool_;
  std::size_t bytes_out_ = 0;
  Flow flow_ = Flow::idle;  // Of what follows `ahead_`.
  std::optional<Error> error_;
  bool error_told_ = false;
  bool healthy_ = false;
  int idle_polls_ = 0;
  bool stirred_ = false;  // Since the last poll began.
  bool halting_ = false;
  std::thread thread_;
};

}  // namespace pawl::detail
