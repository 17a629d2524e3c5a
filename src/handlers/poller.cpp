#include "handlers/poller.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <cerrno>
#include <limits>
#include <system_error>

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr std::uint64_t bell_tag = std::numeric_limits<std::uint64_t>::max();

}  // namespace

Result<> Poller::open(std::size_t descriptors_max) {
  if (epoll_.is_open()) return {};
  epoll_ = Descriptor{epoll_create1(EPOLL_CLOEXEC)};
  if (!bell_.is_open()) bell_ = Descriptor{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  // Every write is an edge, so the bell never needs reading.
  if (!epoll_.is_open() || !bell_.is_open() || !watch(bell_.get(), EPOLLIN | EPOLLET, bell_tag)) {
    const int error = errno;
    epoll_.close();
    return unavailable("cannot make calls: " + std::generic_category().message(error));
  }
  // With room for all, no answer that has come is mistaken for a timeout.
  events_.resize(descriptors_max + 1);
  return {};
}

bool Poller::watch(int descriptor, std::uint32_t events, std::uint64_t tag) {
  epoll_event event{.events = events, .data = {.u64 = tag}};
  return epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, descriptor, &event) == 0 ||
         (errno == EEXIST && epoll_ctl(epoll_.get(), EPOLL_CTL_MOD, descriptor, &event) == 0);
}

void Poller::forget(int descriptor) {
  if (descriptor >= 0) epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, descriptor, nullptr);
}

std::span<const epoll_event> Poller::wait(Duration duration) {
  duration = std::clamp<Duration>(duration, 0s, 1min);
  const State waiting = epoll_.is_open() ? State::polling : State::sleeping;
  if (duration > 0s && state_.exchange(waiting) == State::woken) duration = 0s;

  std::span<const epoll_event> events;
  if (epoll_.is_open()) {
    events = poll(duration);
  } else if (duration > 0s) {
    waker_.sleep(duration);
  }
  state_.exchange(State::busy);
  return events;
}

std::span<const epoll_event> Poller::poll(Duration duration) {
  if (duration > 0s && duration < 1ms) {  // Finer than epoll can wait.
    pollfd request{.fd = epoll_.get(), .events = POLLIN, .revents = 0};
    const timespec time{.tv_sec = 0, .tv_nsec = duration / 1ns};
    ppoll(&request, 1, &time, nullptr);
  }
  const int count = epoll_wait(epoll_.get(), events_.data(), std::ssize(events_), duration / 1ms);
  const std::span found = std::span{events_}.first(std::max(count, 0));
  const auto rung = std::ranges::remove_if(found, [](const epoll_event& event) { return event.data.u64 == bell_tag; });
  return found.first(found.size() - rung.size());
}

void Poller::wake() {
  const State state = state_.exchange(State::woken);
  if (state == State::polling) eventfd_write(bell_.get(), 1);
  if (state == State::sleeping) waker_.wake();
}

}  // namespace pawl::detail
