#include "cli/run_summary.hpp"

#include <fmt/core.h>

#include "cli/output.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace pawl::detail {
namespace {

void print_summary_json(const Summary& summary) {
  JsonObject pipelines;
  for (const auto& [name, report] : summary.pipelines) {
    JsonObject object;
    add_counts(object, report.counts);
    if (report.parked > 0) object.add("parked", report.parked);
    if (report.state == State::failed) object.add("error", report.reason);
    if (!report.unfinished.empty()) object.add_json("unfinished", json_strings(report.unfinished));
    if (!report.never_seen.empty()) object.add_json("never_seen", json_strings(report.never_seen));
    pipelines.add_json(name, object.text());
  }
  JsonObject jobs;
  for (const auto& [name, report] : summary.jobs) {
    JsonObject object;
    object.add("done", report.done).add("retried", report.retried).add("incidents", report.incidents);
    if (report.state == State::failed) object.add("error", report.reason);
    jobs.add_json(name, object.text());
  }
  JsonObject whole;
  whole.add_json("pipelines", pipelines.text()).add_json("jobs", jobs.text());
  print_json(summary.trouble.empty() ? whole : whole.add("error", summary.trouble));
}

void print_summary_text(const Summary& summary, Duration took) {
  Table pipelines{.columns = {"pipeline", "state", "read", "done", "duplicate", "ignored", "dead"}};
  Counts records;
  std::int64_t parked = 0;
  for (const auto& [name, report] : summary.pipelines) {
    const Counts& counts = report.counts;
    pipelines.rows.push_back(
        {name, to_string(report.state), counts.read, counts.done, counts.duplicate, counts.ignored, counts.dead});
    records += counts;
    parked += report.parked;
  }
  Table types{.columns = {"job type", "state", "done", "retried", "incidents"}};
  JobReport jobs;
  for (const auto& [name, report] : summary.jobs) {
    types.rows.push_back({name, to_string(report.state), report.done, report.retried, report.incidents});
    jobs.done += report.done;
    jobs.incidents += report.incidents;
  }
  print_tables({pipelines, types});

  std::vector<std::string> work;
  if (!pipelines.rows.empty() || types.rows.empty()) work.push_back(counted(records.read, "record"));
  if (!types.rows.empty()) work.push_back(counted(jobs.done + jobs.incidents, "job"));
  fmt::print("{} in {}.", join(work, " and "), duration_text(took));
  if (parked > 0) fmt::print(" The next run takes up {}.", counted(parked, "parked record"));
  if (records.dead > 0) fmt::print(" `pawl dlq list` shows what was set aside.");
  if (jobs.incidents > 0) fmt::print(" `pawl incident list` shows the incidents.");
  fmt::print("\n");
}

}  // namespace

void print_summary(const Summary& summary, Duration took, bool json) {
  json ? print_summary_json(summary) : print_summary_text(summary, took);
}

void print_failures(const Summary& summary) {
  const auto print = [](const auto& reports) {
    for (const auto& [name, report] : reports) {
      if (report.state == State::failed) fmt::print(stderr, "pawl: {}: {}\n", name, printable(report.reason));
    }
  };
  print(summary.pipelines);
  print(summary.jobs);
}

}  // namespace pawl::detail
