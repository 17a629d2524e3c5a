#include "runner/writing.hpp"

#include <algorithm>

#include "state/dead_letters.hpp"
#include "state/pipelines.hpp"
#include "state/tickets.hpp"

namespace pawl::detail {
namespace {

// `max_rejected` should judge a fair sample, however slow the halving.
constexpr std::size_t rows_before_rest = 256;

void count(Counts& counts, Outcome outcome) {
  ++counts.read;
  ++(outcome == Outcome::done        ? counts.done
     : outcome == Outcome::duplicate ? counts.duplicate
     : outcome == Outcome::ignored   ? counts.ignored
                                     : counts.dead);
}

void add_all(Exceptions& exceptions, Rows rows, const Error& error) {
  for (const Row row : rows) exceptions.emplace_back(row, error);
}

}  // namespace

Writing::Writing(const Plan& plan, const World& world, Inbox& inbox)
    : policy_{plan.policy},
      sink_{*plan.sink},
      sequel_{plan.sequel.get()},
      world_{world},
      inbox_{inbox},
      history_{world.pipeline, policy_.overwrite_key},
      backoff_{world.seed + 3} {}

bool Writing::stops_at(const Batch& batch, Row row) const {
  return policy_.on_failure == OnFailure::stop && batch.may_stop_at(row);
}

// A failure that names no row is halved until it stands alone, which is how the cases below that depend on the rows
// before them get the verdict that they would get one by one.
RowResult<Exceptions> Writing::attempt(Tx& tx, const Batch& batch, Rows rows) {
  Exceptions exceptions;
  if (!inbox_.enabled() || rows.empty()) {
    add_all(exceptions, PAWL_TRY(sink_.write(tx, batch, rows)), {.outcome = Outcome::ignored});
    if (batch.of_processes) PAWL_TRY(sequel_->follow(tx, batch, rows));
    return exceptions;
  }
  const Repeats repeats = PAWL_TRY(inbox_.look_up(tx, batch, rows, Inbox::Scope::store_and_rows));
  if (!repeats.conflicts.empty() && stops_at(batch, repeats.conflicts.front()))
    return Failure{conflict_error(inbox_.id())};
  const RowList fresh = without(without(rows, repeats.duplicates), repeats.conflicts);
  if (std::ranges::any_of(fresh, [&](Row row) { return batch.verdicts[row].twin; }))
    return retry("it is yet to be processed");

  const RowList stale = fresh.empty() ? RowList{} : PAWL_TRY(sink_.write(tx, batch, fresh));
  if (without(stale, repeats.leaders).size() < stale.size()) return reject("a stale record was repeated");
  PAWL_TRY(inbox_.remember(tx, batch, without(fresh, stale)));
  add_all(exceptions, stale, {.outcome = Outcome::ignored});
  add_all(exceptions, repeats.duplicates, {.outcome = Outcome::duplicate});
  add_all(exceptions, repeats.conflicts, conflict_error(inbox_.id()));
  return exceptions;
}

RowResult<Written> Writing::apply(Tx& tx, Batch& batch, Rows rows, Instant deadline) {
  if (policy_.retry.topics) {
    for (const Row row : PAWL_TRY(find_copies(tx, world_.pipeline, batch, rows))) batch.finish(row, Outcome::duplicate);
  }
  applied_.clear();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    Outcome& outcome = batch.verdicts[rows[i]].outcome;
    // However a handler says that it is through, the token must go on.
    if (batch.resumes_process(rows[i]) && (outcome == Outcome::ignored || outcome == Outcome::duplicate))
      outcome = Outcome::done;
    if (outcome == Outcome::done) applied_.push_back(rows[i]);
    if (is_dead(outcome) && stops_at(batch, rows[i])) rows = rows.first(i);
  }
  if (batch.claimed && history_.enabled()) {
    for (const Row row : PAWL_TRY(history_.superseded(tx, batch, applied_))) batch.verdicts[row].overtaken = true;
  }
  const bool stops = policy_.on_failure == OnFailure::stop && (!batch.claimed || policy_.calls);
  Halved halved = PAWL_TRY(halve(
      tx, policy_.writes || batch.of_processes ? applied_ : Rows{},
      {.attempt = [&](Rows some) { return attempt(tx, batch, some); },
       .halts =
           [stops](const Error& error) { return error.outcome == Outcome::retry || (stops && is_dead(error.outcome)); },
       .tired = [&](std::size_t so_far) { return so_far >= rows_before_rest && world_.clock.now() > deadline; }}));

  Written written{.rows = {rows.begin(), halved.cut ? std::ranges::find(rows, *halved.cut) : rows.end()}};
  if (halved.cut && halved.halt) written.halt.emplace(*halved.cut, *std::move(halved.halt));
  applied_.clear();
  auto exception = halved.exceptions.begin();
  for (const Row row : written.rows) {
    const bool excepted = exception != halved.exceptions.end() && exception->first == row;
    const Outcome outcome = excepted ? exception->second.outcome : batch.verdicts[row].outcome;
    const Error* failed_now = excepted ? &(exception++)->second : nullptr;
    if (outcome == Outcome::done) applied_.push_back(row);
    if (is_dead(outcome) || outcome == Outcome::snooze) {
      const Setback& setback = written.setbacks.emplace_back(setback_of(batch, row, failed_now));
      if (setback.wait) {
        written.counts.retried +=
            batch.verdicts[row].forwarded ? 1 : setback.failures - (batch.claimed ? batch.claims[row].failures : 0);
        continue;
      }
      written.dead.emplace(row, setback.error);
    }
    if (outcome == Outcome::done && batch.fans_out(row)) {
      written.fanned_out.push_back(row);
      continue;
    }
    if (batch.part_number(row) <= 1 || is_dead(outcome)) count(written.counts, outcome);
    if (!batch.is_replay(row)) count(written.judged, outcome);
  }
  return written;
}

Setback Writing::setback_of(const Batch& batch, Row row, const Error* failed_now) {
  const Verdict& verdict = batch.verdicts[row];
  const auto found = batch.faults.find(row);
  const Fault fault = found != batch.faults.end() ? found->second : Fault{};
  const Instant now = world_.clock.now();
  Setback setback{.row = row,
                  .error = failed_now != nullptr ? *failed_now : fault.error,
                  .failures = verdict.failures + (failed_now != nullptr ? 1 : 0),
                  .failing_for = now - fault.first_at.value_or(now)};
  if (verdict.outcome == Outcome::snooze) {
    setback.wait = std::max(fault.due, now) - now;
  } else if (failed_now != nullptr && (policy_.retries_errors || batch.resumes_process(row))) {
    const Retry& retry = batch.retry_of(row, policy_.retry);
    setback.error.outcome = Outcome::retry;
    if (setback.failures < retry.attempts) setback.wait = backoff_.after(setback.failures, retry);
  }
  setback.group = policy_.group;
  const std::string_view topic = topic_in(batch.shard_of(row).home());
  if (policy_.forward_to && !topic.empty() && (setback.wait ? verdict.forwarded : !batch.is_replay(row)))
    setback.forward_to = policy_.forward_to(topic, setback.wait ? std::optional{setback.failures} : std::nullopt);
  return setback;
}

Result<> Writing::settle(Tx& tx, const Batch& batch, const Written& written) {
  PAWL_TRY(store_setbacks(tx, world_.pipeline, batch, written.setbacks, written.fanned_out));
  if (policy_.retry.topics) PAWL_TRY(spend_tickets(tx, world_.pipeline, batch, written.rows));
  return history_.enabled() ? history_.note(tx, batch, applied_) : Result<>{};
}

Result<> Writing::retract(Tx& tx, const Retraction& retraction) {
  const PipelineRow row = PAWL_TRY(read_pipeline(tx, world_.pipeline)).value_or(PipelineRow{});
  if (Result<> removed = sink_.retract(tx, retraction, row.totals.done); !removed) {
    if (removed.error().outcome != Outcome::reject) return removed;
    return fatal("the file's old rows cannot be removed: " + removed.error().message);
  }
  for (const Shard& shard : retraction.shards) {
    PAWL_TRY(inbox_.forget_file(tx, shard.partition));
    PAWL_TRY(forget_dead_letters(tx, world_.pipeline, shard.name));
  }
  return {};
}

Result<> Writing::check(Tx& tx) {
  const Batch none;
  return probe(tx, [&](Rows rows) { return attempt(tx, none, rows); });
}

}  // namespace pawl::detail
