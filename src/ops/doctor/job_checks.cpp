// Why jobs do not run.

#include <fmt/core.h>

#include <algorithm>

#include "core/nullable.hpp"
#include "core/text.hpp"
#include "ops/doctor/examination.hpp"
#include "state/upkeep.hpp"
#include "state/work.hpp"

namespace pawl::detail {
namespace {

constexpr std::int64_t storm_timers = 1000;  // In one minute.
constexpr std::int64_t hot_key_backlog = 100;

class JobChecks {
 public:
  JobChecks(Examination& examination, const JobTypeStatus& type)
      : examination_{examination},
        type_{type},
        queue_{queue_of(type.name)},
        option_{" --type " + shell_word(type.name)} {}

  Result<> run() {
    PAWL_TRY(timers());
    suspension();
    PAWL_TRY(leases());
    return type_.paused || type_.state == "failed" ? Result<>{} : service();
  }

 private:
  void report(const char* check, Severity severity, std::string summary, std::vector<std::string> evidence,
              std::string next) {
    examination_.report({check, severity, queue_, std::move(summary), std::move(evidence), std::move(next)});
  }

  Result<> timers() {
    const std::int64_t scheduled = type_.jobs.in("scheduled");
    const std::int64_t retrying = type_.jobs.in("retrying");
    if (scheduled + retrying + type_.jobs.in("ready") == 0) return {};
    const Table minutes = PAWL_TRY(examination_.ask(R"(
      SELECT min(run_at), count(*), min(min(run_at) FILTER (WHERE run_at > $2)) OVER () FROM pawl_work
      WHERE state = 'timer' AND pipeline = $1 GROUP BY run_at / 60000000 ORDER BY 2 DESC, 1 LIMIT 1)",
                                                    {queue_, microseconds_of(examination_.status.now)}));
    if (minutes.rows.empty()) return {};
    const Values& busiest = minutes.rows[0];
    if (scheduled + retrying > 0) {
      report("jobs_not_due", Severity::note, counted(scheduled + retrying, "job") + " not due yet",
             {fmt::format("{} scheduled, and {} waiting to retry", grouped(scheduled), grouped(retrying)),
              "the next is due " + examination_.when(time_in(busiest[2]))},
             fmt::format("pawl job list{} --state {} --limit 20", option_, scheduled > 0 ? "scheduled" : "retrying"));
    }
    if (busiest[1].integer() < storm_timers) return {};
    report("timer_storm", Severity::warning, counted(busiest[1].integer(), "job") + " fall due within one minute",
           {fmt::format("from {}, {}", timestamp_text(instant_of(busiest[0].integer())),
                        examination_.when(time_in(busiest[0]))),
            "spread their `run_at`, or protect the handler with `rate`"},
           fmt::format("pawl job list{} --limit 20", option_));
    return {};
  }

  void suspension() {
    const std::int64_t count = type_.jobs.in("suspended");
    if (!type_.paused && count == 0) return;
    report("jobs_suspended", Severity::warning,
           fmt::format("an operator has suspended {}; `pawl audit` says who, and why",
                       type_.paused ? "the type" : "some jobs"),
           {counted(count + (type_.paused ? type_.jobs.in("incoming") : 0), "job") + " held back"},
           "pawl job resume" + option_ + (type_.paused ? "" : " --state suspended"));
  }

  Result<> leases() {
    const Instant now = examination_.status.now;
    for (const Vitals& runner : type_.runners) {
      if (runner.oldest_call_job == 0 || now - runner.oldest_call_at.value_or(now) < examination_.stall_time) continue;
      report("long_lease", Severity::warning,
             fmt::format("job {} began {}, and its handler has not answered", runner.oldest_call_job,
                         examination_.when(runner.oldest_call_at)),
             {fmt::format("run {} on {} renews its lease until the handler's `timeout`", runner.run, runner.host)},
             fmt::format("pawl job show {}", runner.oldest_call_job));
    }
    if (type_.jobs.in("running") == 0) return {};
    const Values lost = PAWL_TRY(examination_.ask("SELECT count(*), min(lease_end) FROM pawl_work WHERE state = "
                                                  "'leased' AND pipeline || '' = $1 AND lease_end < $2",
                                                  {queue_, microseconds_of(now)}))
                            .rows.at(0);
    if (lost[0].integer() == 0) return {};
    report(
        "long_lease", Severity::problem, counted(lost[0].integer(), "job") + " leased to a node that is gone or frozen",
        {"the first lease ran out " + examination_.when(time_in(lost[1])), "any node that serves jobs takes them back"},
        "pawl run --only " + shell_word(type_.name));
    return {};
  }

  // Their workers send no heartbeat.
  void external_service() {
    const Instant now = examination_.status.now;
    if (type_.jobs.overdue == 0 || now - type_.committed_at.value_or(Instant{}) < examination_.stall_time) return;
    report("type_unserved", Severity::problem, "no worker has finished a task of this topic lately",
           {counted(type_.jobs.overdue, "task") + " overdue", "last commit: " + examination_.when(type_.committed_at)},
           "pawl job list" + option_ + " --limit 20");
  }

  Result<> service() {
    if (type_.name.starts_with(external_prefix)) {
      external_service();
      return {};
    }
    if (type_.runners.empty()) {
      const std::int64_t waiting = type_.jobs.due() + type_.jobs.in("incoming");
      if (waiting == 0) return {};
      report("type_unserved", Severity::problem, "no live node serves this type",
             {counted(waiting, "job") + " waiting", "last commit: " + examination_.when(type_.committed_at),
              type_.declared ? "" : "it is not under `jobs` in these settings; add it, or cancel its jobs"},
             type_.declared ? "pawl run --only " + shell_word(type_.name) : "pawl job list" + option_ + " --limit 20");
      return {};
    }
    if (type_.jobs.in("ready") == 0) return {};
    return priorities();
  }

  Result<> priorities() {
    const Table levels = PAWL_TRY(examination_.ask(R"(
      SELECT priority, count(*) FILTER (WHERE state = 'ready'), min(run_at) FILTER (WHERE state = 'ready') FROM pawl_work
      WHERE pipeline = $1 AND state IN ('ready', 'leased') GROUP BY priority ORDER BY priority DESC)",
                                                   {queue_}));
    const Instant now = examination_.status.now;
    std::optional<std::int64_t> top;  // Of those that are served.
    bool starved = false;
    bool unserved = false;
    for (const Values& level : levels.rows) {
      const std::int64_t priority = level[0].integer();
      const bool served = std::ranges::any_of(type_.runners, [priority](const Vitals& runner) {
        return runner.priorities.min <= priority && priority <= runner.priorities.max;
      });
      const std::string waiting =
          fmt::format("{} of priority {} ready, the first due {}", counted(level[1].integer(), "job"), priority,
                      examination_.when(time_in(level[2])));
      if (!served && level[1].integer() > 0 && !std::exchange(unserved, true)) {
        report("type_unserved", Severity::problem, "the `priority_range` of no live node has some of its jobs",
               {waiting}, "pawl job list" + option_ + " --due --limit 20");
      }
      if (!served) continue;
      if (top && now - time_in(level[2]).value_or(now) >= examination_.stall_time && !std::exchange(starved, true)) {
        report("priority_starvation", Severity::warning, "jobs of a higher priority keep others from running",
               {waiting, fmt::format("jobs of priority {} go first", *top), "`ageing` would let them run in the end"},
               fmt::format("pawl job set{} --due-for {} --priority {}", option_, duration_text(examination_.stall_time),
                           *top));
      }
      top = top.value_or(priority);
    }
    return {};
  }

  Examination& examination_;
  const JobTypeStatus& type_;
  std::string queue_;
  std::string option_;
};

// A parked record's key is a hash, so its own is shown.
Result<> examine_keys(Examination& examination) {
  const Table keys = PAWL_TRY(examination.ask(R"(
    SELECT hot.waiting, oldest.job, oldest.pipeline, oldest.exclusive_key, coalesce(oldest.call_key, oldest.record_key)
    FROM (SELECT count(*) AS waiting, min(id) AS id FROM pawl_work WHERE state = 'blocked' GROUP BY exclusive_key
          HAVING count(*) >= $1 ORDER BY 1 DESC LIMIT 5) AS hot JOIN pawl_work AS oldest USING (id) ORDER BY 1 DESC)",
                                              {hot_key_backlog}));
  for (const Values& row : keys.rows) {
    const bool jobs = row[1].integer() != 0;
    const std::string key = row[jobs ? 3 : 4].text();
    examination.report(
        {.check = "hot_key",
         .severity = Severity::warning,
         .subject = row[2].text(),
         .summary = fmt::format("{} wait behind one key", counted(row[0].integer(), jobs ? "job" : "record")),
         .evidence = {fmt::format("the key is \"{}\"", printable(key, 200)),
                      "one key runs in order, so more workers do not help"},
         .next = jobs ? "pawl job list --key " + shell_word(key) + " --limit 20" : "pawl status"});
  }
  return {};
}

}  // namespace

Result<> examine_jobs(Examination& examination) {
  for (const JobTypeStatus& type : examination.status.jobs) PAWL_TRY((JobChecks{examination, type}.run()));
  return examine_keys(examination);
}

}  // namespace pawl::detail
