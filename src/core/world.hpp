#pragma once

// The outside world, which is passed in so that a simulator can play it.

#include <cstdint>
#include <memory>
#include <random>
#include <string>
#include <string_view>

#include <pawl/engine.hpp>

#include "core/meter.hpp"

namespace pawl::detail {

// One line of the log. No part of it may quote a record.
struct Event {
  std::string message{};
  std::string position{};
  std::string reason{};
};

class Log {
 public:
  virtual ~Log() = default;
  // May be called from any thread.
  virtual void write(LogLevel level, std::string_view pipeline, const Event& event) = 0;
};

// What one pipeline sees.
struct World {
  Clock& clock;
  Log& log;
  std::string pipeline;
  std::string run;  // Names this run in logs and in the store.
  std::uint64_t seed = 0;
  std::shared_ptr<Meter> meter = std::make_shared<Meter>();

  void info(const Event& event) const { log.write(LogLevel::info, pipeline, event); }
  void warn(const Event& event) const { log.write(LogLevel::warning, pipeline, event); }
  void error(const Event& event) const { log.write(LogLevel::error, pipeline, event); }
};

// Waits that double with each failure. The ±20% of jitter spreads out workers that failed together.
class Backoff {
 public:
  explicit Backoff(std::uint64_t seed) : random_{seed} {}

  [[nodiscard]] Duration after(int failures, Duration first, Duration longest) {
    Duration delay = std::min(first, longest);
    for (int i = 1; i < failures && delay < longest && delay > Duration{}; ++i) {
      delay = delay > longest / 2 ? longest : delay * 2;
    }
    const double jitter = std::uniform_real_distribution{0.8, 1.2}(random_);
    return std::chrono::duration_cast<Duration>(std::min<Duration>(delay, std::chrono::years{100}) * jitter);
  }

  // The wait before the next attempt.
  [[nodiscard]] Duration after(int failures, const Retry& retry) {
    if (retry.gaps.empty()) return after(failures, retry.delay, retry.max_delay);
    return retry.gaps[std::min<std::size_t>(failures, retry.gaps.size()) - 1];
  }

 private:
  std::mt19937_64 random_;
};

}  // namespace pawl::detail
