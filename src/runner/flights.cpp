#include "runner/flights.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "state/inbox.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration default_snooze = 1s;
constexpr Duration longest_wait = std::chrono::years{100};
constexpr Duration twin_wait = 100ms;

bool is_under_way(Stage stage) { return stage == Stage::started || stage == Stage::waiting; }

}  // namespace

Flights::Flights(const Plan& plan, const World& world, std::optional<Duration> drain,
                 std::function<void(BatchPtr)> recycle)
    : policy_{plan.policy},
      sink_{*plan.sink},
      recycle_{std::move(recycle)},
      park_after_{std::min<Duration>(1s, drain.value_or(forever))},
      backoff_{world.seed},
      log_{world, "further failed attempts are not logged for a while"} {}

void Flights::add(BatchPtr batch, Source& source) {
  batch->serial = ++serial_;
  Flight& flight = flights_.emplace_back(Flight{.batch = std::move(batch), .source = &source});
  if (policy_.calls && !flight.batch->jobs) follow_parked(flight);
  RowList fresh = flight.batch->rows_in(Stage::fresh);
  if (sink_.asynchronous() && !policy_.relation.id.empty()) fresh = hold_back_twins(flight, fresh);
  // The sink must not go past those that are dead already.
  if (policy_.calls && policy_.on_failure == OnFailure::stop) {
    for (const auto& [row, fault] : flight.batch->faults) sink_.give_up(*flight.batch, row);
  }
  start(*flight.batch, fresh);
}

// The store does not know yet of all the keys that are parked.
void Flights::follow_parked(Flight& flight) {
  Batch& batch = *flight.batch;
  std::set<std::string_view> parked;
  if (!batch.claimed) {  // Claimed records have the turn of their key, and follow only a fan-out of their own batch.
    for (const Flight& earlier : flights_) parked.insert(earlier.parked_lanes.begin(), earlier.parked_lanes.end());
  }
  for (Row row = 0; row < batch.size(); ++row) {
    if (batch.fans_out(row)) {
      for (const Part& part : batch.parts_of(row)) {
        if (part.key.is_null()) continue;
        parked.insert(part.key.text());
        flight.parked_lanes.insert(part.key.text());
      }
      continue;
    }
    const Cell lane = batch.lane(row);
    if (lane.is_null()) continue;
    if (batch.verdicts[row].stage == Stage::fresh && parked.contains(lane.text())) batch.finish(row, Outcome::snooze);
    if (batch.verdicts[row].outcome == Outcome::snooze) flight.parked_lanes.insert(lane.text());
  }
}

// The inbox cannot know an id that is still in flight, yet the sink should not be called for it again.
RowList Flights::hold_back_twins(Flight& flight, Rows rows) {
  Batch& batch = *flight.batch;
  for (const auto& [id, row] : hash_rows(batch, rows, policy_.relation.id)) {
    if (batch.entries[row].deleted) continue;
    const auto [first, is_new] = ids_.emplace(id, batch.entries[row].content);
    if (is_new) {
      flight.ids.push_back(id);
    } else if (policy_.on_failure == OnFailure::stop && !batch.claimed && first->second != batch.entries[row].content) {
      batch.fail(row, conflict_error(policy_.relation.id));  // Either that, or the first stops the pipeline.
    } else {
      batch.finish(row, Outcome::done);
      batch.verdicts[row].twin = true;
    }
  }
  return batch.rows_in(Stage::fresh);
}

void Flights::start(Batch& batch, Rows rows) {
  RowList started;
  for (const Row row : rows) {
    if (!sink_.asynchronous() || batch.verdicts[row].processed || batch.fans_out(row)) {
      batch.finish(row, Outcome::done);
    } else if (parks_all_) {
      batch.finish(row, Outcome::snooze);
    } else {
      batch.verdicts[row].stage = Stage::started;
      started.push_back(row);
    }
  }
  if (!started.empty()) sink_.start(batch, started);
}

Progress<Instant> Flights::progress(Instant now) {
  while (next_retry() <= now) {
    const Place due = waiting_.extract(waiting_.begin()).mapped();
    start(*due.batch, {&due.row, 1});
  }
  Instant wake = sink_.progress(now);
  std::optional<Obstacle> worst;
  for (Flight& flight : flights_) {
    for (const Row row : std::exchange(flight.batch->undecided, {})) {
      judge(*flight.batch, row, now, worst);
      wake = now;
    }
  }
  if (worst) return std::unexpected{*std::move(worst)};
  return wake;
}

void Flights::judge(Batch& batch, Row row, Instant now, std::optional<Obstacle>& worst) {
  Verdict& verdict = batch.verdicts[row];
  if (verdict.stage != Stage::waiting) return;
  Fault& fault = batch.faults[row];
  if (verdict.twin) {  // The record with its id was not applied after all: it is dead, or parked.
    if (may_park(batch)) {
      fault.due = now + twin_wait;
      mark_parked(batch, row);
    } else {
      wait(batch, row, now);
    }
    verdict.twin = false;
    return;
  }
  const Outcome outcome = fault.error.outcome;
  if (outcome != Outcome::retry && outcome != Outcome::snooze) {
    if (!worst || outcome == Outcome::fatal) worst.emplace(fault.error, batch, row);
    fault.due = now;
    waiting_.emplace(now, Place{.batch = &batch, .row = row});  // The runner pauses as a whole.
    return;
  }
  const Instant failed_at = std::exchange(fault.last_at, std::nullopt).value_or(now);
  if (!fault.first_at) fault.first_at = failed_at;
  const Retry& retry = batch.retry_of(row, policy_.retry);
  if (outcome == Outcome::retry && ++verdict.failures >= retry.attempts) {
    batch.finish(row, Outcome::retry);
    sink_.give_up(batch, row);
    return;
  }
  const Duration usual = outcome == Outcome::retry ? backoff_.after(verdict.failures, retry) : default_snooze;
  const Duration delay = std::clamp(fault.error.after.value_or(usual), Duration{}, longest_wait);
  if (outcome == Outcome::retry) {
    log_.warn({.message = fmt::format("attempt {} of {} failed, next in {}", verdict.failures, retry.attempts,
                                      duration_text(delay)),
               .position = batch.origin(row),
               .reason = fault.error.message});
  }
  if (outcome == Outcome::retry && policy_.retry.topics && !batch.claimed) {
    fault.due = failed_at + delay;
    verdict.forwarded = true;
    batch.finish(row, Outcome::snooze);
    return sink_.give_up(batch, row);  // Its key goes on without it.
  }
  wait(batch, row, failed_at + delay);
}

void Flights::wait(Batch& batch, Row row, Instant due) {
  batch.faults[row].due = due;
  if (batch.claimed && policy_.parks()) return park(batch, row);
  waiting_.emplace(due, Place{.batch = &batch, .row = row});
}

// With `on_failure: stop`, nothing may commit past a record that could yet fail.
bool Flights::may_park(const Batch& batch) const {
  return policy_.parks() && (batch.claimed || policy_.on_failure != OnFailure::stop);
}

bool Flights::park_if_slow(Batch& batch, Row row) {
  if (batch.verdicts[row].stage != Stage::waiting || !may_park(batch)) return false;
  const Fault& fault = batch.faults[row];
  if (!fault.first_at || fault.due - *fault.first_at <= park_after_) return false;
  const auto [first, last] = waiting_.equal_range(fault.due);
  const auto found = std::find_if(first, last, [&](const auto& one) { return one.second == Place{&batch, row}; });
  if (found == last) return false;  // It has yet to be judged.
  waiting_.erase(found);
  park(batch, row);
  return true;
}

void Flights::park(Batch& batch, Row row) {
  mark_parked(batch, row);
  for (const Place& follower : sink_.withdraw(batch, row)) mark_parked(*follower.batch, follower.row);
}

void Flights::mark_parked(Batch& batch, Row row) {
  batch.finish(row, Outcome::snooze);
  if (batch.jobs) return;
  if (const Cell lane = batch.lane(row); !lane.is_null()) {
    std::ranges::find(flights_, &batch, [](const Flight& flight) {
      return flight.batch.get();
    })->parked_lanes.insert(lane.text());
  }
  // It may come back before its batch is through, and is no twin of itself.
  if (policy_.relation.id.empty() || batch.verdicts[row].twin) return;
  for (const HashedRow& hashed : hash_rows(batch, {&row, 1}, policy_.relation.id)) ids_.erase(hashed.id);
}

void Flights::park_the_rest(Instant now, bool all) {
  std::optional<Obstacle> ignored;
  for (Flight& flight : flights_) {
    for (const Row row : std::exchange(flight.batch->undecided, {})) judge(*flight.batch, row, now, ignored);
  }
  waiting_.clear();
  bool needed = all;
  for (Flight& flight : std::views::reverse(flights_)) {
    Batch& batch = *flight.batch;
    if (batch.claimed || !may_park(batch)) continue;
    for (Row row = batch.size(); row-- > flight.first_open;) {
      const Verdict& verdict = batch.verdicts[row];
      // An attempt that was spent is worth keeping too.
      needed |= verdict.failures > 0 && verdict.stage != Stage::closed &&
                (verdict.stage != Stage::finished || !is_dead(verdict.outcome));
      needed |= verdict.stage == Stage::finished && verdict.outcome == Outcome::done && !verdict.twin;
      if (needed && (is_under_way(verdict.stage) || (verdict.twin && verdict.stage == Stage::finished)))
        batch.finish(row, Outcome::snooze);
    }
  }
}

void Flights::park_all() {
  parks_all_ = true;
  revoke([](const Batch& batch, Row /*row*/) { return batch.claimed; });
}

std::optional<Obstacle> Flights::waiting_record() const {
  if (waiting_.empty()) return std::nullopt;
  const auto& [batch, row] = waiting_.begin()->second;
  return Obstacle{batch->faults[row].error, *batch, row};
}

// Leased rows owe each other no order but that of their keys.
RowList Flights::finished_claims(const Flight& flight) {
  const Batch& batch = *flight.batch;
  std::set<std::string_view> blocked;
  RowList rows;
  for (Row row = flight.first_open; row < batch.size(); ++row) {
    const Stage stage = batch.verdicts[row].stage;
    const Cell turn = batch.jobs ? Cell{} : batch.claims[row].turn;
    if (stage == Stage::finished && (turn.is_null() || !blocked.contains(turn.text()))) rows.push_back(row);
    if (is_under_way(stage) && !turn.is_null()) blocked.insert(turn.text());
  }
  return rows;
}

std::optional<Prefix> Flights::prefix() {
  std::set<std::string_view> blocked;
  for (Flight& flight : flights_) {
    Batch& batch = *flight.batch;
    if (batch.claimed && policy_.parks()) {
      if (RowList rows = finished_claims(flight); !rows.empty())
        return Prefix{.flight = &flight, .rows = std::move(rows)};
      continue;
    }
    const bool one_sequence = flight.source->traits().one_sequence;
    if (one_sequence && !blocked.empty()) continue;
    Prefix prefix{.flight = &flight};
    for (Row row = flight.first_open; row < batch.size(); ++row) {
      const Stage stage = batch.verdicts[row].stage;
      if (stage == Stage::closed || (!blocked.empty() && blocked.contains(batch.shard_of(row).name))) continue;
      if (stage == Stage::finished || park_if_slow(batch, row)) {
        prefix.rows.push_back(row);
      } else {
        blocked.insert(batch.shard_of(row).name);
        if (one_sequence) break;
      }
    }
    if (!prefix.rows.empty() || (batch.size() == 0 && !flight.committed && blocked.empty())) return prefix;
  }
  return std::nullopt;
}

void Flights::retire() {
  flights_.remove_if([this](Flight& flight) {
    const Batch& batch = *flight.batch;
    while (flight.first_open < batch.size() && batch.verdicts[flight.first_open].stage == Stage::closed)
      ++flight.first_open;
    if (flight.first_open < batch.size() || (batch.size() == 0 && !flight.committed)) return false;
    for (const Hash128& id : flight.ids) ids_.erase(id);
    recycle_(std::move(flight.batch));
    return true;
  });
}

void Flights::revoke(const std::function<bool(const Batch&, Row)>& lost) {
  std::erase_if(waiting_, [&](const auto& entry) { return lost(*entry.second.batch, entry.second.row); });
  // From the last, so that giving up one record does not start the next of its key.
  for (Flight& flight : std::views::reverse(flights_)) {
    Batch& batch = *flight.batch;
    for (Row row = batch.size(); row-- > flight.first_open;) {
      if (lost(batch, row) && is_under_way(std::exchange(batch.verdicts[row].stage, Stage::closed)))
        sink_.give_up(batch, row);
    }
  }
  retire();
}

void Flights::abandon() {
  sink_.abandon();
  waiting_.clear();
  ids_.clear();
  for (Flight& flight : flights_) recycle_(std::move(flight.batch));
  flights_.clear();
}

}  // namespace pawl::detail
