#include "log/embedded/keeper.hpp"

namespace pawl::detail {

Instant LogKeeper::step(Instant now) {
  if (!next_round_) next_round_ = now + interval;
  if (in_round()) {
    const Result<> stepped = round_->step(connection_, [this](const Loss& loss) {
      world_.log.write(LogLevel::warning, loss.pipeline, {.message = loss.text()});
    });
    if (!stepped) complain(stepped.error());
    next_round_ = now + interval;
  } else if (now >= *next_round_) {
    begin_round(now);
  }
  return in_round() ? now : *next_round_;
}

void LogKeeper::begin_round(Instant now) {
  round_.reset();
  next_round_ = now + interval;
  Result<LogUpkeep> round = transact(connection_, Access::read, LogUpkeep::routine);
  if (round) {
    round_.emplace(*std::move(round));
  } else {
    complain(round.error());
  }
}

// The runners tell of the store's outages.
void LogKeeper::complain(const Error& error) {
  if (error.outcome == Outcome::unavailable) {
    round_.reset();
  } else if (std::exchange(complaint_, error.message) != error.message) {
    world_.warn({.message = "retention or compaction failed", .reason = error.message});
  }
}

}  // namespace pawl::detail
