#pragma once

// Time under the control of a test.

#include <algorithm>
#include <atomic>
#include <chrono>

#include <pawl/clock.hpp>

namespace pawl::testing {

// Moves only when told to. `Engine::drain` tells it to instead of sleeping.
class ManualClock final : public Clock {
 public:
  explicit ManualClock(Instant start = std::chrono::sys_days{std::chrono::year{2030} / 1 / 1}) : now_{start} {}

  [[nodiscard]] Instant now() const override { return now_; }
  void sleep_until(Instant instant) override { now_ = std::max(now(), instant); }
  void advance(Duration duration) { now_ = now() + duration; }

 private:
  std::atomic<Instant> now_;
};

}  // namespace pawl::testing
