#include <fmt/core.h>

#include "codec/json.hpp"
#include "config/checker.hpp"
#include "jobs/calendar.hpp"
#include "jobs/calendar_zone.hpp"
#include "state/work.hpp"

namespace pawl::detail {
namespace {

constexpr std::string_view name_marks = "-.:";
constexpr std::string_view name_rule = "1 to 100 letters, digits, _, -, . or :";

void check_calendar(Checker& checker, const Schedule& schedule) {
  const bool cron = !schedule.cron.empty();
  checker.require(cron == schedule.cycle.empty(), {"cycle"},
                  R"(it needs exactly one of `cron` and `cycle`, such as cron: "0 2 * * *" or cycle: R/PT10M)");
  if (const auto zone = load_zone(schedule.zone); !zone) checker.require(false, {"zone"}, zone.error().message);
  const auto calendar = cron ? parse_cron(schedule.cron, schedule.zone) : parse_cycle(schedule.cycle, schedule.zone);
  const std::string key = cron ? "cron" : "cycle";
  if (!calendar) checker.require(false, {key}, fmt::format("`{}`: {}", key, calendar.error().message));
}

}  // namespace

void check_job_type(Checker& checker, const JobType& type) {
  checker.require(is_name(type.name, name_marks), {}, fmt::format("a job type's name must be {}", name_rule));
  checker.require(!type.name.starts_with(external_prefix), {},
                  "the types external:TOPIC are those of processes; choose another name");
  checker.require(type.name != bpmn_type || (!is_given(type.handler) && type.fields.empty() && type.setup.text.empty()),
                  {}, "the type bpmn runs the steps of processes, so it takes no handler, fields or setup");
  checker.require(!std::holds_alternative<MessageSink>(type.handler), {"handler"}, "a message cannot be a handler");
  checker.require(is_given(type.handler) || type.name == bpmn_type, {"handler"},
                  "it needs a handler, such as `handler: {exec: [python3, notice.py]}`");
  checker.require(!std::holds_alternative<TableSink>(type.handler), {"handler"},
                  "a table cannot be a handler; write the INSERT in `sql`");
  checker.require(!std::holds_alternative<TopicSink>(type.handler), {"handler"},
                  "a topic cannot be a handler; insert into pawl_outbox in `sql`");
  checker.require(!type.retry || !type.retry->topics, {"retry", "topics"},
                  "retry topics are for pipelines; jobs wait in the store");
  check_fields(checker, type.fields);
  checker.require(std::ssize(type.fields) <= Limits{}.columns, {"fields"},
                  fmt::format("there may be at most {}", counted(Limits{}.columns, "field")));
  check_handler(checker, type.handler, type.fields, "handler");
  check_pace(checker, type.concurrency, type.rate);
  if (type.retry) check_retry(checker, *type.retry);
  checker.require(type.priority_range.min <= type.priority_range.max, {"priority_range"},
                  "`priority_range` is empty; `min` cannot be above `max`");
  checker.require(is_length_of_time(type.ageing), {"ageing"}, "`ageing` must be a length of time, or 0 for none");
  checker.require(type.lease >= std::chrono::milliseconds{100} && type.lease <= std::chrono::days{1}, {"lease"},
                  "`lease` must be from 100ms to 1d");
  checker.in_range(type.batch_size, 1, 100'000, {"batch_size"});
}

void check_schedule(Checker& checker, const Schedule& schedule) {
  checker.require(is_name(schedule.name, name_marks), {}, fmt::format("a schedule's name must be {}", name_rule));
  checker.require(is_name(schedule.job, name_marks), {"job"},
                  fmt::format("`job` must name a job type, in {}", name_rule));
  check_calendar(checker, schedule);
  checker.require(is_valid_json(schedule.payload), {"payload"},
                  "`payload` is not valid JSON; write JSON text, or a map such as {case: 17}");
  checker.require(is_length_of_time(schedule.jitter), {"jitter"}, "`jitter` must be a length of time");
  checker.in_range(schedule.catch_up, 0, 10'000, {"catch_up"});
}

}  // namespace pawl::detail
