#pragma once

// What each live runner tells of itself, so that other processes can see it. Nothing but reports depends on it.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <pawl/job.hpp>

#include "store/tx.hpp"

namespace pawl::detail {

struct Vitals {
  std::string run{};
  std::string host{};
  std::optional<Instant> polled_at{};
  std::int64_t failures = 0;  // In a row.
  std::int64_t queued = 0;
  std::int64_t workers = 0;
  std::int64_t busy_workers = 0;
  std::optional<Instant> oldest_call_at{};
  std::int64_t oldest_call_job = 0;
  Duration commit_took{};     // The last one.
  std::string waiting_for{};  // Why it takes a dependency to be down,
  std::string lone_record{};  // and the record that may be at fault instead.
  PriorityRange priorities{};
};

// `now` is the time by the clock of `vitals`. It also forgets the queue's runners that are long gone.
[[nodiscard]] Result<> note_vitals(Tx& tx, const std::string& queue, const Vitals& vitals, Instant now);
// `took` is how long it needed to stop, if it was asked to.
[[nodiscard]] Result<> note_leaving(Tx& tx, const std::string& queue, const std::string& run,
                                    std::optional<Duration> took);

// By queue, with the store's times.
using LiveRunners = std::map<std::string, std::vector<Vitals>>;
[[nodiscard]] Result<LiveRunners> read_live_runners(Tx& tx);

}  // namespace pawl::detail
