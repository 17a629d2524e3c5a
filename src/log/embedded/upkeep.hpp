#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "log/embedded/compaction.hpp"
#include "log/embedded/retention.hpp"

namespace pawl::detail {

struct Removed {
  std::int64_t expired = 0;  // Records, both.
  std::int64_t compacted = 0;
};

using LossReporter = std::function<void(const Loss&)>;

// One round of retention and compaction over the log in the store, in short steps.
class LogUpkeep {
 public:
  // Of every topic, compacting only where enough is new.
  [[nodiscard]] static Result<LogUpkeep> routine(Tx& tx);
  // Of one topic, however little is new.
  [[nodiscard]] static Result<LogUpkeep> thorough(Tx& tx, const std::string& topic);

  [[nodiscard]] bool done() const { return expiring_.empty() && compacting_.empty(); }
  // After a failure, it goes on with the next partition.
  [[nodiscard]] Result<> step(Connection& connection, const LossReporter& report);
  [[nodiscard]] Result<Removed> finish(Connection& connection, const LossReporter& report);

 private:
  [[nodiscard]] Result<> add(Tx& tx, const StoredTopic& topic, bool thorough);

  std::deque<std::pair<PartitionId, PartitionKey>> expiring_;
  std::deque<Compaction> compacting_;
  Removed removed_;
};

}  // namespace pawl::detail
