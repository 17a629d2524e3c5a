#pragma once

// One interface over the two logs: Kafka, and record batches in the store.

#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <pawl/result.hpp>
#include <pawl/topic.hpp>

#include "core/arena.hpp"
#include "core/cell.hpp"
#include "log/producer.hpp"

namespace pawl::detail {

struct PartitionId {
  std::string topic{};
  int number = 0;

  // "orders[3]", which is also the name of its shard.
  [[nodiscard]] std::string name() const { return topic + "[" + std::to_string(number) + "]"; }
  auto operator<=>(const PartitionId&) const = default;
};

using Partitions = std::vector<PartitionId>;

// The offsets from `first` up to, and without, `end`. An open transaction of Kafka's is past the end.
struct OffsetRange {
  std::int64_t first = 0;
  std::int64_t end = 0;
};

// Its views point into the arena that it was read into.
struct LogRecord {
  std::int64_t offset = 0;
  Cell key{};
  Cell value{};                // NULL is a tombstone.
  std::string_view headers{};  // As `pack_pairs` makes them.
  Cell time{};                 // Microseconds, of which a log keeps the whole milliseconds.
};

// Some records of one partition, in order. Offsets below `next` that no run has held do not exist for readers:
// compaction removed them, or they are a transaction's markers or aborted records.
struct LogRun {
  PartitionId partition{};
  std::vector<LogRecord> records{};
  std::int64_t next = 0;
  bool out_of_range = false;  // The partition does not have `next`, any more or yet, and is no longer being read.
};

struct ReadLimits {
  std::size_t records = 0;
  std::size_t bytes = 0;  // Soft: one record is always allowed.
  Duration wait{};        // For the first record, where the log can tell of its arrival.
};

class LogReader {
 public:
  virtual ~LogReader() = default;
  // Reads a partition from `offset` on, also if it is being read already.
  [[nodiscard]] virtual Result<> start(const PartitionId& partition, std::int64_t offset) = 0;
  virtual void stop(const PartitionId& partition) = 0;
  // At most one run for each partition, and none for a partition with no news. After a failure every partition has to
  // be started again.
  [[nodiscard]] virtual Result<std::vector<LogRun>> read(Arena& arena, const ReadLimits& limits) = 0;
};

// One thread uses a log and its reader at a time. Failures are `unavailable` if waiting may help, and else `fatal`.
class TopicLog {
 public:
  virtual ~TopicLog() = default;

  // Returns false, and changes nothing, if the topic exists.
  [[nodiscard]] virtual Result<bool> create(const Topic& topic) = 0;
  // The number of partitions of every topic, without Kafka's own.
  [[nodiscard]] virtual Result<std::map<std::string, int>> topics() = 0;
  // None if there is no such topic.
  [[nodiscard]] virtual Result<std::optional<int>> count_partitions(const std::string& topic) = 0;
  // The settings in force of a topic that exists.
  [[nodiscard]] virtual Result<Topic> describe(const std::string& topic) = 0;

  // These two answer in the order asked. The second gives the first offset whose time is not before `time`, or the end.
  [[nodiscard]] virtual Result<std::vector<OffsetRange>> ranges(std::span<const PartitionId> partitions) = 0;
  [[nodiscard]] virtual Result<std::vector<std::int64_t>> offsets_at(std::span<const PartitionId> partitions,
                                                                     Instant time) = 0;

  // The log must outlive its reader, and has one at a time.
  [[nodiscard]] virtual Result<std::unique_ptr<LogReader>> reader() = 0;
  // A producer needs no log beside it. `wake`, if given, is called from any thread when there are receipts to reap.
  [[nodiscard]] virtual Result<std::unique_ptr<Producer>> producer(std::function<void()> wake) = 0;
};

using LogOpener = std::function<std::unique_ptr<TopicLog>()>;

// Fails, and names the topics that there are, if there is no such topic.
[[nodiscard]] Result<Partitions> partitions_of(TopicLog& log, const std::string& topic);
[[nodiscard]] Result<std::vector<std::int64_t>> offsets_for(TopicLog& log, std::span<const PartitionId> partitions,
                                                            const Start& start);
[[nodiscard]] Result<> create_missing(TopicLog& log, std::span<const Topic> topics);

// The settings that `wanted` gives and `actual` does not have.
[[nodiscard]] std::vector<std::string> differences(const Topic& wanted, const Topic& actual);

// "earliest", "latest" or a time.
[[nodiscard]] std::optional<Start> parse_start(std::string_view text);

// In a sink's topic, it stands for each record's own.
inline constexpr std::string_view topic_mark = "{topic}";
[[nodiscard]] std::string with_topic(std::string pattern, std::string_view topic);

// Kafka's rule: 1 to 249 of a-z, A-Z, 0-9, ".", "_" and "-", but not "." or "..".
[[nodiscard]] bool is_topic_name(std::string_view name);

}  // namespace pawl::detail
