#include "views/gaps.hpp"

#include <fmt/core.h>

#include <set>

#include "core/text.hpp"
#include "log/scan.hpp"
#include "sources/topic/topic_position.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t holes_named = 8;
constexpr std::int64_t records_scanned_past_a_hole = 1'000'000;

std::string offsets_text(OffsetRange range) {
  return range.first + 1 == range.end ? std::to_string(range.first)
                                      : fmt::format("{} to {}", range.first, range.end - 1);
}

// The offsets of one partition that hold no record.
struct Holes {
  std::int64_t next = 0;
  std::int64_t count = 0;
  std::vector<std::string> named{};

  void skip_to(std::int64_t offset) {
    if (offset <= next) return;
    count += offset - next;
    if (named.size() <= holes_named) named.push_back(named.size() < holes_named ? offsets_text({next, offset}) : "...");
    next = offset;
  }
};

Result<> add_compacted(TopicLog& log, const Scan& scan, Gaps& gaps) {
  std::map<PartitionId, Holes> holes;
  for (const auto& [partition, range] : scan) holes[partition].next = range.first;
  std::int64_t scanned = 0;
  bool found = false;
  PAWL_TRY(scan_topic(log, scan, [&](std::span<const LogRun> runs) -> Result<bool> {
    for (const LogRun& run : runs) {
      Holes& own = holes[run.partition];
      for (const LogRecord& record : run.records) {
        own.skip_to(record.offset);
        own.next = record.offset + 1;
      }
      own.skip_to(run.next);
      found |= own.count > 0;
      if (found) scanned += std::ssize(run.records);
    }
    return scanned < records_scanned_past_a_hole;
  }));
  for (const auto& [partition, own] : holes) {
    if (own.count == 0) continue;
    gaps.push_back(fmt::format("{}: compaction removed {}{}: {}", partition.name(),
                               own.next < scan.at(partition).end ? "at least " : "", counted(own.count, "offset"),
                               join(own.named)));
  }
  return {};
}

// From a time on, the deleted records matter only if none that is left is older.
Result<> add_gaps(TopicLog& log, const std::string& topic, const Start& start, Gaps& gaps) {
  const Partitions partitions = PAWL_TRY(partitions_of(log, topic));
  const std::vector<OffsetRange> ranges = PAWL_TRY(log.ranges(partitions));
  const std::vector<std::int64_t> starts = PAWL_TRY(offsets_for(log, partitions, start));
  Scan scan;
  for (std::size_t i = 0; i < partitions.size(); ++i) {
    const auto [first, end] = ranges[i];
    if (first > 0 && starts[i] <= first) {
      gaps.push_back(fmt::format("{}: retention removed offset{} {}", partitions[i].name(), first > 1 ? "s" : "",
                                 offsets_text({0, first})));
    }
    scan[partitions[i]] = {.first = std::max(first, starts[i]), .end = end};
  }
  // Describing takes a right of its own on Kafka. Without it, compaction goes unnoticed.
  const Result<Topic> described = log.describe(topic);
  if (!described && described.error().outcome == Outcome::unavailable) return Failure{described.error()};
  return described && described->compact ? add_compacted(log, scan, gaps) : Result<>{};
}

}  // namespace

Result<Gaps> topic_gaps(TopicLog& log, std::span<const std::string> topics, const Start& start) {
  Gaps gaps;
  for (const std::string& topic : topics) {
    if (PAWL_TRY(log.count_partitions(topic))) PAWL_TRY(add_gaps(log, topic, start, gaps));
  }
  return gaps;
}

Result<Gaps> file_gaps(const FileOptions& options, const Positions& read) {
  std::set<std::string> names;
  std::set<std::string> identities;
  for (const FoundFile& file : PAWL_TRY(options.find())) {
    names.insert(file.name);
    identities.insert(file.stat.identity);
  }
  std::set<std::string> gaps;
  for (const Position& position : read) {
    if (!position.path || names.contains(*position.path) || identities.contains(position.identity)) continue;
    gaps.insert(position.path->empty() ? position.shard + ": what was read of it has been overwritten"
                                       : printable(*position.path) + ": the file is no longer there");
  }
  return Gaps{gaps.begin(), gaps.end()};
}

}  // namespace pawl::detail
