#include "runner/intake.hpp"

#include <algorithm>

#include "core/check.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t batches_ahead = 3;

// Quick at first, since a pipe that was just emptied is soon full again.
Duration idle_wait(int idle_polls) { return std::min<Duration>(100ms, 500us * (1 << std::min(idle_polls, 8))); }

}  // namespace

Intake::Intake(const Plan& plan, std::optional<Duration> drain, Waker* waker)
    : source_{*plan.source},
      decoder_{*plan.decoder},
      waker_{waker},
      bytes_max_{plan.policy.batch.queue},
      budget_{.records = static_cast<std::size_t>(plan.policy.batch.size),
              .bytes = std::min(plan.policy.batch.bytes, plan.policy.batch.queue),
              .drain = drain} {}

// With nothing out there is always room, or one large record would wait for ever.
bool Intake::has_room() const {
  return ready_.size() < batches_ahead && (bytes_out_ == 0 || bytes_out_ + budget_.bytes <= bytes_max_);
}

void Intake::poll(std::unique_lock<std::mutex>& lock) {
  Budget budget = budget_;
  if (!has_room()) budget.records = 0;
  if (pool_.empty()) pool_.push_back(std::make_unique<Batch>());
  BatchPtr batch = std::move(pool_.back());
  pool_.pop_back();

  lock.unlock();
  batch->clear();
  Result<Flow> flow = source_.poll(*batch, budget);
  if (flow == Flow::batch) decoder_.decode(*batch);
  lock.lock();
  healthy_ = flow.has_value();

  if (flow == Flow::batch) {
    batch->charge = batch->bytes();
    bytes_out_ += batch->charge;
    ready_.push_back(std::move(batch));
    idle_polls_ = 0;
    return;
  }
  pool_.push_back(std::move(batch));
  ++idle_polls_;
  if (!flow) {
    error_ = std::move(flow).error();
  } else if (flow == Flow::closed || (flow == Flow::end && budget.records > 0 && (budget.drain || budget.closing))) {
    flow_ = *flow;
  }
}

void Intake::work_ahead() {
  std::unique_lock lock{mutex_};
  while (!halting_) {
    if (error_ || flow_ != Flow::idle) {
      changed_.wait(lock);
      continue;
    }
    // A source that has to wait for room is still polled now and then, for its heartbeats.
    changed_.wait_for(lock, 1s, [this] { return halting_ || has_room(); });
    if (halting_) return;
    const bool closing = budget_.closing;
    poll(lock);
    if (idle_polls_ == 0 || error_ || flow_ != Flow::idle) {
      waker_->wake();
    } else if (has_room()) {
      changed_.wait_for(lock, idle_wait(idle_polls_), [&] { return halting_ || budget_.closing != closing; });
    }
  }
}

Result<Taken> Intake::take() {
  std::unique_lock lock{mutex_};
  if (std::exchange(error_told_, false)) {
    error_.reset();
    changed_.notify_one();
  }
  if (waker_ == nullptr) {
    if (flow_ == Flow::idle) poll(lock);
  } else if (!thread_.joinable()) {
    thread_ = std::thread{[this] { work_ahead(); }};
  }
  if (!ready_.empty()) {
    Taken taken{.flow = Flow::batch, .batch = std::move(ready_.front())};
    ready_.pop_front();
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
  // One that held an outsize record is not kept.
  if (pool_.size() < batches_ahead && batch->charge <= 2 * budget_.bytes) pool_.push_back(std::move(batch));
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
  for (BatchPtr& batch : std::exchange(ready_, {})) recycle(std::move(batch));
  halting_ = error_told_ = false;
  flow_ = Flow::idle;
  error_.reset();
}

}  // namespace pawl::detail
