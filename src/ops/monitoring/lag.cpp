#include "ops/monitoring/lag.hpp"

#include "engine/logs.hpp"
#include "sources/outbox/outbox_table.hpp"
#include "state/pipelines.hpp"

namespace pawl::detail {
namespace {

Result<RecordLag> lag_of(Tx& tx, const std::string& pipeline, const OutboxSource& source, Duration stall_time) {
  const auto [rows, oldest] = PAWL_TRY(PAWL_TRY(OutboxTable::open(tx, source, false)).lag(tx));
  const PipelineRow row = PAWL_TRY(read_pipeline(tx, pipeline)).value_or(PipelineRow{});
  const bool stalled = oldest && std::max(*oldest, row.committed_at.value_or(Instant{})) + stall_time <= tx.now();
  return RecordLag{.records = rows, .oldest = oldest, .stalled = stalled ? source.table : ""};
}

}  // namespace

Result<std::optional<RecordLag>> record_lag(Desk& desk, const Pipeline& pipeline) {
  const Duration stall_time = desk.settings().stall_time;
  if (const auto* outbox = std::get_if<OutboxSource>(&pipeline.source))
    return desk.transact(Access::read, [&](Tx& tx) { return lag_of(tx, pipeline.name, *outbox, stall_time); });
  if (!std::holds_alternative<TopicSource>(pipeline.source)) return std::nullopt;
  Instant now{};
  const CheckpointMap checkpoints = PAWL_TRY(desk.transact(Access::read, [&](Tx& tx) {
    now = tx.now();
    return checkpoints_of(tx, pipeline.name);
  }));
  RecordLag lag;
  lag.partitions =
      PAWL_TRY(topic_lag(topic_options(desk.settings(), pipeline, desk.store()), checkpoints, now, stall_time));
  for (const PartitionLag& part : lag.partitions) {
    lag.records += part.records();
    if (part.stalled && lag.stalled.empty()) lag.stalled = part.partition.name();
  }
  return lag;
}

}  // namespace pawl::detail
