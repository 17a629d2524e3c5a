#include "ops/work/job_actions.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "engine/run.hpp"

namespace pawl::detail {

Result<> require_job_type(Desk& desk, const std::string& type) {
  if (find_job_type(desk.settings(), type) != nullptr) return {};
  const bool stored = PAWL_TRY(desk.transact(Access::read, [&type](Tx& tx) { return knows_job_type(tx, type); }));
  if (stored) return {};
  std::vector<std::string> names;
  std::ranges::transform(desk.settings().jobs, std::back_inserter(names), &JobType::name);
  return unknown_name("job type", type, names);
}

Result<JobControl> open_jobs(Desk& desk, const JobFilter& filter) {
  JobControl jobs = PAWL_TRY(JobControl::open(desk.settings(), desk.connection(), desk.actor()));
  if (!filter.type.empty()) PAWL_TRY(require_job_type(desk, filter.type));
  const char* noun = filter.incident ? "incident" : "job";
  for (const std::int64_t id : filter.ids) {
    if (PAWL_TRY(jobs.count({.ids = {id}, .incident = filter.incident})) == 0)
      return missing(fmt::format("{0} {1}; see `pawl {0} list`", noun, id));
  }
  return jobs;
}

Result<> publish_priorities(Desk& desk) {
  return desk.transact(Access::write, [&desk](Tx& tx) { return declare_priorities(tx, desk.settings()); });
}

Result<RunByHand> run_by_hand(Desk& desk, std::int64_t id) {
  JobControl jobs = PAWL_TRY(open_jobs(desk));
  const JobType* type = PAWL_TRY(jobs.clear_to_run(id));
  const Result<JobReport> report = run_one_job(desk.settings(), desk.store(), *type, id);
  if (!report) return RunByHand{.outcome = "error", .reason = report.error().text()};
  if (report->done > 0) return RunByHand{.outcome = "done"};
  if (report->retried + report->incidents == 0) return RunByHand{.outcome = "snoozed"};
  RunByHand run{.outcome = report->incidents > 0 ? "incident" : "retry"};
  PAWL_TRY(jobs.visit({.ids = {id}}, false, 1, [&run](const StoredJob& job) { run.reason = job.reason; }));
  return run;
}

}  // namespace pawl::detail
