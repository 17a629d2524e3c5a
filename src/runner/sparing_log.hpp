#pragma once

#include <chrono>
#include <string>
#include <utility>

#include "core/world.hpp"

namespace pawl::detail {

// Warnings of one kind that could come by the million: a few in each period, and then a line that says so.
class SparingLog {
 public:
  static constexpr int lines_max = 10;

  SparingLog(const World& world, std::string enough) : world_{world}, enough_{std::move(enough)} {}

  void warn(const Event& event) {
    if (const Instant now = world_.clock.now(); now >= period_end_) {
      period_end_ = now + std::chrono::seconds{10};
      lines_ = 0;
    }
    if (lines_ == lines_max) return;
    world_.warn(event);
    if (++lines_ == lines_max) world_.warn({.message = enough_});
  }

 private:
  const World& world_;
  std::string enough_;
  Instant period_end_{};
  int lines_ = 0;
};

}  // namespace pawl::detail
