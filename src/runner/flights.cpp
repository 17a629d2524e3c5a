#include "runner/flights.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "state/id_list.hpp"

namespace pawl::detail {

Flights::Flights(const Plan& plan, const World& world, std::function<void(BatchPtr)> recycle)
    : policy_{plan.policy}, sink_{*plan.sink}, world_{world}, recycle_{std::move(recycle)}, backoff_{world.seed} {}

void Flights::add(BatchPtr batch, Source& source) {
  Flight& flight = flights_.emplace_back(Flight{.batch = std::move(batch), .source = &source});
  RowList fresh = flight.batch->rows_in(Stage::fresh);
  if (sink_.asynchronous() && !policy_.relation.id.empty()) fresh = hold_back_twins(flight, fresh);
  start(*flight.batch, fresh);
}

// The inbox cannot know an id that is still in flight, yet the sink should not be called for it again.
RowList Flights::hold_back_twins(Flight& flight, Rows rows) {
  Batch& batch = *flight.batch;
  for (const auto& [id, row] : hash_rows(batch, rows, policy_.relation.id)) {
    if (batch.entries[row].deleted) continue;
    if (ids_.insert(id).second) {
      flight.ids.push_back(id);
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
    if (sink_.asynchronous() && !batch.verdicts[row].processed) {
      batch.verdicts[row].stage = Stage::started;
      started.push_back(row);
    } else {
      batch.finish(row, Outcome::done);
    }
  }
  if (!started.empty()) sink_.start(batch, started);
}

Progress<Instant> Flights::progress(Instant now) {
  while (next_retry() <= now) {
    const Waiting due = waiting_.extract(waiting_.begin()).mapped();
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
  if (std::exchange(verdict.twin, false)) {  // The record with its id was not applied after all.
    waiting_.emplace(now, Waiting{.batch = &batch, .row = row});
    return;
  }
  Fault& fault = batch.faults[row];
  if (fault.error.outcome != Outcome::retry) {
    if (!worst || fault.error.outcome == Outcome::fatal) worst.emplace(fault.error, batch, row);
    waiting_.emplace(now, Waiting{.batch = &batch, .row = row});  // The runner pauses as a whole.
    return;
  }
  if (!fault.first_at) fault.first_at = now;
  if (++verdict.failures >= policy_.retry.attempts) {
    batch.finish(row, Outcome::retry);
    sink_.give_up(batch, row);
    return;
  }
  const Duration delay = backoff_.after(verdict.failures, policy_.retry.delay, policy_.retry.max_delay);
  waiting_.emplace(now + delay, Waiting{.batch = &batch, .row = row});
  world_.warn({.message = fmt::format("attempt {} of {} failed, next in {}", verdict.failures, policy_.retry.attempts,
                                      duration_text(delay)),
               .position = batch.origin(row),
               .reason = fault.error.message});
}

std::optional<Obstacle> Flights::waiting_record() const {
  if (waiting_.empty()) return std::nullopt;
  const auto& [batch, row] = waiting_.begin()->second;
  return Obstacle{batch->faults[row].error, *batch, row};
}

std::optional<Prefix> Flights::prefix(std::size_t limit) {
  std::set<std::string_view> blocked;
  for (Flight& flight : flights_) {
    const Batch& batch = *flight.batch;
    const bool one_sequence = flight.source->traits().one_sequence;
    if (one_sequence && !blocked.empty()) break;
    Prefix prefix{.flight = &flight};
    for (Row row = flight.first_open; row < batch.size() && prefix.rows.size() < limit; ++row) {
      const Stage stage = batch.verdicts[row].stage;
      if (stage == Stage::closed) continue;
      if (stage != Stage::finished) {
        blocked.insert(batch.shard_of(row).name);
        if (one_sequence) break;
      } else if (blocked.empty() || !blocked.contains(batch.shard_of(row).name)) {
        prefix.rows.push_back(row);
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

void Flights::revoke(const std::string& shard) {
  std::erase_if(waiting_,
                [&](const auto& entry) { return entry.second.batch->shard_of(entry.second.row).name == shard; });
  for (Flight& flight : flights_) {
    Batch& batch = *flight.batch;
    for (Row row = flight.first_open; row < batch.size(); ++row) {
      if (batch.shard_of(row).name != shard) continue;
      const Stage stage = std::exchange(batch.verdicts[row].stage, Stage::closed);
      if (stage == Stage::started || stage == Stage::waiting) sink_.give_up(batch, row);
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
