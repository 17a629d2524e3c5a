#include "ops/work/staging.hpp"

#include "ops/work/dead_letter_actions.hpp"
#include "ops/work/job_actions.hpp"
#include "state/pipelines.hpp"

namespace pawl::detail {
namespace {

Result<bool> any_alive(Tx& tx, const std::vector<std::string>& queues) {
  for (const std::string& queue : queues) {
    const std::optional<PipelineRow> row = PAWL_TRY(read_pipeline(tx, queue));
    if (row && is_alive(*row, tx.now())) return true;
  }
  return false;
}

Result<std::optional<StagedProgress>> begin(Tx& tx, const Actor& actor, const StagedRetry& wanted, Condition which) {
  const std::optional<StagedRetry> retry = PAWL_TRY(open_staged_retry(tx, actor, wanted, std::move(which)));
  if (!retry) return std::nullopt;
  StagedProgress progress{.retry = *retry, .queues = PAWL_TRY(queues_of(tx, *retry, true))};
  progress.attended = PAWL_TRY(any_alive(tx, progress.queues));
  progress.held_back = PAWL_TRY(count_held_back(tx, *retry));
  return progress;
}

}  // namespace

Result<std::optional<StagedProgress>> begin_staged(Desk& desk, JobFilter filter, const Staging& staging) {
  // Its ids may well be done by now, if this resumes it.
  PAWL_TRY(open_jobs(desk, {.type = filter.type}));
  filter.incident = false;
  const StagedRetry wanted{.action = "incident retry", .selection = describe(filter), .staging = staging};
  filter.incident = true;
  return desk.transact(Access::write, [&](Tx& tx) { return begin(tx, desk.actor(), wanted, matching(filter, tx)); });
}

Result<std::optional<StagedProgress>> begin_staged(Desk& desk, const DeadLetterFilter& filter, const Staging& staging) {
  PAWL_TRY(count_matching(desk, {.pipeline = filter.pipeline}));
  const StagedRetry wanted{.action = "dlq replay", .selection = describe(filter), .staging = staging};
  return desk.transact(Access::write, [&](Tx& tx) {
    Condition which = matching(filter, tx.dialect());
    which.sql += " AND replayable = 1";
    return begin(tx, desk.actor(), wanted, std::move(which));
  });
}

Result<StagedProgress> find_staged(Desk& desk, std::int64_t id) {
  return desk.transact(Access::read, [id](Tx& tx) -> Result<StagedProgress> {
    const std::optional<StagedRetry> retry = PAWL_TRY(read_staged_retry(tx, id));
    if (!retry) return missing("staged retry " + std::to_string(id));
    return StagedProgress{.retry = *retry, .held_back = PAWL_TRY(count_held_back(tx, *retry))};
  });
}

Result<> refresh(Desk& desk, StagedProgress& progress) {
  return desk.transact(Access::read, [&progress](Tx& tx) -> Result<> {
    const std::optional<StagedRetry> retry = PAWL_TRY(read_staged_retry(tx, progress.retry.id));
    if (!retry) return unavailable("the staged retry is no longer in the store");
    if (retry->stage != progress.retry.stage || !retry->running())
      progress.held_back = PAWL_TRY(count_held_back(tx, *retry));
    progress.retry = *retry;
    progress.attended = PAWL_TRY(any_alive(tx, progress.queues));
    return {};
  });
}

}  // namespace pawl::detail
