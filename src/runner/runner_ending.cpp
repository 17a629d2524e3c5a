// How a runner lets go of its work: at a stop, a pause, a failure, or the end of a drain.

#include <fmt/core.h>

#include <algorithm>

#include "runner/runner.hpp"
#include "state/migrations.hpp"
#include "state/parked.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration salvage_time = 2s;

}  // namespace

bool Runner::parks_input() const {
  return !feed_.rereadable() && plan_.policy.calls && plan_.policy.on_failure != OnFailure::stop;
}

// What is left of `shutdown_timeout` is for committing, or for parking all that was read of a pipe.
Instant Runner::wind_down_by(Instant now) const {
  const Duration timeout = plan_.policy.shutdown_timeout;
  if (parks_input()) return after(now, timeout / 2);
  return after(now, plan_.policy.calls ? timeout - std::min(timeout / 5, salvage_time) : timeout);
}

std::optional<Instant> Runner::heed_stop(Instant now) {
  if (!stop_requested_) return std::nullopt;
  const bool rereadable = feed_.rereadable();
  if (!stop_by_) {
    stop_by_ = wind_down_by(now);
    stopping_since_ = now;
    standing_.become(State::stopping);
    feed_.close();
    if (rereadable) plan_.sink->wind_down();
  }
  const bool stuck = phase_ != Phase::work || standing_.in_outage() || committer_.open_transaction() != nullptr;
  if (rereadable ? stuck : !generation_) return end(State::stopped);
  if (!standing_by_since_ && now < *stop_by_) return std::nullopt;
  if (park_all_input(now, std::max(plan_.policy.shutdown_timeout / 2, salvage_time))) return std::nullopt;
  if (!rereadable) return end(State::stopped, because("not all that was read could be committed before the stop"));
  salvage(now, true);
  return end(State::stopped);
}

// The operator who pauses a handler waits for its open calls, so that none is cut off and made again.
Progress<std::optional<Instant>> Runner::heed_pause(Instant now) {
  if (pause_by_ || (plan_.policy.calls && !flights_.empty())) {
    if (!pause_by_) {
      pause_by_ = wind_down_by(now);
      plan_.sink->wind_down();
    }
    if (now < *pause_by_) return std::nullopt;
    salvage(now, true);
    start_over(Phase::resume);
    return now;
  }
  if (pause_ == PauseState::asked) {
    PAWL_TRY(transact(connection_, Access::write, [this](Tx& tx) { return confirm_pause(tx, world_.pipeline); }));
    pause_ = PauseState::made;
  }
  standing_.recover(now);
  if (stop_by_ && feed_.rereadable()) return end(State::stopped);
  return mode_.drain || stop_by_ ? end(State::stopped, because("it is paused; see `pawl pipeline resume`"))
                                 : next_heed_;
}

Instant Runner::give_up(Obstacle obstacle, Duration waited, Instant now) {
  obstacle.error.outcome = Outcome::unavailable;
  obstacle.error.message = fmt::format("gave up after waiting {}: {}", duration_text(waited), obstacle.error.message);
  if (park_all_input(now, plan_.policy.shutdown_timeout)) {
    failure_ = std::move(obstacle);
    return now;
  }
  salvage(now, true);
  return end(State::failed, obstacle);
}

// What cannot be read again waits in the store for the next run. Returns whether the runner now stops that way.
bool Runner::park_all_input(Instant now, Duration limit) {
  if (!parks_input() || phase_ != Phase::work || standing_.in_outage() || flights_.parks_all()) return false;
  salvage(now, true);
  flights_.park_all();
  feed_.close();
  stop_requested_ = true;
  stop_by_ = after(now, limit);
  return true;
}

// Ends a handler's calls, and commits what it has finished, so that no call is made again without need.
void Runner::salvage(Instant now, bool parks) {
  if (!plan_.policy.calls || phase_ != Phase::work || standing_.in_outage()) return;
  plan_.sink->close();
  if (parks) flights_.park_the_rest(now, !feed_.rereadable());
  const Instant deadline = world_.clock.now() + salvage_time;
  while (std::optional<Prefix> prefix = flights_.prefix()) {
    if (committer_.commit(*std::move(prefix)) != Hold::held || world_.clock.now() >= deadline) break;
    flights_.retire();
  }
  flights_.retire();
}

// With nothing in flight: whether the run is over for this runner.
bool Runner::is_through(Instant now, Flow flow) {
  WorkSource& work = feed_.work();
  if (stop_by_) return flow != Flow::idle;
  // Others of this drain may have added to a topic or an outbox since it was seen to end.
  const bool refills = mode_.drain && mode_.lull != nullptr && plan_.source && plan_.source->traits().refills;
  if (const Lull::Epoch epoch = refills ? mode_.lull->epoch() : 0; std::exchange(epoch_read_, epoch) != epoch) {
    feed_.stir();
    input_ended_ = false;
    return false;
  }
  if (flow == Flow::idle) return false;
  const bool waits = work.next_due() != never && work.next_due() <= after(now, mode_.drain.value_or(forever));
  if (!work.quiet() || waits || (plan_.chore && !plan_.chore->idle())) {
    if (std::exchange(resting_, false)) mode_.lull->rise(this);
    return false;
  }
  if (!mode_.drain) return plan_.source != nullptr;
  if (mode_.lull == nullptr) return true;
  if (const Lull::Epoch epoch = refills ? epoch_read_ : mode_.lull->epoch();
      std::exchange(epoch_seen_, epoch) != epoch) {
    work.stir();
    return false;
  }
  resting_ = true;
  return mode_.lull->rest(this, epoch_seen_);
}

Instant Runner::end(State state, std::optional<Obstacle> why) {
  if (state == State::stopped && why && !feed_.rereadable()) {
    state = State::failed;
    why->error.message += ". A pipe cannot be read again, so send the rest once more";
  } else if (state == State::stopped && failure_) {
    state = State::failed;
    why = failure_;
  }
  const bool unreachable =
      why ? why->error.kind == Error::Kind::store_down || why->error.kind == Error::Kind::lock_conflict
          : standing_.in_outage();
  failed_as_ = why ? why->error.outcome : Outcome::fatal;
  start_over(Phase::set_up);
  plan_.sink->close();  // No call may be open once its lease is given back.
  if (plan_.source) plan_.source->close();
  pass_turn();
  standing_.update(committer_.counts(), feed_.status());
  Standing::Ending ending{.state = state, .why = why};
  if (state == State::stopped) ending.never_seen = feed_.admission().never_seen();
  // The store hears first, so that whoever sees the run end finds it there.
  if (!unreachable) {
    static_cast<void>(transact(connection_, Access::write, [&](Tx& tx) -> Result<> {
      if (PAWL_TRY(store_version(tx)) != latest_store_version()) return {};
      PAWL_TRY(feed_.work().let_go(tx));
      if (plan_.policy.queue.only) return {};
      if (plan_.source) ending.parked = PAWL_TRY(count_parked(tx, world_.pipeline));
      if (state == State::failed) PAWL_TRY(register_pipeline(tx, world_.pipeline));  // Its setup may be what failed.
      PAWL_TRY(note_heartbeat(tx, world_.pipeline, standing_.heartbeat_for(ending)));
      const bool asked = standing_.state() == State::stopping;
      return note_leaving(tx, world_.pipeline, world_.run,
                          asked ? std::optional{world_.clock.now() - stopping_since_} : std::nullopt);
    }));
  }
  standing_.end(std::move(ending));
  if (mode_.lull != nullptr) mode_.lull->leave(this);
  return state == State::failed && !mode_.drain ? world_.clock.now() + heed_interval : never;
}

}  // namespace pawl::detail
