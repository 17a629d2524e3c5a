#include "runner/runner.hpp"

#include <algorithm>
#include <tuple>

#include "state/audit.hpp"
#include "state/incoming.hpp"
#include "state/migrations.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration housekeeping_interval = 1min;
constexpr Duration turn_wait = 2ms;
constexpr Duration vitals_interval = 1s;  // While they change.

}  // namespace

Runner::Runner(Plan plan, World world, Connection& connection, RunMode mode)
    : plan_{std::move(plan)},
      world_{std::move(world)},
      connection_{connection},
      mode_{mode},
      standing_{world_, plan_.policy.queue.jobs},
      inbox_{world_.pipeline, plan_.policy.relation.id, plan_.policy.dedupe_memory},
      feed_{plan_, world_, connection, inbox_, mode.drain, mode.waker},
      flights_{plan_, world_, mode.drain, [this](BatchPtr batch) { feed_.recycle(std::move(batch)); }},
      committer_{plan_, world_, connection, inbox_},
      backoff_{world_.seed + 2} {
  if (mode_.lull != nullptr) mode_.lull->join(this);
}

Runner::~Runner() { start_over(Phase::set_up); }

Instant Runner::step(Instant now) {
  Meter& meter = *world_.meter;
  if (meter.working_since.load() == never && !standing_.in_outage()) meter.working_since = now;
  const Instant wake = advance(now);
  note_headway(now);
  if (plan_.source) plan_.source->hinder(hindrance());
  return wake;
}

// A handler's calls have their timeouts, so it is only ever wedged inside a step.
void Runner::note_headway(Instant now) {
  Meter& meter = *world_.meter;
  const bool excused = std::exchange(has_moved_, false) || standing_.state() != State::running ||
                       standing_.has_reason() || pause_ != PauseState::none;
  if (excused || flights_.empty() || plan_.policy.calls) meter.working_since = never;
  if (excused || !flights_.empty()) {
    meter.idle_since = never;
  } else if (meter.idle_since.load() == never) {
    meter.idle_since = now;
  }
}

const char* Runner::hindrance() {
  const State state = standing_.state();
  if (state == State::stopped || state == State::failed) return "the pipeline has stopped";
  if (standing_.in_outage()) return "the store, or something else that the pipeline needs, is down";
  return pause_ != PauseState::none ? "the pipeline is paused" : nullptr;
}

Instant Runner::advance(Instant now) {
  const State state = standing_.state();
  if (state == State::stopped) return never;
  if (state == State::failed) return mode_.drain || stop_requested_ ? never : await_repair(now);
  if (state == State::created) standing_.become(State::starting);
  if (const std::optional<Instant> ended = heed_stop(now)) return *ended;
  if (now < not_before_) return std::min(not_before_, stop_by_.value_or(never));

  const Progress<Instant> wake = phase_ == Phase::work     ? work(now)
                                 : phase_ == Phase::resume ? resume(now)
                                                           : prepare(now);
  return wake ? *wake : recover_from(wake.error(), now);
}

Result<> Runner::set_up(Tx& tx) {
  PAWL_TRY(tx.lock("setup"));  // On PostgreSQL, two of CREATE TABLE IF NOT EXISTS at once can collide.
  PAWL_TRY(register_pipeline(tx, world_.pipeline));
  PAWL_TRY(declare_job_types(tx, plan_.policy.queue.declared));
  Result<> done = plan_.sink->setup(tx);
  if (done && plan_.duty) done = plan_.duty->set_up(tx);
  return done || done.error().outcome == Outcome::unavailable ? done : fatal(done.error().text());
}

Result<> Runner::check(Tx& tx) {
  PAWL_TRY(feed_.admission().check(tx));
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
  const Result<> ready = checked ? reach_out() : checked;
  if (!ready && !all_set_up && ready.error().outcome == Outcome::fatal) return now + (10 * turn_wait);
  PAWL_TRY(ready);
  phase_ = Phase::resume;
  return now;
}

// It comes after the setup, so that a broker that is down holds up no other pipeline's.
Result<> Runner::reach_out() {
  if (plan_.create_topics) PAWL_TRY(plan_.create_topics());
  if (plan_.duty) PAWL_TRY(plan_.duty->prepare(connection_));
  PAWL_TRY(plan_.sink->prepare());
  return plan_.source ? plan_.source->prepare() : Result<>{};
}

// Where one process must do all, as when two would break the order of a handler's keys, the one that started last does
// it, and the others stand by for as long as that lives.
Result<bool> Runner::take_ownership(Tx& tx, const PipelineRow& row) {
  const bool exclusive = plan_.policy.sharing == Sharing::standby;
  const std::string owner = exclusive ? world_.run : "";
  if (row.owner == owner) return true;
  if (exclusive && has_owned_ && !row.owner.empty() && is_alive(row, tx.now())) return false;
  take_over_ = true;
  PAWL_TRY(set_owner(tx, world_.pipeline, owner));
  PAWL_TRY(note_heartbeat(tx, world_.pipeline, standing_.heartbeat()));
  return true;
}

Progress<Instant> Runner::resume(Instant now) {
  bool ours = true;
  const std::optional<PipelineRow> row =
      PAWL_TRY(transact(connection_, Access::write, [&](Tx& tx) -> Result<std::optional<PipelineRow>> {
        PAWL_TRY(lock_pipeline(tx, world_.pipeline));
        std::optional<PipelineRow> found = PAWL_TRY(read_pipeline(tx, world_.pipeline));
        if (found) ours = PAWL_TRY(take_ownership(tx, *found));
        if (ours) PAWL_TRY(feed_.rewind(tx, take_over_));
        return found;
      }));
  if (!row) return end(State::stopped, because("the pipeline was dropped"));
  committer_.resume(*row);
  if (!ours) {
    const Obstacle elsewhere = because("another process has taken it over");
    standing_by_since_ = standing_by_since_.value_or(now);
    // A drain leaves its input to the other, unless that is its own pipe.
    if (mode_.drain && (feed_.rereadable() || now - *standing_by_since_ >= *mode_.drain))
      return end(State::stopped, elsewhere);
    if (standing_.report().reason != elsewhere.error.message)
      world_.info({.message = "standing by", .reason = elsewhere.error.message});
    standing_.recover(now);
    standing_.note_service(std::nullopt, now);
    standing_.wait_for(elsewhere);
    return not_before_ = now + 1s;
  }
  has_owned_ = true;
  standing_by_since_.reset();
  feed_.admission().resume(*row);
  standing_.update(committer_.counts(), feed_.status());
  if (generation_.value_or(row->generation) != row->generation) {
    phase_ = Phase::set_up;
    return now;
  }
  if (!generation_ && plan_.source && !row->logic.empty() && row->logic != plan_.policy.logic) {
    world_.warn(
        {.message = "its fields or SQL have changed since its checkpoint; rows from before stay as they were made"});
  }
  generation_ = row->generation;
  take_over_ = false;
  inbox_.fall_behind();
  phase_ = Phase::work;
  next_heed_ = now;
  if (!stop_by_) standing_.become(State::running);
  return now;
}

// Nodes share one heartbeat, which should tell of any that is in trouble, and not of one that has left.
void Runner::heed_peer(const PipelineRow& row, Instant store_now, Instant now) {
  if (!is_alive(row, store_now)) {
    if (row.heartbeat.state != "failed") beaten_at_ = {};
  } else if (!row.heartbeat.reason.empty() && last_beat_.reason.empty()) {
    beaten_at_ = now;
  }
}

Result<> Runner::heed_operators(Instant now) {
  Tx tx = PAWL_TRY(Tx::begin(connection_, Access::read));
  const std::optional<PipelineRow> row = PAWL_TRY(read_pipeline(tx, world_.pipeline));
  if (plan_.duty) PAWL_TRY(plan_.duty->heed(tx));
  next_heed_ = now + heed_interval;
  if (row && plan_.policy.sharing == Sharing::divided && row->heartbeat.run != world_.run)
    heed_peer(*row, tx.now(), now);
  if (!row || row->generation != generation_ ||
      (plan_.policy.sharing == Sharing::standby && row->owner != world_.run)) {
    start_over(Phase::resume);
  } else if ((std::exchange(pause_, row->pause) == PauseState::none) != (row->pause == PauseState::none)) {
    world_.info({.message = pause_ == PauseState::none ? "resumed" : "paused"});
  }
  return {};
}

Result<> Runner::keep_house(Instant now) {
  const Keep& keep = plan_.policy.keep;
  const bool finished = PAWL_TRY(transact(connection_, Access::write, [&](Tx& tx) -> Result<bool> {
    PAWL_TRY(lock_pipeline(tx, world_.pipeline));
    PAWL_TRY(committer_.writing().tidy(tx));
    if (plan_.policy.queue.jobs && keep.jobs != forever &&
        PAWL_TRY(expire_done(tx, world_.pipeline, tx.now() - keep.jobs)))
      return false;
    if (keep.audit != forever) PAWL_TRY(expire_audit(tx, tx.now() - keep.audit));
    return keep.inbox == forever ? true : inbox_.expire(tx, tx.now() - keep.inbox);
  }));
  inbox_.fall_behind();  // A node that has no input of its own would otherwise not follow the others'.
  if (finished) next_housekeeping_ = now + housekeeping_interval;
  return {};
}

// A heartbeat only informs, so its failure is no reason to wait.
void Runner::beat(Instant now) {
  Heartbeat heartbeat = standing_.heartbeat();
  // A handler's records may fail by the thousand, each with a reason of its own.
  const Duration soonest = plan_.policy.parks() && heartbeat.state == last_beat_.state ? heed_interval : Duration{};
  const bool beats = now >= beaten_at_ + (heartbeat == last_beat_ ? heartbeat_interval : soonest);
  if (plan_.policy.queue.only || (!beats && now < vitals_at_ + vitals_interval)) return;
  Vitals vitals = standing_.vitals();
  vitals.priorities = plan_.policy.queue.priorities;
  const auto load = [](const Vitals& of) {
    return std::tie(of.failures, of.queued, of.busy_workers, of.commit_took, of.lone_record);
  };
  if (!beats && load(vitals) == load(last_vitals_) && now < vitals_at_ + heartbeat_interval) return;
  vitals_at_ = now;
  last_vitals_ = std::move(vitals);
  if (beats) beaten_at_ = now;
  if (beats) last_beat_ = std::move(heartbeat);
  static_cast<void>(transact(connection_, Access::write, [&](Tx& tx) -> Result<> {
    if (beats) PAWL_TRY(note_heartbeat(tx, world_.pipeline, last_beat_));
    return note_vitals(tx, world_.pipeline, last_vitals_, world_.clock.now());
  }));
}

// The chores between commits. Returns when to step again, if the step ends here.
Progress<std::optional<Instant>> Runner::tend(Instant now) {
  const bool nudged = nudged_.exchange(false);
  if (nudged) feed_.work().stir();
  // What an operator does to jobs is done to their rows.
  if (plan_.source && (nudged || now >= next_heed_)) PAWL_TRY(heed_operators(now));
  if (phase_ != Phase::work) return now;
  beat(now);
  if (pause_ != PauseState::none || pause_by_) return heed_pause(now);
  if (plan_.chore && now >= plan_.chore->next_step() && PAWL_TRY(plan_.chore->step(connection_, now))) {
    feed_.work().stir();
    if (mode_.lull != nullptr) mode_.lull->stir();
  }
  const bool house_due = now >= next_housekeeping_;
  if (!(house_due || inbox_.needs_upkeep()) || stop_by_ || now >= feed_.work().next_renewal()) return std::nullopt;
  PAWL_TRY(house_due ? keep_house(now) : inbox_.keep_up(connection_));
  has_moved_ = !house_due;
  return now;
}

Progress<Instant> Runner::work(Instant now) {
  Tx* open = committer_.open_transaction();
  if (open == nullptr) {
    if (const std::optional<Instant> wake = PAWL_TRY(tend(now))) return *wake;
  }
  PAWL_TRY(feed_.tend(flights_, now, open != nullptr));

  const std::optional<Outage> outage = plan_.sink->outage();
  if (!flights_.parks_all()) standing_.note_service(outage, now);
  if (outage && mode_.drain && now - outage->since >= *mode_.drain)
    return give_up(Obstacle{*outage}, now - outage->since, now);

  std::optional<Prefix> prefix = flights_.prefix();
  Flow flow = pause_by_ ? Flow::idle : Flow::batch;
  if (!pause_by_ && (!prefix || plan_.sink->asynchronous())) flow = PAWL_TRY(feed_.take(flights_, now, open));
  input_ended_ = flow == Flow::end || flow == Flow::closed;
  if (!flights_.empty() && std::exchange(resting_, false)) mode_.lull->rise(this);
  if (!prefix) {
    const Progress<Instant> sink_wake = flights_.progress(now);
    prefix = flights_.prefix();
    // In an outage, what was finished before it still commits. The record is tried again afterwards.
    if (!sink_wake && (!prefix || sink_wake.error().error.outcome == Outcome::fatal)) return sink_wake;
    if (!prefix) return rest(now, flow, *sink_wake);
  }
  return commit(*std::move(prefix), now);
}

Progress<Instant> Runner::commit(Prefix prefix, Instant now) {
  if (plan_.duty && !stop_by_ && committer_.open_transaction() == nullptr) {
    const Batch& batch = *prefix.flight->batch;
    const std::optional<Instant> wake =
        PAWL_TRY(plan_.duty->admit(connection_, batch, prefix.rows, committer_.limit(&batch), now));
    has_moved_ = wake.has_value();
    if (wake) return std::min(*wake, next_heed_);
  }
  if (PAWL_TRY(committer_.commit(std::move(prefix))) == Hold::lost) {
    if (fences_lost_ == 0)
      world_.info({.message = "another process or an operator moved the checkpoint; resuming from the store"});
    start_over(Phase::resume);
    return not_before_ = now + backoff_.after(++fences_lost_, 20ms, 2s);
  }
  fences_lost_ = 0;
  has_moved_ = true;
  if (committer_.take_parked()) feed_.work().stir();
  if (committer_.take_forwarded()) plan_.chore->stir();
  if (mode_.lull != nullptr) mode_.lull->stir();
  flights_.retire();
  standing_.recover(now);
  standing_.wait_for(flights_.waiting_record());
  standing_.update(committer_.counts(), feed_.status());
  return now;
}

// There is nothing to commit just now.
Progress<Instant> Runner::rest(Instant now, Flow flow, Instant sink_wake) {
  if (flow == Flow::batch) return now;
  const std::optional<Obstacle> waiting = flights_.waiting_record();
  // With calls under way, the store has answered if the step got this far.
  if ((flights_.empty() || plan_.policy.calls) && (flow != Flow::idle || feed_.healthy())) standing_.recover(now);
  if (!standing_.in_outage()) standing_.wait_for(waiting);
  standing_.update(committer_.counts(), feed_.status());
  if (sink_wake == never) {
    if (pause_by_) return *(pause_by_ = now);
    if (flights_.empty() && is_through(now, flow)) return end(State::stopped);
    if (stop_by_ && feed_.rereadable() && !flights_.empty()) {
      salvage(now, true);
      return end(State::stopped);
    }
    if (waiting && mode_.drain && flights_.next_retry() > after(now, *mode_.drain)) return end(State::stopped, waiting);
    // A drain on a clock of the user's may wait for days, and nothing comes from outside while that clock jumps.
    if (WorkSource& work = feed_.work(); mode_.drain && mode_.waker == nullptr && input_ended_ && work.quiet() &&
                                         !stop_by_ && (!plan_.chore || plan_.chore->idle())) {
      return std::max(now + 1ms, std::min({flights_.next_retry(), work.next_due(), work.next_renewal(), now + 1min}));
    }
  }
  const Instant heed =
      committer_.open_transaction() == nullptr && plan_.source ? next_heed_ : now + (4 * heed_interval);
  const Instant chore = plan_.chore && !pause_by_ ? plan_.chore->next_step() : never;
  return std::min({sink_wake, flights_.next_retry(), heed, chore, feed_.next_look(now), stop_by_.value_or(never)});
}

Instant Runner::recover_from(const Obstacle& obstacle, Instant now) {
  if (obstacle.error.outcome != Outcome::unavailable) {
    salvage(now, false);
    return end(State::failed, obstacle);
  }
  if (committer_.out_of_step() && phase_ == Phase::work) {
    start_over(Phase::resume);
    take_over_ = true;  // The commit may still be on its way to the store, and must not land after we have looked.
  }
  Duration pause = standing_.suffer(obstacle, now);
  if (phase_ == Phase::check) beat(now);  // The store has answered, so it is probably a broker that is waited for.
  if (feed_.work().held() > 0) pause = std::min(pause, plan_.policy.queue.lease / 10);
  const Duration length = standing_.outage_length(world_.clock.now());
  if (mode_.drain && length >= *mode_.drain) return give_up(obstacle, length, now);
  return not_before_ = world_.clock.now() + (mode_.drain ? std::min(pause, *mode_.drain - length) : pause);
}

void Runner::start_over(Phase phase) {
  committer_.abandon();
  feed_.halt();
  flights_.abandon();
  if (std::exchange(pause_by_, std::nullopt)) plan_.sink->close();  // It would take on nothing more.
  input_ended_ = false;
  phase_ = phase;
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
  last_beat_ = {};
  return now;
}

}  // namespace pawl::detail
