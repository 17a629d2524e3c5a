#include "engine/publish_queue.hpp"

#include <algorithm>
#include <utility>

namespace pawl::detail {

SteadyTime deadline_in(Duration wait) {
  return std::chrono::steady_clock::now() + std::clamp<Duration>(wait, Duration{}, std::chrono::years{100});
}

bool PublishQueue::push(QueuedEvents& event, Duration wait, bool may_overfill) {
  const std::size_t weight = event.front().weight();
  std::unique_lock lock{mutex_};
  const auto settled = [&] { return orders_.closed || may_overfill || bytes_ == 0 || bytes_ + weight <= bytes_max_; };
  if (!settled() && !progressed_.wait_until(lock, deadline_in(wait), settled)) return false;
  if (orders_.closed) return false;
  bytes_ += weight;
  event.front().number = next_++;
  events_.splice(events_.end(), event);
  const bool awaited = std::exchange(awaits_events_, false);
  lock.unlock();
  if (awaited) work_.notify_one();
  return true;
}

bool PublishQueue::flush(Duration wait) {
  hurry();
  std::unique_lock lock{mutex_};
  return progressed_.wait_until(lock, deadline_in(wait), [this, end = next_] { return first_open_ >= end; });
}

void PublishQueue::hurry() {
  {
    const std::scoped_lock lock{mutex_};
    orders_.hurry_below = next_;
  }
  wake();
}

void PublishQueue::wake() {
  {
    const std::scoped_lock lock{mutex_};
    woken_ = true;
  }
  work_.notify_one();
}

void PublishQueue::close() {
  {
    const std::scoped_lock lock{mutex_};
    orders_.closed = true;
  }
  work_.notify_one();
  progressed_.notify_all();
}

PublishQueue::Orders PublishQueue::exchange(const Progress& progress, QueuedEvents& taken) {
  std::unique_lock lock{mutex_};
  bytes_ -= progress.freed_bytes;
  first_open_ = std::min(progress.first_open, events_.empty() ? next_ : events_.front().number);
  if (progress.freed_bytes > 0) progressed_.notify_all();
  const auto has_work = [&] { return woken_ || orders_.closed || (progress.wants_events && !events_.empty()); };
  awaits_events_ = progress.wants_events;
  if (progress.sleep > Duration{}) work_.wait_for(lock, progress.sleep, has_work);
  woken_ = awaits_events_ = false;
  taken.splice(taken.end(), events_);
  return orders_;
}

}  // namespace pawl::detail
