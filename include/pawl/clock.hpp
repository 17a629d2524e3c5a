#pragma once

// Time, to the microsecond.

#include <chrono>

namespace pawl {

using Duration = std::chrono::microseconds;
using Instant = std::chrono::sys_time<Duration>;

// Where an engine takes its time from. Tests use `testing::ManualClock`.
class Clock {
 public:
  virtual ~Clock() = default;
  [[nodiscard]] virtual Instant now() const = 0;
  virtual void sleep_until(Instant instant) = 0;
};

}  // namespace pawl
