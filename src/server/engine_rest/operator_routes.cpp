// Jobs, job definitions and incidents.

#include <fmt/core.h>

#include "codec/times.hpp"
#include "ops/work/job_actions.hpp"
#include "ops/work/process_actions.hpp"
#include "server/engine_rest/listing.hpp"

namespace pawl::detail {
namespace {

using JobAction = std::function<Result<std::int64_t>(JobControl&, const JobFilter&)>;

RestAnswer on_job(const RestCall& call, const Listing& listing, const JobAction& act) {
  const JobFilter filter{.ids = {PAWL_TRY(listed_job(call, listing))}};
  JobControl jobs = PAWL_TRY(open_jobs(call.desk));
  return no_content_after(act(jobs, filter));
}

template <const Listing& listing>
RestAnswer put_retries(const RestCall& call) {
  const std::int64_t retries = std::min<std::int64_t>(PAWL_TRY(call.body.number("retries", 0)), INT32_MAX);
  PAWL_TRY(call.body.refuse({"dueDate"}));
  return on_job(call, listing,
                [retries](JobControl& jobs, const JobFilter& job) { return jobs.set_attempts(job, retries); });
}

template <const Listing& listing>
RestAnswer put_priority(const RestCall& call) {
  const std::int64_t priority = PAWL_TRY(call.body.number("priority", INT64_MIN));
  return on_job(call, listing,
                [priority](JobControl& jobs, const JobFilter& job) { return jobs.set(job, priority, std::nullopt); });
}

RestAnswer put_due_date(const RestCall& call) {
  PAWL_TRY(call.body.refuse({"cascade"}));
  std::optional<Instant> due;
  if (call.body.has("duedate")) {
    const Result<std::int64_t> time = TimeReader{"", ""}.timestamp(call.body.text("duedate"));
    if (!time) return fatal(R"("duedate" must be a time such as 2026-03-01T09:30:00.000+0000)");
    due = instant_of(*time);
  }
  return on_job(call, job_listing, [due](JobControl& jobs, const JobFilter& job) -> Result<std::int64_t> {
    return jobs.set(job, std::nullopt, due.value_or(PAWL_TRY(jobs.now())));
  });
}

RestAnswer put_job_suspended(const RestCall& call) {
  return on_job(call, job_listing, [&call](JobControl& jobs, const JobFilter& job) {
    return jobs.set_suspended(job, call.body.flag("suspended"));
  });
}

RestAnswer post_execute(const RestCall& call) {
  const auto [outcome, reason] = PAWL_TRY(run_by_hand(call.desk, PAWL_TRY(listed_job(call, job_listing))));
  if (outcome == "done" || outcome == "snoozed") return no_content();
  return retry(reason);
}

RestAnswer get_stacktrace(const RestCall& call) {
  const JobFilter filter{.ids = {PAWL_TRY(listed_job(call, job_listing))}};
  std::string text;
  for (const StoredJob& job : PAWL_TRY(PAWL_TRY(open_jobs(call.desk)).page(filter, {}))) {
    text = job.reason;
    for (const FailedAttempt& attempt : job.history)
      text += fmt::format("\n\tattempt {} at {}: {}", attempt.attempt, timestamp_text(attempt.time), attempt.reason);
  }
  return text.empty() ? no_content() : text_reply(text);
}

RestAnswer put_job_priority_override(const RestCall& call) {
  std::optional<std::int64_t> priority;
  if (call.body.has("priority")) priority = PAWL_TRY(call.body.number("priority", INT64_MIN));
  return no_content_after(override_job_priority(call.desk, call.names[0], priority));
}

RestAnswer put_job_definition_suspended(const RestCall& call) {
  PAWL_TRY(call.body.refuse({"executionDate"}));
  return no_content_after(set_job_definition_suspended(call.desk, call.names[0], call.body.flag("suspended"),
                                                       call.body.flag("includeJobs")));
}

}  // namespace

std::span<const RestRoute> operator_routes() {
  static constexpr std::array routes{
      RestRoute{"GET", "/job", get_list<job_listing>, "*"},
      RestRoute{"GET", "/job/count", get_count<job_listing>, "*"},
      RestRoute{"GET", "/job/{}", get_one<job_listing>},
      RestRoute{"GET", "/job/{}/stacktrace", get_stacktrace},
      RestRoute{"POST", "/job/{}/execute", post_execute},
      RestRoute{"PUT", "/job/{}/retries", put_retries<job_listing>},
      RestRoute{"PUT", "/job/{}/priority", put_priority<job_listing>},
      RestRoute{"PUT", "/job/{}/duedate", put_due_date},
      RestRoute{"PUT", "/job/{}/suspended", put_job_suspended},
      RestRoute{"PUT", "/external-task/{}/retries", put_retries<external_task_listing>},
      RestRoute{"PUT", "/external-task/{}/priority", put_priority<external_task_listing>},
      RestRoute{"GET", "/job-definition", get_list<job_definition_listing>, "*"},
      RestRoute{"GET", "/job-definition/count", get_count<job_definition_listing>, "*"},
      RestRoute{"GET", "/job-definition/{}", get_one<job_definition_listing>},
      RestRoute{"PUT", "/job-definition/{}/jobPriority", put_job_priority_override},
      RestRoute{"PUT", "/job-definition/{}/suspended", put_job_definition_suspended},
      RestRoute{"GET", "/incident", get_list<incident_listing>, "*"},
      RestRoute{"GET", "/incident/count", get_count<incident_listing>, "*"},
      RestRoute{"GET", "/incident/{}", get_one<incident_listing>},
  };
  return routes;
}

}  // namespace pawl::detail
