#include "runner/feed.hpp"

#include <algorithm>

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t replays_at_once = 500;
constexpr std::size_t parked_at_once = 2000;
constexpr Duration sated_wait = 50ms;

}  // namespace

Feed::Feed(const Plan& plan, const World& world, Connection& connection, Inbox& inbox, std::optional<Duration> drain,
           Waker* waker)
    : plan_{plan},
      world_{world},
      connection_{connection},
      drain_{drain},
      intake_{plan, world, drain, waker},
      work_{plan, world, connection},
      admission_{plan, world.pipeline, inbox},
      rate_{plan.policy.queue.rate} {}

Result<> Feed::rewind(Tx& tx, bool take_over) {
  if (plan_.source) PAWL_TRY(plan_.source->rewind(tx, take_over));
  if (plan_.duty) PAWL_TRY(plan_.duty->resume(tx));
  PAWL_TRY(plan_.sink->resume(tx));
  return work_.rewind(tx, take_over);
}

void Feed::let_go(Flights& flights, const std::function<bool(const Batch&, Row)>& lost) {
  for (Row row = 0; unscreened_ && row < unscreened_->size(); ++row) {
    if (lost(*unscreened_, row)) unscreened_->verdicts[row].stage = Stage::closed;
  }
  flights.revoke(lost);
}

// It may have been read ahead before its shards were taken.
void Feed::close_revoked(Batch& batch) const {
  for (Row row = 0; revocations_ > 0 && row < batch.size(); ++row) {
    if (!plan_.source->revoked(batch, row)) continue;
    batch.verdicts[row].stage = Stage::closed;
    batch.faults.erase(row);
  }
}

Result<> Feed::tend(Flights& flights, Instant now, bool in_transaction) {
  if (const std::uint64_t count = plan_.source ? plan_.source->revocations() : 0;
      std::exchange(revocations_, count) != count) {
    let_go(flights,
           [this](const Batch& batch, Row row) { return !batch.claimed && plan_.source->revoked(batch, row); });
  }
  if (in_transaction || now < work_.next_renewal()) return {};
  if (PAWL_TRY(work_.renew())) {
    world_.warn({.message = "some leases have ended early; that work is left to whoever has it now"});
    let_go(flights, [this](const Batch& batch, Row row) { return batch.claimed && !work_.holds(batch.claims[row]); });
  }
  plan_.sink->leased_until(work_.leased_until());
  return {};
}

std::size_t Feed::room_for_claims(const Flights& flights, Instant now) {
  const Policy& policy = plan_.policy;
  const auto size = static_cast<std::size_t>(policy.batch.size);
  if (claimed_bytes_ >= policy.batch.queue) return 0;
  if (!policy.parks()) return flights.empty() ? std::min(size, replays_at_once) : 0;
  if (!policy.queue.jobs) return work_.held() < parked_at_once ? std::min(size, parked_at_once) : 0;
  if (policy.calls) return std::min(size, plan_.sink->appetite());
  return flights.empty() ? std::min(size, rate_.allowance(now)) : 0;
}

Result<> Feed::claim(const Flights& flights, Instant now) {
  const Budget budget{.records = room_for_claims(flights, now),
                      .bytes = plan_.policy.batch.bytes,
                      .drain = drain_,
                      .probing = plan_.policy.queue.jobs && plan_.sink->outage()};
  sated_ = budget.records == 0;
  if (sated_) return {};
  if (!spare_) spare_ = std::make_unique<Batch>();
  spare_->clear();
  const Flow flow = PAWL_TRY(work_.poll(*spare_, budget));
  spare_->read_at = now;
  if (!plan_.source) world_.meter->polled_at = now;
  if (flow != Flow::batch) {
    rate_.idle();
    return {};
  }
  rate_.spend(now, spare_->size());
  plan_.sink->leased_until(work_.leased_until());
  if (plan_.spare_decoder) plan_.spare_decoder->decode(*spare_);
  claimed_bytes_ += spare_->charge = spare_->bytes(spare_->width);
  world_.meter->enqueue(spare_->size(), spare_->charge);
  unscreened_ = std::move(spare_);
  return {};
}

Result<Flow> Feed::read(const Flights& flights) {
  if (!plan_.source) return Flow::end;
  // While parked records keep the handler busy, reading on would only park more. A pipe has no safer place to wait.
  if (plan_.policy.calls && work_.held() > 0 && rereadable() && plan_.sink->appetite() == 0) return Flow::idle;
  if (!source_failure_) {
    Result<Taken> taken = intake_.take();
    if (taken) {
      unscreened_ = std::move(taken->batch);
      if (unscreened_) close_revoked(*unscreened_);
      return taken->flow;
    }
    source_failure_ = std::move(taken).error();
  }
  if (!flights.empty()) return Flow::idle;
  return Failure{*std::exchange(source_failure_, std::nullopt)};
}

Result<Flow> Feed::take(Flights& flights, Instant now, Tx* open) {
  if (!unscreened_) {
    sated_ = open != nullptr;
    if (!closing_ && open == nullptr && now >= work_.next_poll()) {
      // Replays that cannot be parked go in line with the source's records, so those in flight finish first.
      if (!plan_.policy.parks() && !flights.empty() && PAWL_TRY(work_.has_some())) {
        sated_ = true;
        return Flow::idle;
      }
      PAWL_TRY(claim(flights, now));
    }
    if (!unscreened_) {
      const Flow flow = PAWL_TRY(read(flights));
      if (!unscreened_) return flow;
    }
    numbered_ = false;
  }
  Batch& batch = *unscreened_;
  if (batch.undecoded && !flights.empty()) return Flow::idle;
  if (batch.undecoded) plan_.spare_decoder->decode(batch);
  if (batch.undecoded) return Failure{*batch.undecoded};
  if (!std::exchange(numbered_, true)) {
    admission_.number(batch);
    if (plan_.duty) plan_.duty->mark(batch, now);
  }
  if (admission_.needs_store()) {
    const std::size_t before = batch.arena.size();
    const auto screen = [&](Tx& tx) { return admission_.screen(tx, batch); };
    PAWL_TRY(open != nullptr ? screen(*open) : transact(connection_, Access::read, screen));
    const std::size_t made = batch.arena.size() - before + (batch.parts.size() * sizeof(Part));
    batch.charge += made;
    world_.meter->enqueue(0, made);
    if (batch.claimed) claimed_bytes_ += made;
    if (!batch.claimed) intake_.charge(made);
  }
  flights.add(std::move(unscreened_), batch.claimed ? work_ : *plan_.source);
  if (revocations_ > 0) flights.retire();
  return Flow::batch;
}

Instant Feed::next_look(Instant now) {
  const Instant read = plan_.source ? after(now, intake_.patience()) : never;
  Instant poll = closing_ ? never : work_.next_poll();
  if (poll <= now && sated_) poll = rate_.next() > now ? rate_.next() : now + sated_wait;
  return std::min({read, std::max(poll, now), std::max(work_.next_renewal(), now + 1ms)});
}

void Feed::recycle(BatchPtr batch) {
  if (!batch->claimed) return intake_.recycle(std::move(batch));
  claimed_bytes_ -= batch->charge;
  world_.meter->dequeue(batch->size(), batch->charge);
  spare_ = std::move(batch);
}

void Feed::close() {
  closing_ = true;
  intake_.close();
}

void Feed::halt() {
  intake_.halt();
  if (unscreened_) recycle(std::move(unscreened_));
  source_failure_.reset();
}

}  // namespace pawl::detail
