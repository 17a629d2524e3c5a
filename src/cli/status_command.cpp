#include <fmt/core.h>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/staged_command.hpp"
#include "core/text.hpp"
#include "ops/status.hpp"

namespace pawl::detail {
namespace {

Value time_or_null(std::optional<Instant> time) { return time ? timestamp_text(*time) : Value{}; }

// The states of unfinished jobs, and what their counts are called.
constexpr std::array<std::pair<const char*, const char*>, 8> job_counts{{{"incoming", "incoming"},
                                                                         {"scheduled", "scheduled"},
                                                                         {"retrying", "retrying"},
                                                                         {"blocked", "blocked"},
                                                                         {"ready", "ready"},
                                                                         {"running", "running"},
                                                                         {"suspended", "suspended"},
                                                                         {"incident", "incidents"}}};

std::int64_t count_of(const JobTypeStatus& type, const char* state) {
  const auto found = type.jobs.find(state);
  return found == type.jobs.end() ? 0 : found->second;
}

std::string json_of(const PipelineStatus& pipeline) {
  JsonObject object;
  object.add("state", pipeline.state).add("reason", or_null(pipeline.reason));
  add_counts(object, pipeline.totals);
  object.add("parked", pipeline.parked).add("dead_letters", pipeline.dead_letters);
  object.add("lag_bytes", pipeline.backlog ? pipeline.backlog->bytes : Value{});
  object.add("lag_files", pipeline.backlog ? pipeline.backlog->files : Value{});
  object.add("lag_records", pipeline.lag ? pipeline.lag->records : Value{});
  object.add("oldest_waiting", time_or_null(pipeline.lag ? pipeline.lag->oldest : std::nullopt));
  return object.add("last_commit", time_or_null(pipeline.committed_at)).text();
}

std::string json_of(const JobTypeStatus& type) {
  JsonObject object;
  object.add("state", type.state).add("reason", or_null(type.reason)).add("done", type.done);
  for (const auto& [state, name] : job_counts) object.add(name, count_of(type, state));
  return object.text();
}

std::string json_of(const ScheduleStatus& schedule) {
  return JsonObject{}.add("job", schedule.job).add("next", time_or_null(schedule.next)).text();
}

std::string json_of(const OldestTransaction& oldest) {
  const Value seconds = oldest.age ? std::chrono::duration<double>{*oldest.age}.count() : Value{};
  return JsonObject{}.add("pid", oldest.pid).add("application", oldest.application).add("seconds", seconds).text();
}

void print_status_json(const Status& status) {
  const auto by_name = [](const auto& parts) {
    JsonObject object;
    for (const auto& part : parts) object.add_json(part.name, json_of(part));
    return object.text();
  };
  std::vector<std::string> staged;
  for (const auto& [retry, held_back] : status.staged) staged.push_back(json_of(retry, held_back).text());
  print_json(
      JsonObject{}
          .add_json("pipelines", by_name(status.pipelines))
          .add_json("jobs", by_name(status.jobs))
          .add_json("schedules", by_name(status.schedules))
          .add_json("staged", "[" + join(staged, ",") + "]")
          .add_json("oldest_transaction", status.oldest_transaction ? json_of(*status.oldest_transaction) : "null"));
}

std::string lag_text(const PipelineStatus& pipeline, Instant now) {
  if (const auto& lag = pipeline.lag) {
    const std::string age = lag->oldest ? ", " + duration_text(std::max(now - *lag->oldest, Duration{})) : "";
    return lag->records == 0 ? "none" : counted(lag->records, "record") + age;
  }
  const std::optional<FileBacklog>& backlog = pipeline.backlog;
  if (!backlog) return "unknown";
  return backlog->files == 0 ? "none"
                             : fmt::format("{} in {}", size_text(backlog->bytes), counted(backlog->files, "file"));
}

Table pipeline_table(const Status& status) {
  Table table{
      .columns = {"pipeline", "state", "done", "duplicate", "ignored", "parked", "dead letters", "lag", "last commit"}};
  for (const PipelineStatus& pipeline : status.pipelines) {
    const Counts& totals = pipeline.totals;
    table.rows.push_back(
        {pipeline.name, pipeline.state, totals.done, totals.duplicate, totals.ignored, pipeline.parked,
         pipeline.dead_letters, lag_text(pipeline, status.now),
         pipeline.committed_at ? duration_text(status.now - *pipeline.committed_at) + " ago" : "never"});
  }
  return table;
}

Table job_table(const Status& status) {
  Table table{.columns = {"job type", "state", "done"}};
  for (const auto& [state, name] : job_counts) table.columns.emplace_back(name);
  for (const JobTypeStatus& type : status.jobs) {
    Values& row = table.rows.emplace_back(Values{type.name, type.state, type.done});
    for (const auto& [state, name] : job_counts) row.emplace_back(count_of(type, state));
  }
  return table;
}

Table schedule_table(const Status& status) {
  Table table{.columns = {"schedule", "job type", "next"}};
  for (const auto& [name, job, next] : status.schedules) {
    table.rows.push_back({name, job, next ? "in " + duration_text(*next - status.now) : "never"});
  }
  return table;
}

void print_reasons(const Status& status) {
  const auto print = [](const auto& parts) {
    for (const auto& part : parts) {
      if (!part.reason.empty()) fmt::print("\n{}: {}\n", printable(part.name), printable(part.reason, 4000));
    }
  };
  print(status.pipelines);
  print(status.jobs);
  for (const auto& [retry, held_back] : status.staged) {
    fmt::print("\n{} --staged ({}): {} in stage {}, with {} held back{}{}\n", retry.action, printable(retry.selection),
               retry.state, retry.stage, grouped(held_back), retry.reason.empty() ? "" : ": ", printable(retry.reason));
  }
  if (const auto& oldest = status.oldest_transaction; oldest && oldest->age > std::chrono::minutes{1}) {
    fmt::print("\nPostgreSQL's process {} ({}) has had a transaction open for {}. Jobs get slower until it ends.\n",
               oldest->pid, printable(oldest->application), duration_text(oldest->age.value_or(Duration{})));
  }
}

}  // namespace

Result<Exit> status_command(const Invocation& invocation) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  const Status status = PAWL_TRY(read_status(desk));
  if (invocation.json) {
    print_status_json(status);
  } else {
    print_tables({pipeline_table(status), job_table(status), schedule_table(status)});
    print_reasons(status);
  }
  return Exit::fine;
}

}  // namespace pawl::detail
