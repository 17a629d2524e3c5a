#include "sinks/handler_sink.hpp"

#include <mutex>
#include <thread>

#include "codec/json.hpp"
#include "io/system.hpp"
#include "sinks/database_sink.hpp"
#include "sinks/sinks.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration commit_interval = 5ms;  // While calls go on, so that their outcomes share a commit.
constexpr Duration work_ahead = 50ms;      // How long the jobs that are claimed in advance should last.
constexpr Duration longest_nap = 50ms;     // The clock may be the user's, which moves without telling anyone.

std::unique_ptr<Sink> result_sink(const Sql& sql, Relation relation) {
  if (sql.text.empty()) return nullptr;
  for (const char* name : {"result", "_result"}) offer(relation, {.name = name, .origin = Origin::result});
  return make_sql_sink({.sql = sql}, relation, {});
}

class CallingSink final : public DatabaseSink {
 public:
  CallingSink(HandlerSinkOptions options, const Clock& clock)
      : DatabaseSink{options.setup},
        options_{std::move(options)},
        clock_{clock},
        on_result_{result_sink(options_.on_result, options_.dispatch.relation)},
        dispatcher_{std::make_unique<Dispatcher>(options_.dispatch)} {}
  CallingSink(const CallingSink&) = delete;
  CallingSink& operator=(const CallingSink&) = delete;
  ~CallingSink() override { hang_up(); }

  [[nodiscard]] bool asynchronous() const override { return true; }

  RowResult<RowList> write(Tx& tx, const Batch& batch, Rows rows) override {
    if (!on_result_) return RowList{};
    RowList called{rows.begin(), rows.end()};
    std::erase_if(called, [&batch](Row row) { return batch.fans_out(row); });
    return called.empty() && !rows.empty() ? RowList{} : on_result_->write(tx, batch, called);
  }

  void start(Batch& batch, Rows rows) override {
    if (!handler_) {
      handler_ = options_.make_handler();
      if (options_.waker != nullptr) pump_ = std::thread{[this] { pump(); }};
    }
    change([&] { dispatcher_->start(batch, rows); });
  }

  Instant progress(Instant now) override {
    const Instant wake = options_.waker == nullptr ? call_inline(now) : now + 1s;
    std::unique_lock lock{mutex_};
    if (options_.waker == nullptr || ripe()) {
      delivered_.swap(dispatcher_->settled());
      delivered_at_ = steady_clock().now();
    }
    const bool busy = dispatcher_->busy();
    lock.unlock();
    for (Settled& settled : delivered_) deliver(settled);
    delivered_.clear();
    return busy ? std::min(wake, now + 1s) : never;
  }

  void give_up(const Batch& batch, Row row) override {
    change([&] { dispatcher_->give_up(batch, row); });
  }

  std::vector<Place> withdraw(const Batch& batch, Row row) override {
    const std::scoped_lock lock{mutex_};
    return dispatcher_->withdraw(batch, row);
  }

  void abandon() override {
    change([this] { dispatcher_->abandon(); });
  }

  void wind_down() override {
    change([this] { dispatcher_->wind_down(); });
  }

  void leased_until(Instant end) override {
    change([&] { dispatcher_->leased_until(end); });
  }

  void close() override {
    hang_up();
    for (Settled& settled : dispatcher_->settled()) deliver(settled);
    dispatcher_ = std::make_unique<Dispatcher>(options_.dispatch);
  }

  std::size_t appetite() override {
    const std::scoped_lock lock{mutex_};
    const std::size_t wanted = dispatcher_->appetite(clock_.now(), spare());
    sated_ = wanted == 0;
    return wanted;
  }

  std::optional<Outage> outage() override {
    const std::scoped_lock lock{mutex_};
    return dispatcher_->outage();
  }

 private:
  template <class Change>
  void change(const Change& make) {
    {
      const std::scoped_lock lock{mutex_};
      make();
    }
    if (pump_.joinable()) handler_->wake();
  }

  static void deliver(Settled& settled) {
    auto& [batch, row] = settled.place;
    if (settled.error.outcome != Outcome::done) {
      const bool waits = is_open(settled.error.outcome);
      batch->fail(row, std::move(settled.error));
      if (waits) batch->faults[row].last_at = settled.at;
    } else if (settled.result && (!is_utf8(*settled.result) || settled.result->contains('\0'))) {
      batch->fail(row, reject("the handler's result is not text in UTF-8").error());
    } else {
      batch->finish(row, Outcome::done);
      if (settled.result) batch->results[row] = *std::move(settled.result);
    }
  }

  // A round of calls. It waits for replies in real time, since nothing else would run the handler meanwhile.
  Instant call_inline(Instant now) {
    if (!handler_) return never;
    Instant wake = dispatcher_->drive(*handler_, now);
    if (dispatcher_->open_calls() == 0) return wake;
    handler_->reap(replies_, longest_nap);
    for (Reply& reply : std::exchange(replies_, {})) dispatcher_->take(std::move(reply), clock_.now());
    options_.dispatch.meter->busy_workers = static_cast<int>(dispatcher_->open_calls());
    return now;
  }

  [[nodiscard]] bool ripe() const {
    return dispatcher_->open_calls() == 0 || dispatcher_->winding_down() ||
           steady_clock().now() >= delivered_at_ + commit_interval;
  }

  [[nodiscard]] std::size_t spare() const {
    if (call_time_ <= 0) return 0;
    const double calls = options_.dispatch.concurrency * static_cast<double>(work_ahead.count()) / call_time_;
    return static_cast<std::size_t>(std::min(calls, static_cast<double>(options_.spare_max)));
  }

  // The mean length of recent calls is the time that they were open, over their number.
  void measure(std::size_t open, std::size_t replies, Duration elapsed) {
    open_time_ += static_cast<double>(open) * static_cast<double>(elapsed.count() + 1);
    if (replies == 0) return;
    const double weight = call_time_ <= 0 ? 1 : std::min(0.5, static_cast<double>(replies) / 32);
    call_time_ += weight * ((std::exchange(open_time_, 0) / static_cast<double>(replies)) - call_time_);
  }

  void pump() {
    std::unique_lock lock{mutex_};
    for (Instant before = steady_clock().now(); !hanging_up_;) {
      const Instant now = clock_.now();
      const bool was_busy = dispatcher_->busy();
      const bool was_down = dispatcher_->outage().has_value();
      for (Reply& reply : replies_) dispatcher_->take(std::move(reply), now);
      replies_.clear();
      const Instant wake = dispatcher_->drive(*handler_, now);
      Duration nap = wake != never || sated_ || dispatcher_->outage() ? std::min(wake - now, longest_nap) : 1min;

      const bool hungry = sated_ && dispatcher_->appetite(now, spare()) > 0;
      const bool news = !dispatcher_->settled().empty();
      if (hungry) sated_ = false;
      if (news && !ripe()) nap = std::min(nap, delivered_at_ + commit_interval - steady_clock().now());
      const bool tell = hungry || (news && ripe()) || was_busy != dispatcher_->busy() ||
                        was_down != dispatcher_->outage().has_value();
      const std::size_t open = dispatcher_->open_calls();
      lock.unlock();
      if (tell) options_.waker->wake();
      handler_->reap(replies_, std::max(nap, Duration{}));
      const Instant later = steady_clock().now();
      lock.lock();
      measure(open, replies_.size(), later - std::exchange(before, later));
    }
  }

  void hang_up() {
    change([this] { hanging_up_ = true; });
    if (pump_.joinable()) pump_.join();
    for (Reply& reply : std::exchange(replies_, {})) dispatcher_->take(std::move(reply), clock_.now());
    handler_.reset();
    hanging_up_ = false;
  }

  const HandlerSinkOptions options_;
  const Clock& clock_;
  std::unique_ptr<Sink> on_result_;
  std::unique_ptr<Handler> handler_;
  std::vector<Reply> replies_;      // The pump's, while there is one.
  std::vector<Settled> delivered_;  // The runner's.
  std::thread pump_;

  std::mutex mutex_;  // Guards all that follows.
  std::unique_ptr<Dispatcher> dispatcher_;
  Instant delivered_at_{};
  double call_time_ = 0;  // In microseconds.
  double open_time_ = 0;
  bool sated_ = false;  // The runner waits to hear that there is room for more jobs.
  bool hanging_up_ = false;
};

}  // namespace

std::unique_ptr<Sink> make_handler_sink(HandlerSinkOptions options, const Clock& clock) {
  return std::make_unique<CallingSink>(std::move(options), clock);
}

}  // namespace pawl::detail
