#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/units.hpp"
#include "core/world.hpp"
#include "jobs/staged_retry.hpp"

namespace pawl::detail {

// Moves the running staged retries on: it judges each stage as soon as its outcome is certain, and begins the next.
class StageJudge {
 public:
  // What one look at all of them found.
  struct Finding {
    bool running = false;
    bool change_due = false;
    Instant deadline = never;  // When time alone will make a change due.
    std::int64_t members = 0;  // Of the stages under way, which is what a look costs.
  };

  explicit StageJudge(const World& world) : world_{world} {}

  // It only reads.
  [[nodiscard]] Result<Finding> look(Tx& tx);
  // Makes the changes that are still due.
  [[nodiscard]] Result<> act(Connection& connection);

 private:
  enum class Verdict : std::uint8_t { wait, begin, pass, finish, halt };
  struct Ruling {
    Verdict verdict = Verdict::wait;
    std::string reason{};
    Instant deadline = never;
  };
  struct Stall {
    std::int64_t stage = 0;
    std::int64_t pending = 0;
    Instant since{};
  };

  [[nodiscard]] Result<Ruling> rule(Tx& tx, const StagedRetry& retry);
  // Halts once the stage has made no headway for a while, for a reason that the store knows. Being slow is none.
  [[nodiscard]] Result<Ruling> rule_on_stall(Tx& tx, const StagedRetry& retry, const StageCount& count);

  const World& world_;
  std::map<std::int64_t, Stall> stalls_;  // Not stored, since time in which nothing ran is no stall.
};

}  // namespace pawl::detail
