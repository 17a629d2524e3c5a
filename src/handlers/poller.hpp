#pragma once

#include <sys/epoll.h>

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include <pawl/result.hpp>

#include "io/descriptor.hpp"
#include "io/waker.hpp"

namespace pawl::detail {

// Waits for descriptors, or for `wake`, which alone may be called from any thread.
class Poller {
 public:
  // Does nothing once it has succeeded. Until then there is nothing to watch with, but waiting and waking work.
  [[nodiscard]] Result<> open(std::size_t descriptors_max);

  // Events carry `tag` in `data.u64`. Watching a descriptor again replaces its events.
  [[nodiscard]] bool watch(int descriptor, std::uint32_t events, std::uint64_t tag);
  // Must precede closing, since a process that is being started may hold a copy of the descriptor.
  void forget(int descriptor);

  // May return early. The events are valid until the next call.
  [[nodiscard]] std::span<const epoll_event> wait(Duration duration);
  // Costs no system call unless a `wait` is under way.
  void wake();

 private:
  enum class State : std::uint8_t { busy, woken, polling, sleeping };

  [[nodiscard]] std::span<const epoll_event> poll(Duration duration);

  Descriptor epoll_;
  Descriptor bell_;
  Waker waker_;
  std::atomic<State> state_ = State::busy;
  std::vector<epoll_event> events_;
};

}  // namespace pawl::detail
