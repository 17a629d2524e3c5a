// What the runners tell of themselves.

#include <fmt/core.h>

#include "core/text.hpp"
#include "ops/doctor/examination.hpp"
#include "state/work.hpp"

namespace pawl::detail {
namespace {

struct Patient {
  const QueueStatus& status;
  std::string subject;
  std::string resume;   // The command.
  std::string backlog;  // In words; empty if there is none.
};

std::string node_text(const Vitals& runner) { return fmt::format("run {} on {}", runner.run, runner.host); }

// Returns whether it is waiting for a dependency.
bool examine_runner(Examination& examination, const Patient& patient, const Vitals& runner) {
  const std::string name = shell_word(patient.status.name);
  const std::string failures =
      fmt::format("{} in a row, in {}", counted(runner.failures, "failure"), node_text(runner));
  if (!runner.lone_record.empty()) {
    examination.report({.check = "lone_record",
                        .subject = patient.subject,
                        .summary = fmt::format("{} keeps failing as if its handler were down, and no other record is "
                                               "there to tell which is at fault",
                                               runner.lone_record),
                        .evidence = {runner.waiting_for, failures, "if the handler is well, set the record aside"},
                        .next = "pawl pipeline skip " + name});
  } else if (!runner.waiting_for.empty()) {
    examination.report({.check = "dependency_down",
                        .subject = patient.subject,
                        .summary = "something that it needs is down; it loses nothing, and goes on by itself",
                        .evidence = {runner.waiting_for, failures},
                        .next = "pawl status --watch"});
  }
  if (runner.commit_took > examination.stall_time / 20) {
    examination.report({.check = "database_slow",
                        .severity = Severity::warning,
                        .subject = patient.subject,
                        .summary = "its last transaction took " + duration_text(runner.commit_took),
                        .evidence = {node_text(runner), "look for a missing index, a slow trigger or a busy disk"},
                        .next = "pawl check"});
  }
  return !runner.waiting_for.empty();
}

void examine_queue(Examination& examination, const Patient& patient) {
  const QueueStatus& status = patient.status;
  const std::string last_commit = "last commit: " + examination.when(status.committed_at);
  if (status.state == "failed") {
    return examination.report({.check = "failed",
                               .subject = patient.subject,
                               .summary = "it has stopped on an error, and commits nothing until that is mended",
                               .evidence = {status.reason, patient.backlog, last_commit},
                               .next = patient.resume});
  }
  bool waits = false;
  for (const Vitals& runner : status.runners) waits |= examine_runner(examination, patient, runner);
  const Vitals all = status.together();
  if (!waits && !patient.backlog.empty() && all.workers > 0 && all.busy_workers * 10 >= all.workers * 9) {
    examination.report(
        {.check = "workers_saturated",
         .severity = Severity::warning,
         .subject = patient.subject,
         .summary = fmt::format("{} of {} busy, and work is waiting", all.busy_workers, counted(all.workers, "worker")),
         .evidence = {patient.backlog, last_commit, "raise `concurrency`, add a node, or speed up the handler"},
         .next = "pawl status --watch"});
  } else if (!waits && status.state == "stalled") {
    examination.report({.check = "stalled",
                        .subject = patient.subject,
                        .summary = "it has records to read, and does not commit them",
                        .evidence = {status.reason, "last poll: " + examination.when(all.polled_at), last_commit},
                        .next = patient.resume});
  }
}

std::string backlog_of(const PipelineStatus& pipeline) {
  if (pipeline.lag && pipeline.lag->records > 0) return counted(pipeline.lag->records, "record") + " to read";
  if (pipeline.backlog && pipeline.backlog->bytes > 0) return size_text(pipeline.backlog->bytes) + " to read";
  return pipeline.parked > 0 ? counted(pipeline.parked, "record") + " parked" : "";
}

void examine_pipeline(Examination& examination, const PipelineStatus& pipeline) {
  const Patient patient{.status = pipeline,
                        .subject = pipeline.name,
                        .resume = "pawl pipeline resume " + shell_word(pipeline.name),
                        .backlog = backlog_of(pipeline)};
  const std::string last_commit = "last commit: " + examination.when(pipeline.committed_at);
  if (pipeline.state == "paused") {
    examination.report({.check = "paused",
                        .severity = Severity::warning,
                        .subject = pipeline.name,
                        .summary = "an operator has paused it; `pawl audit` says who, and why",
                        .evidence = {patient.backlog, last_commit},
                        .next = patient.resume});
  } else if (pipeline.declared && pipeline.runners.empty() && pipeline.state != "failed" &&
             (pipeline.state == "interrupted" || !patient.backlog.empty())) {
    examination.report({.check = "not_running",
                        .severity = pipeline.state == "interrupted" ? Severity::problem : Severity::warning,
                        .subject = pipeline.name,
                        .summary = "no live node runs it",
                        .evidence = {pipeline.reason, patient.backlog, last_commit},
                        .next = "pawl run --only " + shell_word(pipeline.name)});
  } else {
    examine_queue(examination, patient);
  }
}

}  // namespace

void examine_runners(Examination& examination) {
  for (const PipelineStatus& pipeline : examination.status.pipelines) examine_pipeline(examination, pipeline);
  for (const JobTypeStatus& type : examination.status.jobs) {
    const std::int64_t waiting = type.jobs.in("ready") + type.jobs.in("incoming");
    examine_queue(examination, {.status = type,
                                .subject = queue_of(type.name),
                                .resume = "pawl job resume --type " + shell_word(type.name),
                                .backlog = waiting > 0 ? counted(waiting, "job") + " ready to run" : ""});
  }
}

}  // namespace pawl::detail
