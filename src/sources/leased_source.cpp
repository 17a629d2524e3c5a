#include <fmt/core.h>

#include <mutex>
#include <set>

#include "core/json_text.hpp"
#include "core/user_code.hpp"
#include "log/headers.hpp"
#include "sources/sources.hpp"
#include "state/shared_fence.hpp"

namespace pawl::detail {
namespace {

using ReceiptList = std::vector<std::string>;

class LeaseKeeper final : public Source {
 public:
  LeaseKeeper(Leases leases, World world)
      : leases_{std::move(leases)}, world_{std::move(world)}, fence_{world_.pipeline} {}

  // They are given back at the next poll, since nothing outside is called within a transaction.
  Result<> rewind(Tx& tx, bool /*take_over*/) override {
    const std::scoped_lock lock{mutex_};
    void_.merge(held_);
    return fence_.take(tx);
  }

  Result<Flow> poll(Batch& batch, const Budget& budget) override {
    const std::scoped_lock lock{mutex_};
    give_back();
    extend();
    if (budget.records == 0 || hindered_) return Flow::idle;
    if (budget.closing) return Flow::end;
    const Instant asked_at = world_.clock.now();
    const auto messages = call_user_code([&] { return leases_.source->receive(budget.records, leases_.visibility); });
    if (!messages) {
      const bool passing =
          messages.error().outcome == Outcome::unavailable || messages.error().outcome == Outcome::retry;
      return failure(passing ? Outcome::unavailable : Outcome::fatal, "the source: " + messages.error().text());
    }
    // At its end it would not be polled again, and so could extend nothing.
    if (messages->empty()) return held_.empty() ? Flow::end : Flow::idle;
    if (held_.empty()) extended_at_ = asked_at;
    batch.shards.push_back({.name = "leased#" + world_.run});
    ReceiptList receipts;
    for (const LeasedMessage& leased : *messages) {
      add(batch, leased);
      held_.insert(receipts.emplace_back(leased.receipt));
    }
    batch.first_seq = seqs_.take(batch.size(), asked_at);
    batch.position = std::move(receipts);
    return Flow::batch;
  }

  Result<Hold> fence(Tx& tx, const Batch& /*batch*/, RowList& /*rows*/) override { return fence_.hold(tx); }
  Result<> advance(Tx& /*tx*/, const Batch& /*batch*/, Rows /*rows*/) override { return {}; }

  void acknowledge(const Batch& batch, Rows rows) override {
    const std::scoped_lock lock{mutex_};
    ReceiptList receipts;
    for (const Row row : rows)
      held_.erase(receipts.emplace_back(std::any_cast<const ReceiptList&>(batch.position)[row]));
    tell("acknowledge", [&] { return leases_.source->acknowledge(receipts); });
  }

  // With records in hand, it takes no more. With none, the next ones are the runner's way to find out that it can go
  // on.
  void hinder(const char* reason) override {
    const std::scoped_lock lock{mutex_};
    hindered_ = reason != nullptr && !held_.empty();
  }

  void close() override {
    const std::scoped_lock lock{mutex_};
    void_.merge(held_);
    give_back();
  }

  [[nodiscard]] SourceTraits traits() const override { return {.one_sequence = true, .sharing = Sharing::divided}; }

 private:
  template <class Call>
  void tell(std::string_view verb, const Call& call) const {
    if (const Result<> told = call_user_code(call); !told) {
      world_.warn({.message = fmt::format("the source could not {} some messages, which may come again", verb),
                   .reason = told.error().message});
    }
  }

  void give_back() {
    if (void_.empty()) return;
    const ReceiptList receipts{void_.begin(), void_.end()};
    void_.clear();
    tell("refuse", [&] { return leases_.source->refuse(receipts); });
  }

  void extend() {
    const Instant now = world_.clock.now();
    if (held_.empty() || now - extended_at_ < leases_.visibility / 3) return;
    extended_at_ = now;
    const ReceiptList receipts{held_.begin(), held_.end()};
    tell("extend", [&] { return leases_.source->extend(receipts, leases_.visibility); });
  }

  void add(Batch& batch, const LeasedMessage& leased) {
    const Message& message = leased.message;
    Headers headers = message.headers;
    if (!leased.id.empty() && !find_header(headers, "event_id")) headers.emplace_back("event_id", leased.id);
    batch.add({.raw = batch.arena.copy(message.value ? std::string_view{*message.value} : ""),
               .key = message.key ? Cell{batch.arena.copy(*message.key)} : Cell{},
               .headers = batch.arena.copy(pack_pairs(headers)),
               .time = message.time ? Cell{microseconds_of(*message.time)} : Cell{},
               .offset = offset_++,
               .deleted = !message.value});
  }

  const Leases leases_;
  const World world_;
  SharedFence fence_;
  ClockedSeqs seqs_;
  std::int64_t offset_ = 0;

  std::mutex mutex_;  // Also of the user's source.
  std::set<std::string> held_;
  std::set<std::string> void_;
  Instant extended_at_{};
  bool hindered_ = false;
};

}  // namespace

std::unique_ptr<Source> make_leased_source(Leases leases, const World& world) {
  return std::make_unique<LeaseKeeper>(std::move(leases), world);
}

}  // namespace pawl::detail
