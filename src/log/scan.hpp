#pragma once

// Reading a topic outside any group and any pipeline.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "log/log.hpp"

namespace pawl::detail {

// The offsets to read in each partition. An end of INT64_MAX follows it.
using Scan = std::map<PartitionId, OffsetRange>;

struct ScanChoice {
  std::string topic{};
  std::optional<int> partition{};
  std::optional<std::int64_t> offset{};  // It goes before `start`.
  Start start = Edge::earliest;
  bool follow = false;
};

[[nodiscard]] Result<Scan> plan_scan(TopicLog& log, const ScanChoice& choice);
// Fails unless the topic has it.
[[nodiscard]] Result<PartitionId> partition_of(TopicLog& log, const std::string& topic, int number);

// Is given the runs of each read, also when there are none, and returns whether to go on.
using RunVisitor = std::function<Result<bool>(std::span<const LogRun>)>;

// Returns when every partition is at its end. A scan that has ends fails if the log is down; one that follows waits.
[[nodiscard]] Result<> scan_topic(TopicLog& log, Scan scan, const RunVisitor& visit);

}  // namespace pawl::detail
