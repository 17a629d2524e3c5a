#include "engine/courier.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "core/text.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;
using Steady = std::chrono::steady_clock;

constexpr int sends_a_turn_max = 10'000;  // So that a long queue keeps no report waiting.
constexpr Duration tick = 20ms;
constexpr Duration retry_delay = 200ms;
// librdkafka makes several allocations for each event, which are far slower once they outgrow the processor's cache. So
// past this much, events wait here. Not for long, or a slow partition or a far broker would hold up all of them.
constexpr std::size_t brisk_bytes = std::size_t{4} << 20U;
constexpr Duration longest_hold = 500ms;

}  // namespace

void deliver(const Publisher::Callback& report, const Delivery& delivery) noexcept {
  try {
    if (report) report(delivery);
  } catch (...) {  // NOLINT(bugprone-empty-catch): there is no caller to give it to.
  }
}

void Courier::run() {
  for (PublishQueue::Progress progress;;) {
    QueuedEvents taken;
    const PublishQueue::Orders orders = queue_.exchange(progress, taken);
    const SteadyTime deadline = deadline_in(options_.timeout);
    const SteadyTime held_until = deadline_in(std::min(longest_hold, options_.timeout / 4));
    for (QueuedEvent& event : taken) {
      event.deadline = deadline;
      event.held_until = held_until;
    }
    waiting_.splice(waiting_.end(), taken);
    if (orders.closed) break;

    const bool has_room = Steady::now() >= retry_at_ && send_some();
    take_receipts();
    hurry(orders.hurry_below);
    expire();
    const bool can_go_on = !waiting_.empty() && (has_room || freed_bytes_ > 0);
    progress = {.freed_bytes = std::exchange(freed_bytes_, 0),
                .first_open = first_open(),
                .wants_events = waiting_.empty(),
                .sleep = can_go_on ? Duration{} : tick};
    if (sent_.empty() && waiting_.empty()) progress.sleep = 1min;
  }
  take_receipts();
  sent_.splice(sent_.end(), waiting_);
  while (!sent_.empty()) {
    fail_first(sent_, PublishFailure::timeout,
               "the publisher was closed first, so it may have been written; send it again with the same event_id");
  }
}

bool Courier::send_some() {
  const SteadyTime now = Steady::now();
  for (int count = 0; count < sends_a_turn_max && !waiting_.empty(); ++count) {
    QueuedEvent& event = waiting_.front();
    if (sent_bytes_ >= brisk_bytes && now < event.held_until) return false;
    if (!producer_->send(event.record, std::bit_cast<std::uint64_t>(&event))) return false;
    sent_bytes_ += event.weight();
    sent_.splice(sent_.end(), waiting_, waiting_.begin());
  }
  return true;
}

void Courier::take_receipts() {
  receipts_.clear();
  producer_->reap(receipts_, Duration{});
  bool failed = false;
  bool again = false;
  for (const Receipt& receipt : receipts_) {
    QueuedEvent& event = *std::bit_cast<QueuedEvent*>(receipt.tag);
    sent_bytes_ -= event.weight();
    failed |= !receipt.fate;
    if (options_.retries && !receipt.fate && receipt.fate.error().kind == PublishFailure::unavailable) {
      again = true;
    } else {
      report(sent_, event, receipt.fate);
    }
  }
  if (again) {
    waiting_.splice(waiting_.begin(), sent_);
    retry_at_ = deadline_in(retry_delay);
  } else if (failed && sent_.empty() && producer_->trouble()) {
    if (auto fresh = reopen_()) producer_ = *std::move(fresh);
  }
}

void Courier::hurry(std::uint64_t below) {
  const bool all_sent = waiting_.empty() || waiting_.front().number >= below;
  if (!all_sent || first_open() >= below || (below == hurried_below_ && Steady::now() < hurry_again_at_)) return;
  producer_->hurry();
  hurried_below_ = below;
  hurry_again_at_ = deadline_in(tick);
}

void Courier::expire() {
  const SteadyTime now = Steady::now();
  while (!waiting_.empty() && waiting_.front().deadline < now)
    fail_first(waiting_, PublishFailure::unavailable, "its time ran out before it could be written");
}

void Courier::fail_first(QueuedEvents& list, PublishFailure kind, std::string_view why) {
  std::string message = fmt::format("cannot publish to \"{}\": {}", printable(list.front().record.topic, 300), why);
  if (const std::optional<Refusal> trouble = producer_->trouble()) message += fmt::format(" ({})", trouble->message);
  report(list, list.front(), std::unexpected{Refusal{.kind = kind, .message = std::move(message)}});
}

void Courier::report(QueuedEvents& list, QueuedEvent& event, const std::expected<Stored, Refusal>& fate) {
  delivery_.topic = event.record.topic;
  delivery_.event_id = event.id;
  delivery_.partition = fate ? fate->partition : -1;
  delivery_.offset = fate ? fate->offset : std::nullopt;
  delivery_.failure = fate ? std::nullopt : std::optional{fate.error().kind};
  delivery_.message = fate ? std::string_view{} : fate.error().message;
  deliver(event.report, delivery_);
  freed_bytes_ += event.weight();
  list.erase(event.place);
}

std::uint64_t Courier::first_open() const {
  if (!sent_.empty()) return sent_.front().number;
  return waiting_.empty() ? UINT64_MAX : waiting_.front().number;
}

}  // namespace pawl::detail
