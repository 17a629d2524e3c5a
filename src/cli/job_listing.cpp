#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/job_choice.hpp"
#include "cli/output.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "ops/work/job_actions.hpp"

namespace pawl::detail {
namespace {

void show_json(const StoredJob& stored) {
  JsonObject object = facts_json(facts_of(stored));
  object.add_json("history", history_json(stored.history)).add_json("headers", headers_to_json(stored.job.headers));
  add_bytes(object, "payload", stored.job.payload);
  print_json(object);
}

void show_text(const StoredJob& stored) {
  const auto print = [](std::string_view name, std::string_view text) {
    fmt::print("{:<14} {}\n", name, printable(text, SIZE_MAX));
  };
  for (const auto& [name, value] : facts_of(stored)) {
    if (!value.is_null()) print(name, value.text());
  }
  for (const auto& [attempt, time, reason] : stored.history) {
    print(fmt::format("attempt {}", attempt), fmt::format("{}  {}", timestamp_text(time), reason));
  }
  if (!stored.job.headers.empty()) print("headers", headers_to_json(stored.job.headers));
  print("payload", stored.job.payload);
  fmt::print("\n");
}

Table empty_list(bool incidents) {
  if (incidents) return {.columns = {"id", "type", "business key", "attempts", "reason"}};
  return {.columns = {"id", "type", "state", "priority", "due", "key", "attempts", "reason"}};
}

Values row_of(const StoredJob& stored, bool incidents) {
  const Job& job = stored.job;
  const std::string reason = printable(stored.reason, 200);
  if (incidents) return {stored.id, job.type, job.business_key, stored.attempts, reason};
  std::string key = job.business_key.empty() ? job.unique_key : job.business_key;
  if (key.empty()) key = job.exclusive_key;
  const std::string due = short_time(job.run_at.value_or(Instant{}));
  return {stored.id, job.type, stored.state, job.priority, due, key, stored.attempts, reason};
}

}  // namespace

Result<Exit> job_list_command(const Invocation& invocation) {
  const JobFilter filter = PAWL_TRY(job_filter_of(invocation));
  Desk desk = PAWL_TRY(desk_for(invocation));
  JobControl jobs = PAWL_TRY(open_jobs(desk, filter));
  const bool incidents = invocation.job.incident_command;
  Table table = empty_list(incidents);
  PAWL_TRY(jobs.visit(filter, false, invocation.limit > 0 ? invocation.limit : INT64_MAX, [&](const StoredJob& job) {
    if (invocation.json) {
      print_json(facts_json(facts_of(job)));
    } else {
      table.rows.push_back(row_of(job, incidents));
    }
  }));
  if (!table.rows.empty()) print_table(table, false);
  if (table.rows.empty() && !invocation.json) fmt::print(stderr, "No {}.\n", incidents ? "incidents" : "jobs");
  return Exit::fine;
}

Result<Exit> job_show_command(const Invocation& invocation) {
  const JobFilter filter = PAWL_TRY(jobs_chosen_by(invocation));
  Desk desk = PAWL_TRY(desk_for(invocation));
  JobControl jobs = PAWL_TRY(open_jobs(desk, filter));
  PAWL_TRY(jobs.visit(filter, true, INT64_MAX, invocation.json ? show_json : show_text));
  return Exit::fine;
}

}  // namespace pawl::detail
