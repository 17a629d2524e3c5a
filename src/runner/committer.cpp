#include "runner/committer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

bool all_or_nothing(const Batch& batch) { return batch.continues || !batch.retraction.shards.empty(); }

std::unexpected<Obstacle> stopped_at(const Batch& batch, Row row, const Error& cause, const std::string& pipeline) {
  return std::unexpected{Obstacle{
      fatal(
          fmt::format("{}. `on_failure` is stop: mend the cause, or set the record aside with `pawl pipeline skip {}`",
                      cause.message, pipeline))
          .error(),
      batch, row}};
}

}  // namespace

Committer::Committer(const Plan& plan, const World& world, Connection& connection, Inbox& inbox)
    : policy_{plan.policy},
      sink_{*plan.sink},
      world_{world},
      connection_{connection},
      writing_{plan, world, inbox},
      pace_{static_cast<std::size_t>(policy_.batch.size), connection.dialect() == Dialect::sqlite ? 50ms : 1s},
      log_{world, policy_.queue.jobs
                      ? "further incidents are not logged for a while; `pawl incident list` shows them all"
                      : "further dead letters are not logged for a while; `pawl dlq list` shows them all"} {}

std::size_t Committer::limit(const Batch* batch) const {
  return tx_ || (batch != nullptr && all_or_nothing(*batch)) ? SIZE_MAX : pace_.limit();
}

Progress<Hold> Committer::commit(Prefix prefix) {
  Batch& batch = *prefix.flight->batch;
  const bool whole = tx_ || all_or_nothing(batch);
  if (prefix.rows.size() > limit(&batch)) prefix.rows.resize(limit(&batch));
  if (!whole) prefix.rows.resize(sink_.fitting(batch, prefix.rows));
  for (const Row row : Rows{prefix.rows}.first(whole || prefix.rows.empty() ? prefix.rows.size() : 1)) {
    if (!is_dead(batch.verdicts[row].outcome) || !writing_.stops_at(batch, row)) continue;
    return stopped_at(batch, row, batch.faults[row].error, world_.pipeline);
  }

  const RowResult<Hold> hold = transact(prefix);
  if (hold == Hold::held) return Hold::held;
  tx_.reset();
  if (hold) return Hold::lost;
  const auto& [error, culprit] = hold.error();
  if (!is_dead(error.outcome)) return std::unexpected{culprit ? Obstacle{error, batch, *culprit} : Obstacle{error}};
  if (whole && culprit && writing_.stops_at(batch, *culprit))
    return stopped_at(batch, *culprit, error, world_.pipeline);

  // The data failed in a way that no savepoint holds: a deferred constraint, or ON CONFLICT ROLLBACK.
  std::erase_if(prefix.rows, [&](Row row) { return batch.verdicts[row].outcome != Outcome::done; });
  if (whole || prefix.rows.empty()) return std::unexpected{Obstacle{fatal(error.message).error()}};
  if (prefix.rows.size() == 1) {
    batch.fail(prefix.rows.front(),
               policy_.retries_errors ? failure(Outcome::retry, error.message, error.detail).error() : error);
  }
  pace_.narrow(prefix.rows.size());
  return Hold::held;
}

RowResult<Hold> Committer::transact(Prefix& prefix) {
  Batch& batch = *prefix.flight->batch;
  Source& source = *prefix.flight->source;
  const bool whole = tx_ || all_or_nothing(batch);
  if (!tx_) {
    tx_.emplace(PAWL_TRY(Tx::begin(connection_)));
    pending_ = {.token = fmt::format("{}/{}", world_.run, ++commits_), .logic = policy_.logic};
    letters_.clear();
    // Jobs have their leases, so that several nodes can commit one type side by side.
    if (!batch.jobs) PAWL_TRY(lock_pipeline_before_next(*tx_, world_.pipeline));
  }
  Tx& tx = *tx_;
  const Instant begun = world_.clock.now();

  RowList ours = prefix.rows;
  if (PAWL_TRY(source.fence(tx, batch, ours)) == Hold::lost) return Hold::lost;
  if (ours.size() < prefix.rows.size()) {
    for (const Row row : without(prefix.rows, ours)) batch.verdicts[row].stage = Stage::closed;
    prefix.rows = ours;
  }
  const Instant fenced = world_.clock.now();
  if (!batch.retraction.shards.empty()) PAWL_TRY(writing_.retract(tx, batch.retraction));
  Written written = PAWL_TRY(writing_.apply(tx, batch, ours, whole ? never : begun + (2 * pace_.aim())));
  if (!sink_.asynchronous() && !ours.empty()) world_.meter->sink.observe(world_.clock.now() - fenced);
  if (whole && written.halt) return blame(written.halt->first, written.halt->second);
  if (written.rows.empty() && batch.size() > 0) {
    tx_.reset();
    close(*prefix.flight, written);
    return Hold::held;
  }
  PAWL_TRY(enforce_max_rejected(tx, batch, written));
  PAWL_TRY(writing_.settle(tx, batch, written));
  PAWL_TRY(source.advance(tx, batch, written.rows));
  note(batch, written);

  if (!batch.continues) {
    PAWL_TRY(note_commit(tx, world_.pipeline, pending_));
    const Result<> committed = tx.commit();
    // If a commit of leased rows went through after all, the next one finds their leases gone.
    const bool leased = batch.claimed && policy_.parks();
    out_of_step_ = !committed && !leased && (whole || committed.error().outcome == Outcome::unavailable);
    PAWL_TRY(committed);
    measure(batch, written, begun, tx.now());
    tx_.reset();
    source.acknowledge(batch, written.rows);
    confirm();
    pace_.committed(written.rows.size(), world_.clock.now() - begun);
  } else {
    out_of_step_ = true;  // Should the transaction fail, this batch is gone.
  }
  (batch.claimed ? parked_window_ : window_).add(written.judged);
  close(*prefix.flight, written);
  return Hold::held;
}

Result<> Committer::enforce_max_rejected(Tx& tx, const Batch& batch, const Written& written) const {
  const RejectionWindow& window = batch.claimed ? parked_window_ : window_;
  if (batch.jobs || !window.exceeded_by(written.judged, policy_.max_rejected)) return {};
  if (batch.claimed) {  // Parking gathers the few bad records of a long, good input, and they then fail in a row.
    Counts ever = PAWL_TRY(read_pipeline(tx, world_.pipeline)).value_or(PipelineRow{}).totals;
    ever += written.counts;
    if (!RejectionWindow{}.exceeded_by(ever, policy_.max_rejected)) return {};
  }
  const Counts recent = window.with(written.judged);
  const auto& [row, error] = *written.dead.begin();
  return fatal(fmt::format(
      "{} of the last {} failed, which is more than `max_rejected` ({}), so the last {} not committed. "
      "The first: {}: {}",
      grouped(recent.dead), counted(recent.read, "record"), policy_.max_rejected,
      written.counts.read == 1 ? "one was" : grouped(written.counts.read) + " were", batch.origin(row), error.message));
}

void Committer::note(const Batch& batch, const Written& written) {
  pending_.counts += written.counts;
  if (!written.rows.empty()) pending_.next_seq = batch.entries[written.rows.back()].seq + 1;
  pending_.skip_spent |= std::ranges::any_of(written.rows, [&](Row row) { return batch.verdicts[row].skipped; });
  for (const auto& [row, error] : written.dead) {
    if (std::ssize(letters_) == SparingLog::lines_max) break;
    letters_.push_back(
        {.message = batch.jobs ? "incident" : "dead letter", .position = batch.origin(row), .reason = error.message});
  }
}

void Committer::measure(const Batch& batch, const Written& written, Instant begun, Instant store_now) const {
  if (written.rows.empty()) return;
  Meter& meter = *world_.meter;
  const Instant now = world_.clock.now();
  meter.processing.observe(now - batch.read_at);
  meter.commit.observe(now - begun);
  meter.last_commit_took = now - begun;
  if (const Cell time = batch.entries[written.rows.back()].time; !time.is_null() && !batch.claimed)
    meter.freshness = std::max(store_now + (now - begun) - instant_of(time.integer()), Duration{});
  if (policy_.calls) return;  // Their failures are counted as they come.
  if (written.counts.read > written.counts.dead) return meter.failed_attempts.clear();
  meter.failed_attempts.add(written.counts.retried + written.counts.dead);
}

void Committer::close(Flight& flight, Written& written) {
  Batch& batch = *flight.batch;
  flight.committed = true;
  for (const Row row : written.rows) batch.verdicts[row].stage = Stage::closed;
  std::erase_if(batch.results, [&](const auto& result) { return batch.verdicts[result.first].stage == Stage::closed; });
  parked_ |= written.setbacks.size() > written.dead.size() || !written.fanned_out.empty();
  forwarded_ |= std::ranges::any_of(written.setbacks, [](const Setback& one) { return !one.forward_to.empty(); });
  if (!written.halt) return;
  auto& [row, error] = *written.halt;
  batch.verdicts[row].processed = !batch.verdicts[row].twin;
  batch.fail(row, std::move(error));
}

void Committer::confirm() {
  counts_ += std::exchange(pending_, {}).counts;

  for (const Event& letter : std::exchange(letters_, {})) log_.warn(letter);
}

void Committer::abandon() { tx_.reset(); }

void Committer::resume(const PipelineRow& row) {
  if (std::exchange(out_of_step_, false) && row.last_commit == pending_.token) confirm();
}

}  // namespace pawl::detail
