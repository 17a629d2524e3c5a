#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>

#include <pawl/clock.hpp>

namespace pawl::detail {

// How many records go into one transaction. It aims at a duration, since SQLite's other writers wait meanwhile.
class Pace {
 public:
  Pace(std::size_t most, Duration aim) : most_{most}, aim_{aim}, steady_{std::min(most, first)} {}

  [[nodiscard]] std::size_t limit() const { return std::min(steady_, narrowed_); }
  [[nodiscard]] Duration aim() const { return aim_; }

  void committed(std::size_t records, Duration took) {
    narrowed_ = std::min(2 * narrowed_, most_);
    if (took > aim_ + (aim_ / 2)) {
      steady_ = std::max(std::min(most_, fewest), std::min<std::size_t>(steady_, records * aim_ / took));
    } else if (took < aim_ && records >= steady_) {
      steady_ = std::min({most_, 4 * steady_, static_cast<std::size_t>(records * aim_ / (took + Duration{1}))});
    }
  }

  // A whole transaction of this many records failed on its data.
  void narrow(std::size_t records) { narrowed_ = std::max<std::size_t>(1, records / 2); }

 private:
  static constexpr std::size_t first = 1000;
  static constexpr std::size_t fewest = 250;  // Where the sync is what takes long, fewer would only be slower.

  std::size_t most_;
  Duration aim_;
  std::size_t steady_;
  std::size_t narrowed_ = most_;
};

}  // namespace pawl::detail
