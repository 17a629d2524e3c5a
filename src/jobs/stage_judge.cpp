#include "jobs/stage_judge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "state/pipelines.hpp"
#include "state/turns.hpp"

namespace pawl::detail {
namespace {

constexpr Duration longest_stall = std::chrono::seconds{10};

std::int64_t failures_allowed(const StagedRetry& retry) {
  constexpr double rounding = 1e-6;
  return std::llround(
      std::floor((static_cast<double>(retry.stage_size) * (100 - retry.staging.percent) / 100) + rounding));
}

std::string news_of(const StagedRetry& retry) {
  if (retry.state == "halted") return fmt::format("staged retry {} halted: {}", retry.id, retry.reason);
  if (retry.state == "finished") return fmt::format("staged retry {} finished: {} retried", retry.id, retry.retried);
  if (retry.stage_size == 0) return fmt::format("staged retry {} passed stage {}", retry.id, retry.stage);
  return fmt::format("staged retry {} began stage {}, of {}", retry.id, retry.stage, retry.stage_size);
}

}  // namespace

Result<StageJudge::Finding> StageJudge::look(Tx& tx) {
  Finding finding;
  for (const StagedRetry& retry : PAWL_TRY(read_staged_retries(tx))) {
    const Ruling ruling = PAWL_TRY(rule(tx, retry));
    finding.running = true;
    finding.change_due |= ruling.verdict != Verdict::wait;
    finding.deadline = std::min(finding.deadline, ruling.deadline);
    finding.members += retry.stage_size;
  }
  if (!finding.running) stalls_.clear();
  return finding;
}

Result<> StageJudge::act(Connection& connection) {
  std::vector<StagedRetry> changed;
  PAWL_TRY(transact(connection, Access::write, [&](Tx& tx) -> Result<> {
    PAWL_TRY(lock_turns(tx));
    for (StagedRetry& retry : PAWL_TRY(read_staged_retries(tx))) {
      const auto [verdict, reason, deadline] = PAWL_TRY(rule(tx, retry));
      if (verdict == Verdict::wait) continue;
      if (verdict == Verdict::begin) {
        PAWL_TRY(begin_stage(tx, retry));
      } else {
        if (verdict != Verdict::pass) retry.state = verdict == Verdict::halt ? "halted" : "finished";
        retry.reason = reason;
        retry.stage_size = 0;
        retry.judged_at = tx.now();
        PAWL_TRY(save_staged_retry(tx, retry));
      }
      PAWL_TRY(audit(tx, {.name = "run " + world_.run},
                     {.action = retry.action, .target = retry.selection, .detail = news_of(retry)}));
      changed.push_back(retry);
    }
    return {};
  }));
  for (const StagedRetry& retry : changed) {
    world_.log.write(retry.state == "halted" ? LogLevel::warning : LogLevel::info, world_.pipeline,
                     {.message = news_of(retry)});
  }
  return {};
}

Result<StageJudge::Ruling> StageJudge::rule(Tx& tx, const StagedRetry& retry) {
  if (retry.stage_size == 0) {
    const Instant due = after(retry.judged_at, retry.staging.pause);
    return due <= tx.now() ? Ruling{.verdict = Verdict::begin} : Ruling{.deadline = due};
  }
  const StageCount count = PAWL_TRY(count_stage(tx, retry));
  if (count.failed > failures_allowed(retry)) {
    return Ruling{
        .verdict = Verdict::halt,
        .reason = fmt::format("{} of the {} in stage {} failed again, and {:g}% must succeed", grouped(count.failed),
                              grouped(retry.stage_size), retry.stage, retry.staging.percent)};
  }
  if (count.failed + count.pending > failures_allowed(retry)) return rule_on_stall(tx, retry, count);
  if (PAWL_TRY(count_held_back(tx, retry)) > 0) return Ruling{.verdict = Verdict::pass};
  // Whoever waits for the end expects the last of them to have run.
  if (count.pending > 0) {
    Ruling stall = PAWL_TRY(rule_on_stall(tx, retry, count));
    if (stall.verdict == Verdict::wait) return stall;
  }
  return Ruling{.verdict = Verdict::finish};
}

Result<StageJudge::Ruling> StageJudge::rule_on_stall(Tx& tx, const StagedRetry& retry, const StageCount& count) {
  std::string obstacle = count.suspended == count.pending ? "they are suspended" : "";
  bool hopeless = false;
  for (const std::string& queue : PAWL_TRY(queues_of(tx, retry, false))) {
    const PipelineRow row = PAWL_TRY(read_pipeline(tx, queue)).value_or(PipelineRow{});
    if (row.pause != PauseState::none && !queue.starts_with(job_prefix)) obstacle = queue + " is paused";
    if (!row.heartbeat.reason.empty()) obstacle = row.heartbeat.reason;
    hopeless |= row.heartbeat.state == "failed" && row.heartbeat.run == world_.run;
  }
  if (obstacle.empty()) {
    stalls_.erase(retry.id);
    return Ruling{};
  }
  Stall& stall = stalls_[retry.id];
  if (stall.stage != retry.stage || stall.pending != count.pending)
    stall = {.stage = retry.stage, .pending = count.pending, .since = tx.now()};
  if (!hopeless && tx.now() < stall.since + longest_stall) return Ruling{.deadline = stall.since + longest_stall};
  return Ruling{.verdict = Verdict::halt,
                .reason = fmt::format("{} of the {} in stage {} cannot run: {}", grouped(count.pending),
                                      grouped(retry.stage_size), retry.stage, obstacle)};
}

}  // namespace pawl::detail
