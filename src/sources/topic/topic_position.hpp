#pragma once

// Where a pipeline stands in its topics: a checkpoint for each partition.

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/world.hpp"
#include "log/group.hpp"
#include "state/checkpoints.hpp"

namespace pawl::detail {

struct TopicOptions {
  std::string pipeline{};
  std::vector<std::string> topics{};
  std::map<std::string, Duration> retry_topics{};  // With how long a record waits in each.
  std::string group{};
  Start start = Edge::earliest;
  bool adopts = true;  // Whether it may go on from the offsets of its group's former consumer.

  LogOpener open_log{};
  GroupJoiner join{};   // None for the store's log.
  std::string place{};  // Tells a SQLite store from its copies.

  // Its own, then the retry topics.
  [[nodiscard]] std::vector<std::string> all_topics() const;
};

// The last record that was read, by which a topic is told from a later one of its name.
struct RecordMark {
  std::int64_t offset = 0;
  std::uint64_t fingerprint = 0;

  [[nodiscard]] static RecordMark of(const LogRecord& record);
  [[nodiscard]] static std::optional<RecordMark> in(const Checkpoint& checkpoint);
  bool operator==(const RecordMark&) const = default;
};

[[nodiscard]] Checkpoint checkpoint_at(const PartitionId& partition, std::int64_t next,
                                       std::optional<RecordMark> last = {});

using CheckpointMap = std::map<std::string, Checkpoint>;  // By shard.
[[nodiscard]] Result<CheckpointMap> checkpoints_of(Tx& tx, const std::string& pipeline);

[[nodiscard]] Result<Partitions> partitions_of(TopicLog& log, std::span<const std::string> topics);

// Fail, and name the gap, unless reading can go on at `next`.
[[nodiscard]] Result<> require_in_range(const PartitionId& partition, std::int64_t next, OffsetRange range);
[[nodiscard]] Failure recreated(const PartitionId& partition, std::int64_t offset);

struct PartitionLag {
  PartitionId partition{};
  OffsetRange range{};
  std::int64_t next = 0;  // Its checkpoint, which may be out of that range.
  bool stalled = false;   // It has had records waiting for `stall_time`, and no commit.

  // Offsets, of which some may hold no record.
  [[nodiscard]] std::int64_t records() const { return range.end - std::clamp(next, range.first, range.end); }
};
[[nodiscard]] Result<std::vector<PartitionLag>> topic_lag(const TopicOptions& options, const CheckpointMap& checkpoints,
                                                          Instant now, Duration stall_time);

struct TopicTarget {
  std::string topic{};  // Empty for all but the retry topics.
  std::optional<int> partition{};
  std::optional<std::int64_t> offset{};
  Start place = Edge::earliest;  // Unless there is an offset.
};
// The checkpoints that take a pipeline there.
[[nodiscard]] Result<std::vector<Checkpoint>> seek_topics(const TopicOptions& options, const CheckpointMap& stored,
                                                          const TopicTarget& target);

}  // namespace pawl::detail
