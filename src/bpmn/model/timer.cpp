#include "bpmn/model/timer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "bpmn/model.hpp"
#include "bpmn/model/graph.hpp"
#include "codec/times.hpp"
#include "core/check.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "jobs/calendar.hpp"

namespace pawl::detail {
namespace {

Result<std::optional<Instant>> timer_cycle_due(std::string_view text, std::int64_t fired, std::optional<Instant> last,
                                               Instant now) {
  const bool is_cron = !text.starts_with('R');
  const Result<std::unique_ptr<Calendar>> calendar = is_cron ? parse_cron(text, "") : parse_cycle(text, "");
  if (!calendar) {
    return failure(Outcome::retry, "the timeCycle is neither a cycle such as R3/PT10M nor a cron expression",
                   calendar.error().message);
  }
  const Instant passed = std::max(now, last.value_or(now));
  if (is_cron) return (*calendar)->next(passed, now);
  if (std::ranges::count(text, '/') == 2) return (*calendar)->next(last ? passed : now - Duration{1}, now);
  std::int64_t count = INT64_MAX;
  std::from_chars(text.data() + 1, text.data() + text.size(), count);
  if (fired >= count) return std::nullopt;
  const std::optional<Instant> punctual = (*calendar)->next(last.value_or(now), last.value_or(now));
  return punctual && *punctual <= now ? (*calendar)->next(now, now) : punctual;
}

}  // namespace

Result<std::optional<Instant>> timer_due(TimerKind kind, std::string_view text, std::int64_t fired,
                                         std::optional<Instant> last, Instant now) {
  text = trim(text);
  if (kind == TimerKind::cycle) return timer_cycle_due(text, fired, last, now);
  if (fired > 0) return std::nullopt;
  if (kind == TimerKind::date) {
    if (const std::optional<Instant> date = time_spelled(text)) return date;
    return failure(Outcome::retry, "the timeDate is not a time such as 2026-03-01T09:00:00Z", printable(text, 100));
  }
  if (const std::optional<Duration> fixed = parse_iso_duration(text)) return after(now, *fixed);
  // Months and years have no fixed length.
  const Result<std::unique_ptr<Calendar>> once = parse_cycle(fmt::format("R1/{}", text), "");
  if (once) return (*once)->next(now, now);
  return failure(Outcome::retry, "the timeDuration is not a duration such as PT10M or P1D", printable(text, 100));
}

Result<std::optional<Instant>> next_start(const ProcessModel& model, const std::string& activity, std::int64_t fired,
                                          std::optional<Instant> last, Instant now) {
  const FlowNode* start = model.graph->find(activity);
  if (start == nullptr || start->event.kind != EventDefinition::Kind::timer)
    return reject(fmt::format(R"(process "{}" has no timer start event "{}")", model.key, activity));
  JuelScope outside{now};
  return timer_due(start->event.timer, PAWL_TRY(start->event.expression.text(outside)), fired, last, now);
}

std::string FlowNode::timer_job_type() const {
  if (role == Role::boundary) return "timer-transition";
  if (role != Role::start) return "timer-intermediate-transition";
  return parent->kind == Kind::process ? "timer-start-event" : "timer-start-event-subprocess";
}

std::string FlowNode::timer_job_configuration() const {
  if (event.timer == TimerKind::cycle) return "CYCLE: " + event.expression.source();
  return (event.timer == TimerKind::date ? "DATE: " : "DURATION: ") + event.expression.source();
}

}  // namespace pawl::detail
