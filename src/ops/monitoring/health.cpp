#include "ops/monitoring/health.hpp"

#include <algorithm>

namespace pawl::detail {
namespace {

// Whether the store shows records waiting for this very runner.
bool overlooks_records(const std::string& queue, const Meter& meter, const Census& census) {
  const auto pipeline = std::ranges::find(census.status.pipelines, queue, &PipelineStatus::name);
  if (pipeline == census.status.pipelines.end() || !pipeline->lag || pipeline->lag->stalled.empty()) return false;
  const std::vector<PartitionLag>& partitions = pipeline->lag->partitions;
  return partitions.empty() || std::ranges::any_of(partitions, [&meter](const PartitionLag& lag) {
           return lag.stalled && meter.holdings.contains(lag.partition.name());
         });
}

}  // namespace

Health health_of(const Settings& settings, const Run& run, const SharedCensus& census) {
  const Instant long_ago = run.now() - settings.stall_time;
  // It must have been idle since before the census, or it may have caught up meanwhile.
  const Duration census_age = census ? steady_clock().now() - (*census)->taken_at : Duration{};
  Health health;
  for (const auto& [queue, runner] : run.runners()) {
    const Meter& meter = runner->meter();
    const bool wedged =
        meter.working_since.load() < long_ago ||
        (census && meter.idle_since.load() < long_ago - census_age && overlooks_records(queue, meter, **census));
    health[queue] = runner->report().state == State::failed ? "failed" : wedged ? "wedged" : healthy;
  }
  return health;
}

}  // namespace pawl::detail
