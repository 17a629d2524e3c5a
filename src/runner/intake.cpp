#include "runner/intake.hpp"

#include <algorithm>

#include "core/check.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t batches_ahead = 4;
constexpr std::size_t bytes_per_errand = 256;  // What a handler's lanes keep for each record.

// Quick at first, since a pipe that was just emptied is soon full again.
Duration idle_wait(int idle_polls) { return std::min<Duration>(100ms, 500us * (1 << std::min(idle_polls, 8))); }

}  // namespace

Intake::Intake(const Plan& plan, const World& world, std::optional<Duration> drain, Waker* waker)
    : plan_{plan},
      world_{world},
      waker_{waker},
      budget_{.records = static_cast<std::size_t>(plan.policy.batch.size),
              .bytes = std::min(plan.policy.batch.bytes, plan.policy.batch.queue),
              .drain = drain,
              .patience = waker != nullptr ? 50ms : 5ms} {}

// With nothing out there is always room, or one large record would wait for ever.
bool Intake::has_room() const {
  return ahead_.size() < batches_ahead && (bytes_out_ == 0 || bytes_out_ + budget_.bytes <= plan_.policy.batch.queue);
}

void Intake::poll(Lock& lock) {
  Budget budget = budget_;
  stirred_ = false;
  if (!has_room()) budget.records = 0;
  if (pool_.empty()) pool_.push_back(std::make_unique<Batch>());
  BatchPtr batch = std::move(pool_.back());
  pool_.pop_back();

  lock.unlock();
  batch->clear();
  Result<Flow> flow = plan_.source->poll(*batch, budget);
  lock.lock();

  healthy_ = flow.has_value();
  if (healthy_) world_.meter->polled_at = batch->read_at = world_.clock.now();
  if (flow == Flow::batch) {
    batch->charge = batch->bytes(plan_.policy.relation.columns.size() - system_columns().size());
    if (plan_.policy.calls) batch->charge += batch->size() * bytes_per_errand;
    bytes_out_ += batch->charge;
    world_.meter->enqueue(batch->size(), batch->charge);
    ahead_.push_back({.batch = std::move(batch)});
    idle_polls_ = 0;
    return;
  }
  pool_.push_back(std::move(batch));
  idle_polls_ = std::min(idle_polls_ + 1, 100);
  if (!flow) {
    error_ = std::move(flow).error();
  } else if (flow == Flow::closed ||
             (flow == Flow::end && budget.records > 0 && ((budget.drain && !stirred_) || budget.closing))) {
    flow_ = *flow;
  }
}

bool Intake::decode_one(Lock& lock, Decoder& decoder) {
  const auto found = std::ranges::find(ahead_, Ripeness::raw, &Slot::ripeness);
  if (found == ahead_.end()) return false;
  Slot& slot = *found;  // Unlike the iterator, this outlasts changes at the ends.
  slot.ripeness = Ripeness::decoding;
  lock.unlock();
  decoder.decode(*slot.batch);
  lock.lock();
  slot.ripeness = Ripeness::decoded;
  return true;
}

void Intake::work_ahead() {
  Lock lock{mutex_};
  while (!halting_) {
    // Reading comes first while it leaves the runner a raw batch to turn to.
    if (may_poll() && has_room() && std::ranges::count(ahead_, Ripeness::raw, &Slot::ripeness) < 2) {
      const bool closing = budget_.closing;
      poll(lock);
      if (idle_polls_ == 0 || !may_poll()) {
        waker_->wake();
      } else if (!plan_.source->traits().waits) {
        changed_.wait_for(lock, idle_wait(idle_polls_),
                          [&] { return halting_ || stirred_ || budget_.closing != closing; });
      }
    } else if (decode_one(lock, *plan_.decoder)) {
      waker_->wake();
    } else if (changed_.wait_for(lock, 1s) == std::cv_status::timeout && may_poll()) {
      poll(lock);  // A source that has to wait for room may still owe heartbeats.
      waker_->wake();
    }
  }
}

Result<Taken> Intake::take() {
  Lock lock{mutex_};
  if (std::exchange(error_told_, false)) {
    error_.reset();
    changed_.notify_one();
  }
  if (waker_ == nullptr) {
    if (may_poll()) poll(lock);
  } else if (!thread_.joinable()) {
    thread_ = std::thread{[this] { work_ahead(); }};
  }
  while (!ahead_.empty() && ahead_.front().ripeness != Ripeness::decoded) {
    if (!decode_one(lock, *plan_.spare_decoder)) return Taken{};
  }
  if (!ahead_.empty()) {
    Taken taken{.flow = Flow::batch, .batch = std::move(ahead_.front().batch)};
    ahead_.pop_front();
    changed_.notify_one();
    return taken;
  }
  if (!error_) return Taken{.flow = flow_};
  error_told_ = true;
  return Failure{*error_};
}

Duration Intake::patience() {
  const std::scoped_lock lock{mutex_};
  return waker_ != nullptr || flow_ != Flow::idle ? forever : 100ms;
}

bool Intake::healthy() {
  const std::scoped_lock lock{mutex_};
  return healthy_;
}

void Intake::recycle(BatchPtr batch) {
  const std::scoped_lock lock{mutex_};
  PAWL_CHECK(batch->charge <= bytes_out_);  // Otherwise it came back twice.
  bytes_out_ -= batch->charge;
  world_.meter->dequeue(batch->size(), batch->charge);
  // One that held an outsize record is not kept.
  if (pool_.size() < batches_ahead && batch->charge <= 2 * budget_.bytes) pool_.push_back(std::move(batch));
  changed_.notify_one();
}

void Intake::charge(std::size_t bytes) {
  const std::scoped_lock lock{mutex_};
  bytes_out_ += bytes;
}

void Intake::stir() {
  if (!plan_.source || !plan_.source->traits().refills) return;
  const std::scoped_lock lock{mutex_};
  if (budget_.closing) return;
  stirred_ = true;
  flow_ = Flow::idle;
  changed_.notify_one();
}

void Intake::close() {
  const std::scoped_lock lock{mutex_};
  budget_.closing = true;
  changed_.notify_one();
}

void Intake::halt() {
  if (thread_.joinable()) {
    {
      const std::scoped_lock lock{mutex_};
      halting_ = true;
    }
    changed_.notify_one();
    thread_.join();
  }
  for (Slot& slot : std::exchange(ahead_, {})) recycle(std::move(slot.batch));
  halting_ = error_told_ = false;
  flow_ = Flow::idle;
  error_.reset();
}

}  // namespace pawl::detail
