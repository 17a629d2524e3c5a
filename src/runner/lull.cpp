#include "runner/lull.hpp"

#include <algorithm>

namespace pawl::detail {

void Lull::join(const void* member) {
  const std::scoped_lock lock{mutex_};
  resting_since_[member].reset();
}

void Lull::leave(const void* member) {
  const std::scoped_lock lock{mutex_};
  if (resting_since_.erase(member) > 0) settle();
}

Lull::Epoch Lull::epoch() {
  const std::scoped_lock lock{mutex_};
  return epoch_;
}

void Lull::stir() {
  const std::scoped_lock lock{mutex_};
  // Whoever rested at an earlier epoch has been woken already.
  if (std::ranges::any_of(resting_since_, [this](const auto& member) { return member.second == epoch_; })) wake_all_();
  ++epoch_;
}

void Lull::rise(const void* member) { join(member); }

bool Lull::rest(const void* member, Epoch seen) {
  const std::scoped_lock lock{mutex_};
  resting_since_[member] = seen;
  if (seen != epoch_ && !over_) wake_all_();
  settle();
  return over_;
}

void Lull::settle() {
  if (over_) return;
  over_ = std::ranges::all_of(resting_since_, [this](const auto& member) { return member.second == epoch_; });
  if (over_) wake_all_();
}

}  // namespace pawl::detail
