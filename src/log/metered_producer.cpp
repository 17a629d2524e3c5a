#include "log/metered_producer.hpp"

#include <deque>
#include <span>

#include "io/system.hpp"

namespace pawl::detail {
namespace {

class MeteredProducer final : public Producer {
 public:
  MeteredProducer(std::unique_ptr<Producer> inner, PublishMeter& meter) : inner_{std::move(inner)}, meter_{meter} {}

  bool send(const Outgoing& record, std::uint64_t tag) override {
    if (!inner_->send(record, tag)) return false;
    count_attempt(meter_, record);
    if (std::exchange(reaped_, false) || rounds_.empty()) rounds_.push_back({.sent_at = steady_clock().now()});
    ++rounds_.back().open;
    return true;
  }

  void reap(std::vector<Receipt>& receipts, Duration wait) override {
    const std::size_t earlier = receipts.size();
    inner_->reap(receipts, wait);
    reaped_ = true;
    const Instant now = steady_clock().now();
    for (const Receipt& receipt : std::span{receipts}.subspan(earlier)) {
      if (!receipt.fate) count_failure(meter_, receipt.fate.error().kind);
      meter_.time.observe(now - rounds_.front().sent_at);
      if (--rounds_.front().open == 0) rounds_.pop_front();
    }
  }

  void hurry() override { inner_->hurry(); }
  [[nodiscard]] std::optional<Refusal> trouble() const override { return inner_->trouble(); }

 private:
  // The records that were sent between two calls of `reap`.
  struct Round {
    Instant sent_at{};
    std::size_t open = 0;
  };

  std::unique_ptr<Producer> inner_;
  PublishMeter& meter_;
  std::deque<Round> rounds_;
  bool reaped_ = false;
};

}  // namespace

void count_attempt(PublishMeter& meter, const Outgoing& record) {
  meter.attempts.add();
  meter.size.observe(std::ssize(record.key.text()) + std::ssize(record.value.text()));
}

void count_failure(PublishMeter& meter, PublishFailure kind) { meter.failures.at(std::to_underlying(kind)).add(); }

std::unique_ptr<Producer> metered(std::unique_ptr<Producer> producer, PublishMeter& meter) {
  return std::make_unique<MeteredProducer>(std::move(producer), meter);
}

}  // namespace pawl::detail
