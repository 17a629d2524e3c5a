#pragma once

// What a runner and its parts measure as they go, for metrics, health and the store. Any thread may read it.

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <set>
#include <string>

#include <pawl/topic.hpp>

#include "core/units.hpp"

namespace pawl::detail {

// One thread writes it at a time, which spares each observation a locked instruction.
class Tally {
 public:
  void add(std::int64_t amount = 1) { count_.store(get() + amount, std::memory_order_relaxed); }
  void clear() { count_.store(0, std::memory_order_relaxed); }
  [[nodiscard]] std::int64_t get() const { return count_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::int64_t> count_ = 0;
};

struct Histogram {
  using Bounds = std::array<std::int64_t, 12>;
  static constexpr Bounds microseconds{500,     1'000,     5'000,     10'000,     25'000,     100'000,
                                       250'000, 1'000'000, 2'500'000, 10'000'000, 60'000'000, 600'000'000};
  static constexpr Bounds bytes{64, 128, 256, 512, 1024, 2048, 4096, 16'384, 65'536, 262'144, 1'048'576, 4'194'304};

  void observe(Duration time) { observe(std::max<std::int64_t>(time.count(), 0)); }
  void observe(std::int64_t value) {
    std::size_t bucket = 0;
    while (bucket < bounds.size() && value > bounds[bucket]) ++bucket;
    counts[bucket].add();
    sum.add(value);
  }

  const Bounds& bounds = microseconds;
  std::array<Tally, std::tuple_size_v<Bounds> + 1> counts{};
  Tally sum{};
};

struct PublishMeter {
  Tally attempts{};
  std::array<Tally, std::to_underlying(PublishFailure::configuration) + 1> failures{};
  Histogram size{.bounds = Histogram::bytes};
  Histogram time{};
};

// The partitions that a runner should be reading.
class Holdings {
 public:
  void set(std::set<std::string> shards) {
    const std::scoped_lock lock{mutex_};
    shards_ = std::move(shards);
  }
  [[nodiscard]] bool contains(const std::string& shard) const {
    const std::scoped_lock lock{mutex_};
    return shards_.contains(shard);
  }

 private:
  mutable std::mutex mutex_;
  std::set<std::string> shards_;
};

// Its times are those of the run's clock, and `never` stands for none.
struct Meter {
  void enqueue(std::size_t records, std::size_t bytes) {
    queued_records += static_cast<std::int64_t>(records);
    queued_bytes += static_cast<std::int64_t>(bytes);
  }
  void dequeue(std::size_t records, std::size_t bytes) {
    queued_records -= static_cast<std::int64_t>(records);
    queued_bytes -= static_cast<std::int64_t>(bytes);
  }

  [[nodiscard]] std::int64_t failures_in_a_row() const { return failed_steps + failed_attempts.get(); }

  Histogram processing{};
  Histogram sink{};
  Histogram commit{};
  Histogram timer_delay{};
  std::atomic<Duration> last_commit_took{};
  std::atomic<Duration> freshness = Duration::max();
  PublishMeter publishing{};

  std::atomic<Instant> polled_at = never;
  std::atomic<std::int64_t> queued_records = 0;
  std::atomic<std::int64_t> queued_bytes = 0;
  Holdings holdings{};
  Tally rebalances{};

  std::atomic<int> failed_steps = 0;  // In a row, for want of the store or the source.
  Tally failed_attempts{};            // In a row, of records.
  std::atomic<bool> waiting = false;  // A dependency is down.
  std::atomic<bool> lone = false;     // The handler has just one record that it could be tried with.

  std::atomic<int> workers = 0;  // None unless the sink is a handler.
  std::atomic<int> busy_workers = 0;
  std::atomic<Instant> oldest_call_at = never;
  std::atomic<std::int64_t> oldest_call_job = 0;

  std::atomic<Instant> working_since = never;  // On records, with no commit and no reason to wait.
  std::atomic<Instant> idle_since = never;     // With no records, and no reason to have none.
};

}  // namespace pawl::detail
