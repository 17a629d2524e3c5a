#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

namespace pawl::detail {

// Tells a drain when it is over. Any member may make work for another, so that is when each has found nothing to do
// since any of them last did something. Any thread may call it.
class Lull {
 public:
  using Epoch = std::uint64_t;

  // `wake_all` has every member stepped soon.
  explicit Lull(std::function<void()> wake_all) : wake_all_{std::move(wake_all)} {}

  // Before any member is stepped.
  void join(const void* member);
  void leave(const void* member);

  // To be read before looking for work.
  [[nodiscard]] Epoch epoch();
  // A member has committed something.
  void stir();
  // A member has found work after all.
  void rise(const void* member);
  // A member looked at `seen`, and has nothing to do or to wait for. Returns whether the drain is over.
  [[nodiscard]] bool rest(const void* member, Epoch seen);

 private:
  void settle();

  std::function<void()> wake_all_;
  std::mutex mutex_;
  std::map<const void*, std::optional<Epoch>> resting_since_;
  Epoch epoch_ = 0;
  bool over_ = false;
};

}  // namespace pawl::detail
