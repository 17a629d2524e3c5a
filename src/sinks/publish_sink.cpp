#include <deque>
#include <set>

#include "sinks/database_sink.hpp"
#include "sinks/topic_sinks.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration resend_wait = 1s;
constexpr Duration troubled_silence = 1s;  // Without a receipt, before it counts as an outage.
constexpr Duration plain_silence = 10s;
constexpr Duration look_interval = 250ms;

// The producer repeats a record for as long as the brokers are away, and keeps the order. If it hands one back for a
// reason that may pass, all that is unacknowledged is sent again in order, by a new producer: first one, then the rest.
class PublishSink final : public DatabaseSink {
 public:
  explicit PublishSink(PublishOptions options)
      : DatabaseSink{options.setup}, options_{std::move(options)}, maker_{options_.events} {}

  Result<> setup(Tx& tx) override {
    PAWL_TRY(maker_.setup(tx));
    return DatabaseSink::setup(tx);
  }

  Result<> prepare() override { return maker_.prepare(); }
  [[nodiscard]] bool asynchronous() const override { return true; }
  RowResult<RowList> write(Tx& /*tx*/, const Batch& /*batch*/, Rows /*rows*/) override { return RowList{}; }

  void start(Batch& batch, Rows rows) override {
    Row bar = UINT32_MAX;
    for (const auto& [row, fault] : batch.faults) {
      if (is_dead(batch.verdicts[row].outcome) && stops_at(batch, row)) bar = std::min(bar, row);
    }
    for (const Row row : rows) {
      if (!barred_ && row < bar) line_.push_back({.place = {&batch, row}, .serial = batch.serial});
    }
    barred_ |= bar != UINT32_MAX;
  }

  Instant progress(Instant now) override {
    if (open_ == 0) heard_at_ = now;
    if (now >= resend_at_) send(now);
    if (producer_) producer_->reap(receipts_, options_.waker == nullptr && open_ > 0 ? 20ms : 0ms);
    const bool heard = !receipts_.empty();
    for (const Receipt& receipt : std::exchange(receipts_, {})) take(receipt, now);
    for (; !line_.empty() && !is_wanted(line_.front()); ++first_tag_) {
      given_up_.erase({line_.front().serial, line_.front().place.row});
      line_.pop_front();
    }
    next_tag_ = std::max(next_tag_, first_tag_);
    watch(now);
    if (!busy() || (winding_down_ && outage_)) return never;
    return heard || (options_.waker == nullptr && open_ > 0) ? now : now + look_interval;
  }

  void give_up(const Batch& batch, Row row) override { given_up_.emplace(batch.serial, row); }
  void wind_down() override { winding_down_ = true; }
  std::optional<Outage> outage() override { return outage_; }

  void abandon() override {
    if (open_ > 0) hang_up();
    next_tag_ = first_tag_ += line_.size();
    line_.clear();
    given_up_.clear();
    outage_.reset();
    barred_ = probing_ = false;
  }

  void close() override {
    hang_up();
    winding_down_ = false;
  }

 private:
  struct Sending {
    Place place{};
    std::uint64_t serial = 0;  // Of its batch, which is gone if it has been given up.
    std::size_t events = 0;
    std::size_t sent = 0;
    std::size_t stored = 0;
    bool settled = false;
  };

  [[nodiscard]] bool stops_at(const Batch& batch, Row row) const { return options_.stops && batch.may_stop_at(row); }
  [[nodiscard]] bool is_wanted(const Sending& one) const {
    return !one.settled && !given_up_.contains({one.serial, one.place.row});
  }
  [[nodiscard]] bool has_unsent() const { return !winding_down_ && next_tag_ < first_tag_ + line_.size(); }
  [[nodiscard]] bool busy() const { return open_ > 0 || has_unsent(); }

  void send(Instant now) {
    for (; has_unsent() && (!probing_ || open_ == 0); ++next_tag_) {
      Sending& one = line_[next_tag_ - first_tag_];
      if (!is_wanted(one)) continue;
      arena_.clear();
      events_.clear();
      Result<> ready = maker_.make(*one.place.batch, one.place.row, arena_, events_);
      if (ready) ready = connect();
      if (!ready) {
        fail(next_tag_, std::move(ready).error(), now);
        if (!producer_ || barred_) return;
        continue;
      }
      for (one.events = events_.size(); one.sent < one.events; ++one.sent, ++open_) {
        if (!producer_->send(events_[one.sent], next_tag_)) return;
      }
    }
  }

  Result<> connect() {
    if (producer_) return {};
    producer_ = PAWL_TRY(options_.open([waker = options_.waker] {
      if (waker != nullptr) waker->wake();
    }));
    return {};
  }

  void take(const Receipt& receipt, Instant now) {
    if (!producer_) return;
    --open_;
    heard_at_ = now;
    if (receipt.tag < first_tag_ || receipt.tag >= first_tag_ + line_.size()) return;
    Sending& one = line_[receipt.tag - first_tag_];
    if (!is_wanted(one)) return;
    if (!receipt.fate) return fail(receipt.tag, verdict_on(receipt.fate.error(), options_.events.sink), now);
    outage_.reset();
    probing_ = false;
    one.settled = ++one.stored == one.events;
    if (one.settled) one.place.batch->finish(one.place.row, Outcome::done);
  }

  void fail(std::uint64_t tag, Error error, Instant now) {
    Sending& one = line_[tag - first_tag_];
    auto& [batch, row] = one.place;
    if (error.outcome == Outcome::unavailable) {
      note_outage(one, std::move(error), now);
      probing_ = true;
      resend_at_ = now + resend_wait;
      return hang_up();
    }
    outage_.reset();
    one.settled = true;
    batch->fail(row, std::move(error));
    if (!stops_at(*batch, row)) return;
    barred_ = true;
    line_.resize(std::max(next_tag_, tag + 1) - first_tag_);
  }

  void hang_up() {
    producer_.reset();
    open_ = 0;
    next_tag_ = first_tag_;
    for (Sending& one : line_) one.sent = one.stored = 0;
  }

  void note_outage(const Sending& one, Error error, Instant since) {
    const auto& [batch, row] = one.place;
    outage_ = {.since = outage_ ? outage_->since : since,
               .error = std::move(error),
               .position = batch->position_of(row),
               .origin = batch->origin(row)};
  }

  void watch(Instant now) {
    if (line_.empty()) outage_.reset();
    if (line_.empty() || open_ == 0 || now - heard_at_ < troubled_silence) return;
    const std::optional<Refusal> trouble = producer_->trouble();
    if (!trouble && (outage_ || now - heard_at_ < plain_silence)) return;
    note_outage(line_.front(),
                unavailable(trouble ? "Kafka: " + trouble->message : "Kafka does not acknowledge").error(), heard_at_);
  }

  const PublishOptions options_;
  EventMaker maker_;
  std::unique_ptr<Producer> producer_;
  Arena arena_;
  std::vector<Outgoing> events_;
  std::vector<Receipt> receipts_;

  std::deque<Sending> line_;
  std::uint64_t first_tag_ = 0;  // Of the first in line.
  std::uint64_t next_tag_ = 0;   // To send.
  std::size_t open_ = 0;         // Receipts to come.
  std::set<std::pair<std::uint64_t, Row>> given_up_;

  std::optional<Outage> outage_;
  Instant heard_at_{};
  Instant resend_at_{};
  bool probing_ = false;
  bool barred_ = false;
  bool winding_down_ = false;
};

}  // namespace

std::unique_ptr<Sink> make_publish_sink(PublishOptions options) {
  return std::make_unique<PublishSink>(std::move(options));
}

}  // namespace pawl::detail
