#pragma once

#include <chrono>
#include <optional>

#include "core/world.hpp"
#include "log/embedded/upkeep.hpp"

namespace pawl::detail {

// Applies retention and compaction for a run, in rounds. It owns no thread and never sleeps, and any number of
// processes may do the same at once. A round that fails is left to the next.
class LogKeeper {
 public:
  static constexpr Duration interval = std::chrono::seconds{10};

  // The store must have been migrated by the first step.
  LogKeeper(World world, Connection& connection) : world_{std::move(world)}, connection_{connection} {}

  // Returns when to call again. The first round waits for `interval` too, so that pipelines get to read first.
  [[nodiscard]] Instant step(Instant now);
  // Drops the round under way, if any, for one that begins now.
  void begin_round(Instant now);
  [[nodiscard]] bool in_round() const { return round_ && !round_->done(); }

 private:
  void complain(const Error& error);

  World world_;
  Connection& connection_;
  std::optional<LogUpkeep> round_;
  std::optional<Instant> next_round_;
  std::string complaint_;
};

}  // namespace pawl::detail
