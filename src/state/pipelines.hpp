#pragma once

// Each pipeline's row: what operators ask of it, what its runner tells them, and its totals. A job type has one too,
// under the name that `queue_of` gives it.

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include <pawl/report.hpp>

#include "store/tx.hpp"

namespace pawl::detail {

inline constexpr Duration heartbeat_interval = std::chrono::seconds{5};
inline constexpr Duration heartbeat_patience = 3 * heartbeat_interval;

struct Heartbeat {
  std::string state{};
  std::string reason{};
  std::string blocked_at{};  // The position of the record that it cannot get past.
  std::string run{};

  bool operator==(const Heartbeat&) const = default;
};

// One that is only `asked` has not fenced the runner out yet.
enum class PauseState : std::uint8_t { none, made, asked };

struct PipelineRow {
  std::int64_t generation = 0;
  PauseState pause = PauseState::none;
  std::string skip_at{};
  std::string skip_reason{};
  Heartbeat heartbeat{};
  std::optional<Instant> seen_at{};
  std::optional<Instant> committed_at{};
  std::string last_commit{};
  std::string logic{};
  std::int64_t next_seq = 0;
  Counts totals{};
  std::string owner{};
  std::optional<Duration> stop_took{};
};

struct CommitNote {
  std::string token{};  // Tells a runner whether a commit whose answer it lost went through.
  std::string logic{};  // A hash of the SQL that ran.
  std::int64_t next_seq = 0;
  Counts counts{};
  bool skip_spent = false;
};

// Every transaction that changes a pipeline's state takes this first.
[[nodiscard]] Result<> lock_pipeline(Tx& tx, const std::string& name);
[[nodiscard]] Result<> lock_pipeline_before_next(Tx& tx, const std::string& name);
[[nodiscard]] Result<> register_pipeline(Tx& tx, const std::string& name);
[[nodiscard]] Result<std::optional<PipelineRow>> read_pipeline(Tx& tx, const std::string& name);
// Names the one run that may call the pipeline's handler, or none. Only that run's heartbeats then count.
[[nodiscard]] Result<> set_owner(Tx& tx, const std::string& name, const std::string& run);
[[nodiscard]] Result<> set_pause(Tx& tx, const std::string& name, PauseState pause);
// Makes the pause that was asked for, unless the pipeline was resumed meanwhile.
[[nodiscard]] Result<> confirm_pause(Tx& tx, const std::string& name);
// Whether its runner had not ended.
[[nodiscard]] bool is_active(const Heartbeat& heartbeat);
// Whether a runner has told of itself lately, and has not ended.
[[nodiscard]] bool is_alive(const PipelineRow& row, Instant now);

[[nodiscard]] Result<> note_heartbeat(Tx& tx, const std::string& name, const Heartbeat& heartbeat);
[[nodiscard]] Result<> note_commit(Tx& tx, const std::string& name, const CommitNote& note);
// Voids what any runner has in flight, and makes it start over from the store.
[[nodiscard]] Result<> interrupt_runners(Tx& tx, const std::string& name);

}  // namespace pawl::detail
