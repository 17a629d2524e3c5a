#include "sources/topic/topic_position.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "core/hash.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

constexpr std::string_view way_out = "see `pawl pipeline seek --help`";

}  // namespace

std::vector<std::string> TopicOptions::all_topics() const {
  std::vector<std::string> all = topics;
  for (const auto& [name, wait] : retry_topics) all.push_back(name);
  return all;
}

RecordMark RecordMark::of(const LogRecord& record) {
  const auto time = static_cast<std::uint64_t>(record.time.integer());
  return {.offset = record.offset, .fingerprint = hash64(record.value.text(), time)};
}

std::optional<RecordMark> RecordMark::in(const Checkpoint& checkpoint) {
  RecordMark mark;
  std::istringstream text{checkpoint.detail};
  return text >> mark.offset >> mark.fingerprint ? std::optional{mark} : std::nullopt;
}

Checkpoint checkpoint_at(const PartitionId& partition, std::int64_t next, std::optional<RecordMark> last) {
  return {.shard = partition.name(),
          .partition = partition.number,
          .next = next,
          .detail = last ? fmt::format("{} {}", last->offset, last->fingerprint) : ""};
}

Result<CheckpointMap> checkpoints_of(Tx& tx, const std::string& pipeline) {
  CheckpointMap found;
  for (const Checkpoint& checkpoint : PAWL_TRY(load_checkpoints(tx, pipeline))) found[checkpoint.shard] = checkpoint;
  return found;
}

Result<Partitions> partitions_of(TopicLog& log, std::span<const std::string> topics) {
  Partitions all;
  for (const std::string& topic : topics)
    std::ranges::move(PAWL_TRY(partitions_of(log, topic)), std::back_inserter(all));
  return all;
}

Result<> require_in_range(const PartitionId& partition, std::int64_t next, OffsetRange range) {
  if (next < range.first) {
    return fatal(fmt::format(
        "{}: the checkpoint is {} but the topic now starts at {}, so offsets {} to {} were deleted unread; {}",
        partition.name(), next, range.first, next, range.first - 1, way_out));
  }
  if (next <= range.end) return {};
  return fatal(fmt::format("{}: the checkpoint is {} but the topic now ends at {}, so it was recreated or cut back; {}",
                           partition.name(), next, range.end, way_out));
}

Failure recreated(const PartitionId& partition, std::int64_t offset) {
  return fatal(
      fmt::format("{}: offset {} is not the record that was read there, so the topic was recreated and those up to it "
                  "are unread; {}",
                  partition.name(), offset, way_out));
}

Result<std::vector<PartitionLag>> topic_lag(const TopicOptions& options, const CheckpointMap& checkpoints, Instant now,
                                            Duration stall_time) {
  const std::unique_ptr<TopicLog> log = options.open_log();
  const Partitions partitions = PAWL_TRY(partitions_of(*log, options.all_topics()));
  const std::vector<OffsetRange> ranges = PAWL_TRY(log->ranges(partitions));
  std::vector<PartitionLag> lags;
  for (std::size_t i = 0; i < partitions.size(); ++i) {
    const std::span<const PartitionId> one{&partitions[i], 1};
    const bool retries = options.retry_topics.contains(partitions[i].topic);
    const auto found = checkpoints.find(partitions[i].name());
    if (found == checkpoints.end()) {
      const bool added = checkpoints.contains(PartitionId{.topic = partitions[i].topic}.name());
      if (retries) continue;
      const std::int64_t start = PAWL_TRY(offsets_for(*log, one, added ? Edge::earliest : options.start)).front();
      lags.push_back({.partition = partitions[i], .range = ranges[i], .next = start});
      continue;
    }
    PartitionLag lag{.partition = partitions[i], .range = ranges[i], .next = found->second.next};
    if (!retries && lag.records() > 0 && now - found->second.updated_at >= stall_time)
      lag.stalled = PAWL_TRY(log->offsets_at(one, now - stall_time)).front() > ranges[i].end - lag.records();
    lags.push_back(lag);
  }
  return lags;
}

Result<std::vector<Checkpoint>> seek_topics(const TopicOptions& options, const CheckpointMap& stored,
                                            const TopicTarget& target) {
  const std::vector<std::string> all = options.all_topics();
  if (!target.topic.empty() && std::ranges::count(all, target.topic) == 0)
    return fatal(fmt::format("it does not read \"{}\", but {}", printable(target.topic), join(all)));
  const std::unique_ptr<TopicLog> log = options.open_log();
  Partitions partitions =
      PAWL_TRY(target.topic.empty() ? partitions_of(*log, options.topics) : partitions_of(*log, target.topic));
  const std::size_t count = partitions.size();
  if (target.partition)
    std::erase_if(partitions, [&](const PartitionId& one) { return one.number != target.partition; });
  if (partitions.empty()) return missing(fmt::format("partition {}", target.partition.value_or(0)));
  // The others would then pass for partitions that were added later, which are read from their beginning.
  if (stored.empty() && partitions.size() < count)
    return fatal("it has no checkpoints yet, so first move all its partitions with --to, or run it");

  std::vector<Checkpoint> moved;
  if (target.offset) {
    if (partitions.size() > 1) return fatal("an offset belongs to one partition; name it with --partition and --topic");
    const OffsetRange range = PAWL_TRY(log->ranges(partitions)).front();
    if (*target.offset < range.first || *target.offset > range.end)
      return fatal(fmt::format("{} can go on at {} to {}", partitions.front().name(), range.first, range.end));
    moved.push_back(checkpoint_at(partitions.front(), *target.offset));
    return moved;
  }
  const std::vector<std::int64_t> offsets = PAWL_TRY(offsets_for(*log, partitions, target.place));
  for (std::size_t i = 0; i < partitions.size(); ++i) moved.push_back(checkpoint_at(partitions[i], offsets[i]));
  return moved;
}

}  // namespace pawl::detail
