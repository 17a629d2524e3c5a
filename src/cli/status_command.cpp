#include <fmt/core.h>
#include <unistd.h>

#include <thread>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/topic_choice.hpp"
#include "core/secrets.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration watch_interval = 1s;

std::string ago(std::optional<Instant> time, Instant now) {
  return time ? duration_text(std::max(now - *time, Duration{})) + " ago" : "never";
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
  Table table{.columns = {"pipeline", "state", "done", "duplicate", "ignored", "parked", "dead letters", "dead/min",
                          "lag", "last commit"}};
  for (const PipelineStatus& pipeline : status.pipelines) {
    const Counts& totals = pipeline.totals;
    table.rows.push_back({pipeline.name, pipeline.state, totals.done, totals.duplicate, totals.ignored, pipeline.parked,
                          pipeline.dead_letters, pipeline.dead_letters_per_minute, lag_text(pipeline, status.now),
                          ago(pipeline.committed_at, status.now)});
  }
  return table;
}

Table job_table(const Status& status) {
  Table table{.columns = {"job type", "state", "done"}};
  for (const auto& [state, name] : job_counts) table.columns.emplace_back(name);
  table.columns.emplace_back("last commit");
  for (const JobTypeStatus& type : status.jobs) {
    Values& row = table.rows.emplace_back(Values{type.name, type.state, type.done()});
    for (const auto& [state, name] : job_counts) row.emplace_back(type.jobs.in(state));
    row.emplace_back(ago(type.committed_at, status.now));
  }
  return table;
}

Table runner_table(const Status& status) {
  Table table{.columns = {"runner", "host", "last poll", "failures in a row", "queue depth", "workers"}};
  const auto add = [&](const std::string& queue, const std::vector<Vitals>& runners) {
    for (const Vitals& one : runners) {
      table.rows.push_back({queue, one.host, ago(one.polled_at, status.now), one.failures, one.queued,
                            one.workers > 0 ? fmt::format("{} of {} busy", one.busy_workers, one.workers) : ""});
    }
  };
  for (const PipelineStatus& pipeline : status.pipelines) add(pipeline.name, pipeline.runners);
  for (const JobTypeStatus& type : status.jobs) add(queue_of(type.name), type.runners);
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
  if (const auto& oldest = status.oldest_transaction; oldest && oldest->age > 1min) {
    fmt::print("\nPostgreSQL's process {} ({}) has had a transaction open for {}. Jobs get slower until it ends.\n",
               oldest->pid, printable(oldest->application), duration_text(oldest->age.value_or(Duration{})));
  }
}

void print_status(const Status& status, bool json) {
  if (json) return print_json(json_of(status));
  print_tables({pipeline_table(status), job_table(status), runner_table(status), schedule_table(status)});
  print_reasons(status);
}

// It outlasts an outage of the store, and keeps its own counting to a fifth of the time.
Result<> watch_status(Desk& desk, bool json) {
  const bool redraws = !json && isatty(STDOUT_FILENO) != 0;
  Clock& clock = steady_clock();
  for (catch_interrupts(); !interrupted() && std::fflush(stdout) == 0;) {
    const Instant begun = clock.now();
    const Result<Status> status = read_status(desk);
    if (!status && status.error().outcome != Outcome::unavailable) return Failure{status.error()};
    if (!json) fmt::print("{}{}\n\n", redraws ? "\033[H\033[2J" : "\n", short_time(wall_clock().now()));
    if (status) print_status(*status, json);
    static_cast<void>(std::fflush(stdout));
    if (!status) fmt::print(stderr, "warning: {}\n", printable(without_secrets(status.error().text())));
    const Instant next = begun + std::max(watch_interval, 5 * (clock.now() - begun));
    while (clock.now() < next && !interrupted()) std::this_thread::sleep_for(20ms);
  }
  return {};
}

}  // namespace

Result<Exit> status_command(const Invocation& invocation) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  if (invocation.watch) {
    PAWL_TRY(watch_status(desk, invocation.json));
  } else {
    print_status(PAWL_TRY(read_status(desk)), invocation.json);
  }
  return Exit::fine;
}

}  // namespace pawl::detail
