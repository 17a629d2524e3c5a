#pragma once

// The serving version goes first: while it has a backlog, the others commit only now and then.

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <utility>

#include <pawl/pipeline.hpp>

#include "core/batch.hpp"

namespace pawl::detail {

// How long the others yield after the serving version has told of a backlog.
inline constexpr Duration backlog_memory = std::chrono::milliseconds{600};

// A source that has a backlog fills its batches. Records' own times would not tell, since producers may set any.
class Backlog {
 public:
  explicit Backlog(const Batching& batching) : bytes_{std::min(batching.bytes, batching.queue)} {}

  // Of each commit, with the most records that it could have had.
  void note(const Batch& batch, std::size_t limit) {
    all_full_ &= 2 * std::size_t{batch.size()} >= limit || 2 * batch.charge >= bytes_;
    records_ += batch.size();
  }
  // Whether there has been one ever since the last call.
  [[nodiscard]] bool take() {
    const bool many = std::exchange(records_, 0) >= fewest;
    return std::exchange(all_full_, true) && many;
  }

 private:
  static constexpr std::size_t fewest = 250;  // With a small `batch.size`, a trickle fills batches too.

  std::size_t bytes_;
  std::size_t records_ = 0;
  bool all_full_ = true;
};

// When a version that does not serve may commit, and how much.
class Throttle {
 public:
  explicit Throttle(const Rate& rate) : gap_{rate.calls > 0 ? Seconds{rate.per} / rate.calls : Seconds{}} {}

  void yield(bool yields) { yields_ = yields; }
  [[nodiscard]] Instant next() const { return yields_ ? std::max(paid_at_, yielded_at_) : paid_at_; }
  [[nodiscard]] std::size_t portion() const {
    return gap_ == Seconds{} ? SIZE_MAX : static_cast<std::size_t>(std::clamp(Seconds{tick} / gap_, 1.0, 1e9));
  }
  void spend(std::size_t records, Instant now, bool may_yield) {
    const Seconds cost = std::min<Seconds>(static_cast<double>(records) * gap_, std::chrono::years{100});
    paid_at_ = std::max(paid_at_, now - tick) + std::chrono::duration_cast<Duration>(cost);
    yielded_at_ = may_yield ? now + yield_time : now;
  }

 private:
  using Seconds = std::chrono::duration<double>;
  static constexpr Duration tick = std::chrono::milliseconds{100};
  static constexpr Duration yield_time = std::chrono::milliseconds{500};

  Seconds gap_;
  Instant paid_at_{};
  Instant yielded_at_{};
  bool yields_ = false;
};

}  // namespace pawl::detail
