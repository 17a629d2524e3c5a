#include "jobs/scheduler.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "state/incoming.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

constexpr Duration shortest_downtime = 10s;
constexpr Duration still_on_time = 1s;
constexpr int slots_max = shortest_downtime / 1ms;  // No period is shorter.

// A schedule's row.
struct Mark {
  std::string definition;
  Instant origin;
  Instant reached;
};

std::string definition_of(const Schedule& schedule) {
  return printable(fmt::format("{}{} {}", trim(schedule.cron), trim(schedule.cycle), schedule.zone));
}

// A schedule that is new or was changed has no past. SQLite's dates, which its slots pass through, keep milliseconds.
Mark fresh_mark(const Schedule& schedule, Instant now) {
  return {.definition = definition_of(schedule), .origin = std::chrono::floor<milliseconds>(now), .reached = now};
}

Result<std::optional<Mark>> read_mark(Tx& tx, const Schedule& schedule) {
  const Table table =
      PAWL_TRY(tx.query("SELECT definition, origin, reached FROM pawl_schedules WHERE name = $1", {schedule.name}));
  if (table.rows.empty()) return std::nullopt;
  const Values& row = table.rows[0];
  return Mark{
      .definition = row[0].text(), .origin = instant_of(row[1].integer()), .reached = instant_of(row[2].integer())};
}

Result<> save_mark(Tx& tx, const Schedule& schedule, const Mark& mark) {
  PAWL_TRY(tx.execute(R"(
    INSERT INTO pawl_schedules (name, definition, origin, reached) VALUES ($1, $2, $3, $4)
    ON CONFLICT (name) DO UPDATE
    SET definition = excluded.definition, origin = excluded.origin, reached = excluded.reached)",
                      {schedule.name, mark.definition, microseconds_of(mark.origin), microseconds_of(mark.reached)}));
  return {};
}

// The jitter is a hash, so it does not depend on which node fires the slot.
Job job_for(const Schedule& schedule, Instant slot) {
  const std::uint64_t choices = (schedule.jitter / 1ms) + 1;
  const milliseconds jitter{static_cast<std::int64_t>(hash64(schedule.name, microseconds_of(slot)) % choices)};
  return {.type = schedule.job,
          .payload = schedule.payload,
          .run_at = slot + jitter,
          .headers = {{"pawl-schedule", schedule.name}, {"pawl-slot", timestamp_text(slot)}}};
}

}  // namespace

Result<std::unique_ptr<Calendar>> calendar_of(const Schedule& schedule) {
  return schedule.cron.empty() ? parse_cycle(schedule.cycle, schedule.zone) : parse_cron(schedule.cron, schedule.zone);
}

Result<std::vector<Instant>> coming_slots(Tx& tx, const Schedule& schedule, std::size_t most) {
  const std::unique_ptr<Calendar> calendar = PAWL_TRY(calendar_of(schedule));
  std::optional<Mark> mark = PAWL_TRY(read_mark(tx, schedule));
  if (!mark || mark->definition != definition_of(schedule)) mark = fresh_mark(schedule, tx.now());
  std::vector<Instant> slots;
  for (std::optional<Instant> slot = std::max(tx.now(), mark->reached);
       slots.size() < most && (slot = calendar->next(*slot, mark->origin));) {
    slots.push_back(*slot);
  }
  return slots;
}

Scheduler::Scheduler(std::span<const Schedule> schedules, const World& world) : world_{world} {
  for (const Schedule& schedule : schedules) {
    Result<std::unique_ptr<Calendar>> calendar = calendar_of(schedule);
    PAWL_CHECK(calendar.has_value());
    entries_.push_back({.schedule = &schedule, .calendar = *std::move(calendar)});
  }
}

Instant Scheduler::next_slot() const {
  return entries_.empty() ? never : std::ranges::min_element(entries_, {}, &Entry::next)->next;
}

Result<bool> Scheduler::fire(Connection& connection, Instant now) {
  std::vector<Firing> firings;
  if (now >= next_slot()) {
    PAWL_TRY(transact(connection, Access::write, [&](Tx& tx) -> Result<> {
      PAWL_TRY(tx.lock("schedules"));
      for (Entry& entry : entries_) {
        if (entry.next <= tx.now()) firings.push_back(PAWL_TRY(fire(tx, entry)));
      }
      return {};
    }));
  }
  looked_at_ = now;
  for (const Firing& firing : firings) {
    firing.entry->next = firing.next;
    if (!firing.first_skipped) continue;
    world_.warn({.message = fmt::format("the schedule \"{}\" missed slots from {} on, and fires the latest {}",
                                        firing.entry->schedule->name, timestamp_text(*firing.first_skipped),
                                        firing.slots.size())});
  }
  return std::ranges::any_of(firings, [](const Firing& firing) { return !firing.slots.empty(); });
}

Result<Scheduler::Firing> Scheduler::fire(Tx& tx, Entry& entry) const {
  const Schedule& schedule = *entry.schedule;
  std::optional<Mark> mark = PAWL_TRY(read_mark(tx, schedule));
  // Only at a start, or the old and the new nodes of a rollout would keep starting it afresh, and neither would fire.
  if (!mark || (!looked_at_ && mark->definition != definition_of(schedule))) {
    mark = fresh_mark(schedule, tx.now());
    PAWL_TRY(save_mark(tx, schedule, *mark));
  }
  const std::optional<Instant> first = entry.calendar->next(mark->reached, mark->origin);
  // A node that starts beside another must not take the slots of the last moment for missed ones.
  const bool watched =
      (looked_at_ && tx.now() - *looked_at_ <= shortest_downtime) || first.value_or(never) >= tx.now() - still_on_time;
  Firing firing{.entry = &entry,
                .slots = latest_slots(*entry.calendar, mark->reached, tx.now(), mark->origin,
                                      watched ? slots_max : std::max(1, schedule.catch_up))};
  if (!firing.slots.empty()) {
    mark->reached = firing.slots.back();
    PAWL_TRY(save_mark(tx, schedule, *mark));
    if (!watched && schedule.catch_up == 0 && tx.now() - mark->reached > still_on_time) firing.slots.clear();
    if (firing.slots.empty() || firing.slots.front() != first) firing.first_skipped = first;
  }
  for (const Instant slot : firing.slots) {
    const Enqueuing insert = enqueuing(job_for(schedule, slot));
    PAWL_TRY(tx.execute(insert.sql, insert.parameters));
  }
  firing.next = entry.calendar->next(mark->reached, mark->origin).value_or(never);
  return firing;
}

}  // namespace pawl::detail
