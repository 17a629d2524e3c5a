#pragma once

#include <cstdint>
#include <deque>

#include <pawl/report.hpp>

namespace pawl::detail {

// One line on a terminal's standard error. Elsewhere it draws nothing.
class ProgressBar {
 public:
  explicit ProgressBar(bool wanted);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();  // Wipes it.

  void draw(const Summary& summary);

 private:
  struct Reading {
    Instant at;
    std::int64_t records = 0;
    std::int64_t bytes = 0;
  };

  bool enabled_;
  std::deque<Reading> recent_;  // The rate is that of the last few seconds.
};

}  // namespace pawl::detail
