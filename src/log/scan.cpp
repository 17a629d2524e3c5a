#include "log/scan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/check.hpp"
#include "core/text.hpp"
#include "io/system.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr ReadLimits scan_limits{.records = 5000, .bytes = std::size_t{4} << 20U, .wait = 50ms};
constexpr Duration silence_max = 2s;

Result<> start_all(LogReader& reader, const Scan& scan) {
  for (const auto& [partition, range] : scan) PAWL_TRY(reader.start(partition, range.first));
  return {};
}

// Cuts the run to its part of the scan, and takes that off the scan.
Result<> advance(Scan& scan, LogReader& reader, LogRun& run) {
  OffsetRange& range = scan.at(run.partition);
  if (run.out_of_range) {
    return unavailable(
        fmt::format("{}: offset {} was deleted before it could be read", run.partition.name(), run.next));
  }
  while (!run.records.empty() && run.records.back().offset >= range.end) run.records.pop_back();
  range.first = run.next = std::min(run.next, range.end);
  if (range.first < range.end) return {};
  reader.stop(run.partition);
  scan.erase(run.partition);
  return {};
}

}  // namespace

Result<PartitionId> partition_of(TopicLog& log, const std::string& topic, int number) {
  const Partitions partitions = PAWL_TRY(partitions_of(log, topic));
  if (number < std::ssize(partitions)) return partitions[number];
  return fatal(
      fmt::format("topic \"{}\" has no partition {}; its last is {}", topic, number, std::ssize(partitions) - 1));
}

Result<Scan> plan_scan(TopicLog& log, const ScanChoice& choice) {
  Partitions partitions;
  if (choice.partition) {
    partitions.push_back(PAWL_TRY(partition_of(log, choice.topic, *choice.partition)));
  } else {
    partitions = PAWL_TRY(partitions_of(log, choice.topic));
  }
  const std::vector<std::int64_t> starts = PAWL_TRY(offsets_for(log, partitions, choice.start));
  const std::vector<OffsetRange> ranges = PAWL_TRY(log.ranges(partitions));
  Scan scan;
  for (std::size_t i = 0; i < partitions.size(); ++i) {
    const auto [first, end] = ranges[i];
    const std::int64_t from = choice.offset.value_or(std::max(starts[i], first));
    if (from < first || from > end) {
      return fatal(
          fmt::format("{} has no offset {}: it starts at {} and ends at {}", partitions[i].name(), from, first, end));
    }
    scan[partitions[i]] = {.first = from, .end = choice.follow ? INT64_MAX : end};
  }
  return scan;
}

Result<> scan_topic(TopicLog& log, Scan scan, const RunVisitor& visit) {
  std::erase_if(scan, [](const auto& entry) { return entry.second.first >= entry.second.end; });
  if (scan.empty()) return {};
  const bool follows = scan.begin()->second.end == INT64_MAX;
  const std::unique_ptr<LogReader> reader = PAWL_TRY(log.reader());
  Clock& clock = steady_clock();
  Arena arena;
  bool started = false;
  const auto read = [&]() -> Result<std::vector<LogRun>> {
    if (!started) PAWL_TRY(start_all(*reader, scan));
    arena.clear();
    return reader->read(arena, scan_limits);
  };
  for (Instant heard_at = clock.now(); !scan.empty();) {
    const Instant asked_at = clock.now();
    Result<std::vector<LogRun>> answer = read();
    started = answer.has_value();
    if (!answer && (!follows || answer.error().outcome != Outcome::unavailable)) return Failure{answer.error()};
    std::vector<LogRun> runs = std::move(answer).value_or(std::vector<LogRun>{});
    for (LogRun& run : runs) PAWL_TRY(advance(scan, *reader, run));
    if (!PAWL_TRY(visit(runs))) break;
    if (runs.empty()) clock.sleep_until(asked_at + scan_limits.wait);
    // Kafka's reader says nothing of a broker that is gone, but a question does.
    const bool silent = runs.empty() && !follows && asked_at - heard_at > silence_max;
    if (silent) PAWL_TRY(log.ranges({&scan.begin()->first, 1}));
    if (silent || !runs.empty()) heard_at = clock.now();
  }
  return {};
}

}  // namespace pawl::detail
