#include <fmt/core.h>

#include <cstdio>

#include "cli/commands.hpp"
#include "cli/job_choice.hpp"
#include "cli/output.hpp"
#include "cli/staged_command.hpp"
#include "codec/json.hpp"
#include "core/text.hpp"
#include "ops/work/job_actions.hpp"

namespace pawl::detail {
namespace {

Result<std::string> payload_of(const JobArguments& given) {
  std::string payload = given.payload;
  if (payload == "-") {
    payload.resize(job_payload_max + 1);
    payload.resize(std::fread(payload.data(), 1, payload.size(), stdin));
    if (std::ferror(stdin) != 0) return fatal("cannot read the payload from standard input");
    if (payload.size() > job_payload_max)
      return fatal(fmt::format("a job's payload may have at most {} bytes", job_payload_max));
    payload = std::string{trim(payload)};
  }
  if (is_valid_json(payload)) return payload;
  return fatal(R"(the payload is not valid JSON; in a shell, put it in single quotes: '{"case":17}')");
}

// `deed` is a past participle, which names the count in JSON.
Exit tell(const Invocation& invocation, std::string deed, std::int64_t count, std::string_view noun = "job") {
  if (invocation.json) {
    print_json(JsonObject{}.add(deed, count));
  } else {
    deed.front() = static_cast<char>(deed.front() - 'a' + 'A');
    fmt::print("{} {}.\n", deed, counted(count, noun));
  }
  return Exit::fine;
}

Result<Exit> set_suspended(const Invocation& invocation, bool suspended) {
  const JobFilter filter = PAWL_TRY(jobs_chosen_by(invocation));
  Desk desk = PAWL_TRY(desk_for(invocation));
  JobControl jobs = PAWL_TRY(open_jobs(desk, filter));
  const char* deed = suspended ? "suspended" : "resumed";
  if (invocation.all || !is_whole_type(filter)) {
    return tell(invocation, deed, PAWL_TRY(jobs.set_suspended(filter, suspended)));
  }
  const std::int64_t count = PAWL_TRY(jobs.set_type_suspended(filter.type, suspended));
  if (invocation.json) {
    print_json(JsonObject{}.add(deed, count).add("type", filter.type));
  } else {
    fmt::print("The type {} is {}, with {}.\n", printable(filter.type), deed, counted(count, "waiting job"));
  }
  return Exit::fine;
}

}  // namespace

Result<Exit> job_add_command(const Invocation& invocation) {
  const JobArguments& given = invocation.job;
  Job job{.type = given.type,
          .priority = given.priority,
          .exclusive_key = given.exclusive_key,
          .unique_key = given.unique_key,
          .business_key = given.business_key};
  job.payload = PAWL_TRY(payload_of(given));
  job.headers = PAWL_TRY(pairs_in("--header", given.headers));
  Desk desk = PAWL_TRY(desk_for(invocation));
  JobControl jobs = PAWL_TRY(open_jobs(desk));
  if (Result<> known = invocation.force ? Result<>{} : require_job_type(desk, job.type); !known) {
    if (known.error().outcome == Outcome::fatal) known.error().detail = "if another node will serve it, add --force";
    return Failure{known.error()};
  }
  job.run_at = PAWL_TRY(due_time_of(invocation, PAWL_TRY(jobs.now())));
  const std::optional<std::int64_t> id = PAWL_TRY(jobs.enqueue(job, true));
  if (invocation.json) {
    print_json(JsonObject{}.add("id", id).add("added", id.has_value()));
  } else if (id) {
    fmt::print("Added job {}.\n", *id);
  } else {
    fmt::print("Added nothing: an unfinished job of this type has the unique key.\n");
  }
  return Exit::fine;
}

Result<Exit> job_run_command(const Invocation& invocation) {
  const std::int64_t id = invocation.ids.front();
  Settings settings = PAWL_TRY(settings_for(invocation));
  settings.log.level = LogLevel::off;  // The outcome says it all.
  Desk desk = desk_for(std::move(settings), invocation);
  const auto [outcome, reason] = PAWL_TRY(run_by_hand(desk, id));
  if (invocation.json) {
    print_json(JsonObject{}.add("id", id).add("outcome", outcome).add("reason", or_null(reason)));
  } else {
    fmt::print("Job {}: {}{}{}\n", id, outcome, reason.empty() ? "" : ": ", printable(reason));
  }
  return outcome == "done" || outcome == "snoozed" ? Exit::fine : Exit::failed;
}

Result<Exit> job_suspend_command(const Invocation& invocation) { return set_suspended(invocation, true); }
Result<Exit> job_resume_command(const Invocation& invocation) { return set_suspended(invocation, false); }

Result<Exit> job_set_command(const Invocation& invocation) {
  const JobArguments& given = invocation.job;
  if (!given.priority && !given.at && !given.in) return fatal("say what to change: --priority, --at or --in");
  const JobFilter filter = PAWL_TRY(jobs_chosen_by(invocation));
  Desk desk = PAWL_TRY(desk_for(invocation));
  JobControl jobs = PAWL_TRY(open_jobs(desk, filter));
  const std::optional<Instant> run_at = PAWL_TRY(due_time_of(invocation, PAWL_TRY(jobs.now())));
  return tell(invocation, "changed", PAWL_TRY(jobs.set(filter, given.priority, run_at)));
}

Result<Exit> job_cancel_command(const Invocation& invocation) {
  const JobFilter filter = PAWL_TRY(jobs_chosen_by(invocation));
  Desk desk = PAWL_TRY(desk_for(invocation));
  JobControl jobs = PAWL_TRY(open_jobs(desk, filter));
  // Whoever names the jobs knows what goes.
  if (filter.ids.empty() && filter.unique_key.empty()) {
    PAWL_TRY(confirm(invocation, fmt::format("delete {} for good", counted(PAWL_TRY(jobs.count(filter)), "job"))));
  }
  const std::int64_t cancelled = PAWL_TRY(jobs.cancel(filter));
  JobFilter still_running = filter;
  still_running.state = "running";
  const std::int64_t running =
      filter.state.empty() || filter.state == "running" ? PAWL_TRY(jobs.count(still_running)) : 0;
  if (invocation.json) {
    print_json(JsonObject{}.add("cancelled", cancelled).add("running", running));
    return Exit::fine;
  }
  if (running > 0) fmt::print(stderr, "warning: {} cannot be cancelled\n", counted(running, "running job"));
  return tell(invocation, "cancelled", cancelled);
}

Result<Exit> incident_retry_command(const Invocation& invocation) {
  const JobFilter filter = PAWL_TRY(jobs_chosen_by(invocation));
  Desk desk = PAWL_TRY(desk_for(invocation));
  if (invocation.staged.wanted) {
    const Staging staging = PAWL_TRY(staging_of(invocation));
    return follow(invocation, desk, PAWL_TRY(begin_staged(desk, filter, staging)));
  }
  JobControl jobs = PAWL_TRY(open_jobs(desk, filter));
  return tell(invocation, "queued", PAWL_TRY(jobs.retry(filter)), "incident");
}

}  // namespace pawl::detail
