#include "sources/topic/recreation_watch.hpp"

#include "io/system.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration trust_time = 1s;
constexpr Duration patience = 5s;

}  // namespace

Result<> RecreationWatch::vouch(std::span<const LogRun> runs, Instant now) {
  if (!options_.join) return {};  // The store's topics cannot be deleted.
  for (const LogRun& run : runs) {
    if (run.records.empty()) continue;
    if (const auto known = anchors_.find(run.partition.topic); known != anchors_.end()) {
      if (now < known->second.due) continue;
      PAWL_TRY(verify(known->second));
    }
    anchors_[run.partition.topic] = {
        .partition = run.partition, .mark = RecordMark::of(run.records.back()), .due = now + trust_time};
  }
  return {};
}

// One that has expired or been compacted proves nothing.
Result<> RecreationWatch::verify(const Anchor& anchor) {
  if (!log_) log_ = options_.open_log();
  if (!reader_) reader_ = PAWL_TRY(log_->reader());
  const std::int64_t offset = anchor.mark.offset;
  const OffsetRange range = PAWL_TRY(log_->ranges({&anchor.partition, 1})).front();
  if (offset < range.first) return {};
  if (offset >= range.end) return recreated(anchor.partition, offset);

  PAWL_TRY(reader_->start(anchor.partition, offset));
  Arena arena;
  Result<std::vector<LogRun>> runs;
  for (const Instant end = steady_clock().now() + patience; runs && runs->empty() && steady_clock().now() < end;)
    runs = reader_->read(arena, {.records = 1, .bytes = 1, .wait = 100ms});
  reader_->stop(anchor.partition);
  if (!runs) return Failure{runs.error()};
  if (runs->empty()) return unavailable("Kafka: cannot read " + anchor.partition.name() + ": no answer");
  if (runs->front().records.empty()) return {};
  const RecordMark found = RecordMark::of(runs->front().records.front());
  return found.offset != offset || found == anchor.mark ? Result<>{} : recreated(anchor.partition, offset);
}

}  // namespace pawl::detail
