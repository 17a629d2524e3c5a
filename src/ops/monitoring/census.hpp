#pragma once

// Counting a store takes time in proportion to its size, so a server does it beside its requests, and shares the
// result.

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>

#include "ops/monitoring/status.hpp"
#include "state/causes.hpp"

namespace pawl::detail {

struct Census {
  Status status{};
  std::vector<CauseGroup> dead_letters{};
  std::vector<CauseGroup> incidents{};
  Instant taken_at{};  // By the steady clock.
  Duration cost{};     // To the store.
};

using SharedCensus = Result<std::shared_ptr<const Census>>;

[[nodiscard]] SharedCensus take_census(Desk& desk);

// Any thread may call it.
class CensusTaker {
 public:
  explicit CensusTaker(Desk desk) : desk_{std::move(desk)} {}
  CensusTaker(const CensusTaker&) = delete;
  CensusTaker& operator=(const CensusTaker&) = delete;
  ~CensusTaker();

  // From now on it counts every 5 s, or as seldom as keeps that to a twentieth of the time, and at least once a minute.
  void start();
  // It never waits.
  [[nodiscard]] SharedCensus latest() const;
  // A new one if the store is small or an operator has acted, unless that takes over 2 s.
  [[nodiscard]] SharedCensus recent();
  // An operator has acted.
  void outdate();
  // Totals and lags of the last hour, oldest first, each as JSON.
  [[nodiscard]] std::vector<std::string> history() const;

 private:
  void keep_counting();
  void remember(const Census& census);

  Desk desk_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  SharedCensus latest_ = unavailable("the store is still being counted");
  bool quick_ = true;
  std::int64_t asked_ = 1;   // Each wish for a new one has a number,
  std::int64_t served_ = 0;  // and `latest_` was begun after this one.
  bool stopping_ = false;
  std::deque<std::pair<Instant, std::string>> history_;
  std::thread thread_;
};

}  // namespace pawl::detail
