#include "runner/runner.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "state/audit.hpp"
#include "state/migrations.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration heed_interval = 250ms;
constexpr Duration housekeeping_interval = 1min;
constexpr Duration turn_wait = 2ms;
constexpr std::size_t replays_at_once = 500;

Obstacle because(std::string message) { return fatal(std::move(message)).error(); }

}  // namespace

Runner::Runner(Plan plan, World world, Connection& connection, RunMode mode)
    : plan_{std::move(plan)},
      world_{std::move(world)},
      connection_{connection},
      mode_{mode},
      standing_{world_},
      intake_{plan_, mode.drain, mode.waker},
      replays_{world_.pipeline, connection},
      admission_{plan_, world_.pipeline},
      flights_{plan_, world_, [this](BatchPtr batch) { intake_.recycle(std::move(batch)); }},
      committer_{plan_, world_, connection},
      backoff_{world_.seed + 2} {}

Runner::~Runner() { start_over(Phase::set_up); }

Instant Runner::step(Instant now) {
  const State state = standing_.state();
  if (state == State::stopped) return never;
  if (state == State::failed) return mode_.drain || stop_requested_ ? never : await_repair(now);
  if (state == State::created) standing_.become(State::starting);
  const bool rereadable = plan_.source->traits().rereadable;
  if (stop_requested_ && !stop_by_) {
    stop_by_ = after(now, plan_.policy.shutdown_timeout);
    standing_.become(State::stopping);
    intake_.close();
    if (rereadable) plan_.sink->wind_down();
  }
  if (stop_by_) {
    const bool stuck = phase_ != Phase::work || standing_.in_outage() || committer_.open_transaction() != nullptr;
    if (rereadable ? stuck || now >= *stop_by_ : !generation_) return end(State::stopped);
    if (now >= *stop_by_)
      return end(State::failed, because("some input was read but not committed within `shutdown_timeout`"));
  }
  if (now < not_before_) return std::min(not_before_, stop_by_.value_or(never));

  const Progress<Instant> wake = phase_ == Phase::work     ? work(now)
                                 : phase_ == Phase::resume ? resume(now)
                                                           : prepare(now);
  return wake ? *wake : recover_from(wake.error(), now);
}

Result<> Runner::set_up(Tx& tx) {
  PAWL_TRY(tx.lock("setup"));  // On PostgreSQL, two of CREATE TABLE IF NOT EXISTS at once can collide.
  PAWL_TRY(register_pipeline(tx, world_.pipeline));
  const Result<> done = plan_.sink->setup(tx);
  return done || done.error().outcome == Outcome::unavailable ? done : fatal(done.error().text());
}

Result<> Runner::check(Tx& tx) {
  PAWL_TRY(admission_.check(tx));
  return committer_.writing().check(tx);
}

void Runner::pass_turn() {
  if (mode_.order != nullptr && !std::exchange(turn_passed_, true)) ++mode_.order->done;
}

Progress<Instant> Runner::prepare(Instant now) {
  standing_.suspect(now);
  if (phase_ == Phase::set_up) {
    if (mode_.order != nullptr && mode_.order->done < mode_.turn) return now + turn_wait;
    connection_.close();  // Each `setup` gets a fresh session, as at a real start.
    PAWL_TRY(migrate(connection_));
    PAWL_TRY(transact(connection_, Access::write, [this](Tx& tx) { return set_up(tx); }));
    pass_turn();
    generation_.reset();
    phase_ = Phase::check;
    return now;
  }
  const bool all_set_up = mode_.order == nullptr || mode_.order->done >= mode_.order->pipelines;
  const Result<> checked = transact(connection_, Access::write, [this](Tx& tx) -> Result<> {
    PAWL_TRY(lock_pipeline(tx, world_.pipeline));
    return check(tx);
  });
  if (!checked && !all_set_up && checked.error().outcome == Outcome::fatal) return now + (10 * turn_wait);
  PAWL_TRY(checked);
  phase_ = Phase::resume;
  return now;
}

Progress<Instant> Runner::resume(Instant now) {
  const std::optional<PipelineRow> row =
      PAWL_TRY(transact(connection_, Access::write, [this](Tx& tx) -> Result<std::optional<PipelineRow>> {
        PAWL_TRY(lock_pipeline(tx, world_.pipeline));
        PAWL_TRY(plan_.source->rewind(tx, take_over_));
        PAWL_TRY(replays_.rewind(tx, take_over_));
        return read_pipeline(tx, world_.pipeline);
      }));
  if (!row) return end(State::stopped, because("the pipeline was dropped"));
  committer_.resume(*row);
  admission_.resume(*row);
  standing_.update(committer_.counts(), plan_.source->status());
  if (generation_.value_or(row->generation) != row->generation) {
    phase_ = Phase::set_up;
    return now;
  }
  if (!generation_ && !row->logic.empty() && row->logic != plan_.policy.logic) {
    world_.warn(
        {.message = "its fields or SQL have changed since its checkpoint; rows from before stay as they were made"});
  }
  generation_ = row->generation;
  take_over_ = false;
  phase_ = Phase::work;
  next_heed_ = now;
  if (!stop_by_) standing_.become(State::running);
  return now;
}

Result<> Runner::heed_operators(Instant now) {
  Tx tx = PAWL_TRY(Tx::begin(connection_, Access::read));
  const std::optional<PipelineRow> row = PAWL_TRY(read_pipeline(tx, world_.pipeline));
  replay_due_ = PAWL_TRY(replay_is_due(tx, world_.pipeline));
  next_heed_ = now + heed_interval;
  if (!row || row->generation != generation_) {
    start_over(Phase::resume);
  } else if (std::exchange(paused_, row->paused) != row->paused) {
    world_.info({.message = paused_ ? "paused" : "resumed"});
  }
  return {};
}

Result<> Runner::keep_house(Instant now) {
  const Keep& keep = plan_.policy.keep;
  const bool finished = PAWL_TRY(transact(connection_, Access::write, [&](Tx& tx) -> Result<bool> {
    PAWL_TRY(lock_pipeline(tx, world_.pipeline));
    PAWL_TRY(committer_.writing().tidy(tx));
    if (keep.audit != forever) PAWL_TRY(expire_audit(tx, tx.now() - keep.audit));
    return keep.inbox == forever ? true : expire_inbox(tx, world_.pipeline, tx.now() - keep.inbox);
  }));
  if (finished) next_housekeeping_ = now + housekeeping_interval;
  return {};
}

// A heartbeat only informs, so its failure is no reason to wait.
void Runner::beat(Instant now) {
  Heartbeat heartbeat = standing_.heartbeat();
  if (now < next_beat_ && heartbeat == last_beat_) return;
  next_beat_ = now + heartbeat_interval;
  last_beat_ = std::move(heartbeat);
  static_cast<void>(
      transact(connection_, Access::write, [this](Tx& tx) { return note_heartbeat(tx, world_.pipeline, last_beat_); }));
}

Progress<Instant> Runner::work(Instant now) {
  if (committer_.open_transaction() == nullptr) {
    if (nudged_.exchange(false) || now >= next_heed_) PAWL_TRY(heed_operators(now));
    if (phase_ != Phase::work) return now;
    beat(now);
    if (paused_) {
      standing_.recover(now);
      if (stop_by_) return end(State::stopped);
      return mode_.drain ? end(State::stopped, because("it is paused; see `pawl pipeline resume`")) : next_heed_;
    }
    if (now >= next_housekeeping_ && !stop_by_) {
      PAWL_TRY(keep_house(now));
      return now;
    }
  }
  for (const std::string& shard : plan_.source->take_revoked()) {
    if (unscreened_) unscreened_->close_shard(shard);
    flights_.revoke(shard);
  }

  std::optional<Prefix> prefix = flights_.prefix(SIZE_MAX);
  const Flow flow = !prefix || plan_.sink->asynchronous() ? PAWL_TRY(take_in()) : Flow::batch;
  if (!prefix) {
    const Progress<Instant> sink_wake = flights_.progress(now);
    prefix = flights_.prefix(SIZE_MAX);
    // In an outage, what was finished before it still commits. The record is tried again afterwards.
    if (!sink_wake && (!prefix || sink_wake.error().error.outcome == Outcome::fatal)) return sink_wake;
    if (!prefix) return rest(now, flow, *sink_wake);
  }

  if (PAWL_TRY(committer_.commit(*std::move(prefix))) == Hold::lost) {
    if (fences_lost_ == 0)
      world_.info({.message = "another process or an operator moved the checkpoint; resuming from the store"});
    start_over(Phase::resume);
    return not_before_ = now + backoff_.after(++fences_lost_, 20ms, 2s);
  }
  fences_lost_ = 0;
  flights_.retire();
  standing_.recover(now);
  standing_.wait_for(flights_.waiting_record());
  standing_.update(committer_.counts(), plan_.source->status());
  return now;
}

Result<Flow> Runner::next_batch() {
  if (replay_due_ && !stop_by_ && committer_.open_transaction() == nullptr) {
    if (!flights_.empty()) return Flow::idle;
    auto batch = std::make_unique<Batch>();
    const Batching& batching = plan_.policy.batch;
    const Budget budget{.records = std::min<std::size_t>(replays_at_once, batching.size), .bytes = batching.bytes};
    const Result<Flow> claimed = replays_.poll(*batch, budget);
    if (!claimed) start_over(Phase::resume);  // The claim may have committed all the same.
    replay_due_ = PAWL_TRY(claimed) == Flow::batch;
    plan_.spare_decoder->decode(*batch);
    if (replay_due_) unscreened_ = std::move(batch);
    return Flow::batch;
  }
  if (!source_failure_) {
    Result<Taken> taken = intake_.take();
    if (taken) {
      unscreened_ = std::move(taken->batch);
      return taken->flow;
    }
    source_failure_ = std::move(taken).error();
  }
  if (!flights_.empty()) return Flow::idle;
  return Failure{*std::exchange(source_failure_, std::nullopt)};
}

Result<Flow> Runner::take_in() {
  if (!unscreened_) {
    const Flow flow = PAWL_TRY(next_batch());
    if (!unscreened_) return flow;
    admission_.number(*unscreened_);
  }
  if (admission_.needs_store()) {
    const auto screen = [this](Tx& tx) { return admission_.screen(tx, *unscreened_); };
    Tx* open = committer_.open_transaction();
    PAWL_TRY(open != nullptr ? screen(*open) : transact(connection_, Access::read, screen));
  }
  Source& source = unscreened_->replay ? replays_ : *plan_.source;
  flights_.add(std::move(unscreened_), source);
  return Flow::batch;
}

// There is nothing to commit just now.
Progress<Instant> Runner::rest(Instant now, Flow flow, Instant sink_wake) {
  if (flow == Flow::batch) return now;
  const std::optional<Obstacle> waiting = flights_.waiting_record();
  if (!standing_.in_outage()) standing_.wait_for(waiting);
  standing_.update(committer_.counts(), plan_.source->status());
  if (flights_.empty() && (flow != Flow::idle || intake_.healthy())) standing_.recover(now);

  if (sink_wake == never) {
    if (flights_.empty() && flow != Flow::idle) return end(State::stopped);
    if (stop_by_ && plan_.source->traits().rereadable && !flights_.empty()) return end(State::stopped);
    if (waiting && mode_.drain && flights_.next_retry() > after(now, *mode_.drain)) return end(State::stopped, waiting);
  }
  const Instant heed = committer_.open_transaction() == nullptr ? next_heed_ : now + heed_interval;
  return std::min({sink_wake, flights_.next_retry(), heed, after(now, intake_.patience()), stop_by_.value_or(never)});
}

Instant Runner::recover_from(const Obstacle& obstacle, Instant now) {
  if (obstacle.error.outcome != Outcome::unavailable) return end(State::failed, obstacle);
  if (committer_.out_of_step() && phase_ == Phase::work) {
    start_over(Phase::resume);
    take_over_ = true;  // The commit may still be on its way to the store, and must not land after we have looked.
  }
  const Duration pause = standing_.suffer(obstacle, now);
  const Duration length = standing_.outage_length(world_.clock.now());
  if (mode_.drain && length >= *mode_.drain) {
    Obstacle last = obstacle;
    last.error.message = fmt::format("gave up after waiting {}: {}", duration_text(length), obstacle.error.message);
    return end(State::failed, last);
  }
  return not_before_ = world_.clock.now() + (mode_.drain ? std::min(pause, *mode_.drain - length) : pause);
}

void Runner::start_over(Phase phase) {
  committer_.abandon();
  intake_.halt();
  flights_.abandon();
  if (unscreened_) intake_.recycle(std::move(unscreened_));
  source_failure_.reset();
  phase_ = phase;
}

Instant Runner::end(State state, const std::optional<Obstacle>& why) {
  const bool store_down = why ? why->error.outcome == Outcome::unavailable && why->error.message.contains("the store")
                              : standing_.in_outage();
  start_over(Phase::set_up);
  pass_turn();
  standing_.update(committer_.counts(), plan_.source->status());
  Standing::Ending ending{.state = state, .why = why};
  if (state == State::stopped) ending.never_seen = admission_.never_seen();
  // The store hears first, so that whoever sees the run end finds it there.
  if (!store_down) {
    static_cast<void>(transact(connection_, Access::write, [&](Tx& tx) -> Result<> {
      if (PAWL_TRY(store_version(tx)) == 0) return {};
      if (state == State::failed) PAWL_TRY(register_pipeline(tx, world_.pipeline));  // Its setup may be what failed.
      return note_heartbeat(tx, world_.pipeline, standing_.heartbeat_for(ending));
    }));
  }
  standing_.end(std::move(ending));
  return state == State::failed && !mode_.drain ? world_.clock.now() + heed_interval : never;
}

// A failed pipeline starts again when an operator has acted on it.
Instant Runner::await_repair(Instant now) {
  const auto row = transact(connection_, Access::read, [this](Tx& tx) { return read_pipeline(tx, world_.pipeline); });
  if (!row || !row->has_value()) return now + (4 * heed_interval);
  const std::int64_t generation = row->value_or(PipelineRow{}).generation;
  if (std::exchange(generation_, generation).value_or(generation) == generation) return now + heed_interval;
  standing_.wait_for(std::nullopt);
  standing_.become(State::starting);
  take_over_ = true;
  return now;
}

}  // namespace pawl::detail
