#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "engine/publish_queue.hpp"

namespace pawl::detail {

using ProducerReopener = std::function<Result<std::unique_ptr<Producer>>()>;

// Calls `report`, if there is one, and drops its exceptions.
void deliver(const Publisher::Callback& report, const Delivery& delivery) noexcept;

// The work of a publisher's thread: takes events from the queue to a producer, and gives each its report.
class Courier {
 public:
  struct Options {
    Duration timeout{};
    bool retries = false;  // For a producer that makes one attempt, and fails all that it holds together.
  };

  // The producers must wake the queue. `reopen` replaces one that is in trouble, since some never recover.
  Courier(PublishQueue& queue, std::unique_ptr<Producer> producer, ProducerReopener reopen, Options options)
      : queue_{queue}, producer_{std::move(producer)}, reopen_{std::move(reopen)}, options_{options} {}

  // Returns once the queue is closed.
  void run();

 private:
  // Returns false if the rest has to wait.
  bool send_some();
  void take_receipts();
  void hurry(std::uint64_t below);
  void expire();
  void report(QueuedEvents& list, QueuedEvent& event, const std::expected<Stored, Refusal>& fate);
  void fail_first(QueuedEvents& list, PublishFailure kind, std::string_view why);
  [[nodiscard]] std::uint64_t first_open() const;

  PublishQueue& queue_;
  std::unique_ptr<Producer> producer_;
  ProducerReopener reopen_;
  Options options_;
  QueuedEvents sent_;  // Each list is in the order of publishing, and these came before those that wait.
  QueuedEvents waiting_;
  std::vector<Receipt> receipts_;
  Delivery delivery_;
  std::size_t sent_bytes_ = 0;  // Of those that await a receipt.
  std::size_t freed_bytes_ = 0;
  SteadyTime retry_at_{};
  SteadyTime hurry_again_at_{};
  std::uint64_t hurried_below_ = 0;
};

}  // namespace pawl::detail
