#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "state/audit.hpp"
#include "state/work.hpp"

// Retries of incidents or dead letters that try a few before they risk the rest. All their state is in the store, so
// any run can carry one on. Every change to one needs `lock_turns`.
namespace pawl::detail {

struct Staging {
  std::int64_t size = 100;  // Of the next stage.
  std::int64_t growth = 5;
  Duration pause = std::chrono::seconds{5};
  double percent = 99;  // Of a stage that must succeed.
};

struct StagedRetry {
  std::int64_t id = 0;
  std::string action{};     // The command that began it,
  std::string selection{};  // and what that chose. Together they name it.
  std::string state{};      // running, halted or finished.
  std::string reason{};     // Why it halted.
  Staging staging{};
  std::int64_t stage = 0;
  std::int64_t stage_size = 0;  // 0 once the stage has been judged.
  Instant judged_at{};
  std::int64_t retried = 0;  // In all its stages.

  [[nodiscard]] bool running() const { return state == "running"; }
};

// The members of the current stage that have not succeeded.
struct StageCount {
  std::int64_t failed = 0;  // Out of attempts again, or not done after failing one: its next may be hours away.
  std::int64_t pending = 0;
  std::int64_t suspended = 0;  // Of those pending.
};

// Makes the rows of `which` that are out of attempts members of the retry that has this action and selection, unless
// they are in another that is running. One that is new or has halted begins a stage of `staging.size`. Returns none if
// there is nothing to retry.
[[nodiscard]] Result<std::optional<StagedRetry>> open_staged_retry(Tx& tx, const Actor& actor,
                                                                   const StagedRetry& wanted, Condition which);

// Those that are running, and if asked those that have halted and still have members.
[[nodiscard]] Result<std::vector<StagedRetry>> read_staged_retries(Tx& tx, bool halted_too = false);
[[nodiscard]] Result<std::optional<StagedRetry>> read_staged_retry(Tx& tx, std::int64_t id);
[[nodiscard]] Result<> save_staged_retry(Tx& tx, const StagedRetry& retry);

// Puts the next members back in line, the oldest failure first. With none left the retry has finished.
[[nodiscard]] Result<> begin_stage(Tx& tx, StagedRetry& retry);
[[nodiscard]] Result<StageCount> count_stage(Tx& tx, const StagedRetry& retry);
// The members that no stage has taken yet.
[[nodiscard]] Result<std::int64_t> count_held_back(Tx& tx, const StagedRetry& retry);
// The queues of the members that are pending, and if asked of those held back.
[[nodiscard]] Result<std::vector<std::string>> queues_of(Tx& tx, const StagedRetry& retry, bool held_back_too);

}  // namespace pawl::detail
