#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>

#include <pawl/handler.hpp>

namespace pawl::detail {

// Spaces starts evenly. While work is waiting it makes up for a late wake-up, but an idle spell earns no burst.
class RateLimit {
 public:
  explicit RateLimit(const Rate& rate)
      : gap_{rate.calls > 0 ? static_cast<double>(rate.per.count()) / rate.calls : 0} {}

  // How many may start by `time`.
  [[nodiscard]] std::size_t allowance(Instant time) const {
    if (gap_ == 0) return SIZE_MAX;
    return time < next() ? 0 : 1 + static_cast<std::size_t>(std::max(0.0, credit(time)) / gap_);
  }

  [[nodiscard]] Instant next() const { return last_ + Duration{std::llround(std::ceil(debt_))}; }

  void spend(Instant now, std::size_t starts = 1) {
    if (gap_ == 0 || starts == 0) return;
    debt_ = std::min((static_cast<double>(starts) * gap_) - credit(now), longest);
    last_ = now;
    backlog_ = true;
  }

  // Nothing is waiting to start.
  void idle() { backlog_ = false; }

 private:
  static constexpr double slack = 50'000;  // These are all microseconds.
  static constexpr double longest = 1e15;

  [[nodiscard]] double credit(Instant time) const {
    return std::min(static_cast<double>((time - last_).count()) - debt_, backlog_ ? slack : 0);
  }

  double gap_;
  double debt_ = 0;
  Instant last_{};
  bool backlog_ = false;
};

}  // namespace pawl::detail
