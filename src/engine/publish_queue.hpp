#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <list>
#include <mutex>
#include <string>
#include <string_view>

#include <pawl/publisher.hpp>

#include "log/producer.hpp"

namespace pawl::detail {

using SteadyTime = std::chrono::steady_clock::time_point;

// `wait` may be `forever`.
[[nodiscard]] SteadyTime deadline_in(Duration wait);

// A copy of an envelope, which stays in one node of a list until it has its report.
struct QueuedEvent {
  std::string bytes{};  // What the views point into.
  Outgoing record{};
  std::string_view id{};
  Publisher::Callback report{};
  std::uint64_t number = 0;  // In the order of publishing.
  SteadyTime deadline{};
  SteadyTime held_until{};  // At the latest.
  std::list<QueuedEvent>::iterator place{};

  [[nodiscard]] std::size_t weight() const { return sizeof(QueuedEvent) + bytes.size(); }
};

using QueuedEvents = std::list<QueuedEvent>;

// Between the threads that publish and the one that sends. It bounds the bytes of all events that have no report.
class PublishQueue {
 public:
  explicit PublishQueue(std::size_t bytes_max) : bytes_max_{bytes_max} {}

  // Takes the one event of `event`. Returns false if no room came within `wait`, or the queue is closed.
  [[nodiscard]] bool push(QueuedEvents& event, Duration wait, bool may_overfill);
  // Returns whether all events so far have had their reports within `wait`.
  [[nodiscard]] bool flush(Duration wait);
  // Asks that the events so far wait for no fuller batch.
  void hurry();
  void wake();
  void close();

  // What the sender has done since its last turn.
  struct Progress {
    std::size_t freed_bytes = 0;
    std::uint64_t first_open = UINT64_MAX;  // Among the events that it has taken.
    bool wants_events = true;               // Otherwise new ones do not end its sleep.
    Duration sleep{};
  };
  struct Orders {
    std::uint64_t hurry_below = 0;
    bool closed = false;
  };
  // The sender's turn: it sleeps until there is something to do, and gets the new events.
  [[nodiscard]] Orders exchange(const Progress& progress, QueuedEvents& taken);

 private:
  std::size_t bytes_max_;
  std::mutex mutex_;
  std::condition_variable progressed_;
  std::condition_variable work_;
  QueuedEvents events_;
  std::size_t bytes_ = 0;
  std::uint64_t next_ = 0;
  std::uint64_t first_open_ = 0;
  Orders orders_;
  bool woken_ = false;
  bool awaits_events_ = false;
};

}  // namespace pawl::detail
