#pragma once

#include <deque>
#include <map>
#include <unordered_map>
#include <vector>

#include "core/meter.hpp"
#include "core/rate_limit.hpp"
#include "sinks/call_maker.hpp"
#include "sinks/diagnosis.hpp"
#include "sinks/lanes.hpp"

namespace pawl::detail {

struct DispatchOptions {
  Relation relation{};
  ReadOptions read{};
  bool with_fields = false;
  int concurrency = 1;
  Rate rate{};
  bool jobs = false;
  bool stops = false;  // `on_failure` is stop.
  Duration grace{};    // How long a lone failure waits for others that would show an outage.
  std::uint64_t seed = 0;
  std::shared_ptr<Meter> meter = std::make_shared<Meter>();
};

// What became of a record, for the runner.
struct Settled {
  Place place{};
  Error error{.outcome = Outcome::done};
  std::optional<std::string> result{};
  Instant at{};
};

// Decides which record is called when, and what each reply means. It has no thread and no clock.
class Dispatcher {
 public:
  explicit Dispatcher(DispatchOptions options);

  // These are as in `Sink`.
  void start(Batch& batch, Rows rows);
  void give_up(const Batch& batch, Row row);
  [[nodiscard]] std::vector<Place> withdraw(const Batch& batch, Row row);
  void abandon();
  void wind_down() { winding_down_ = true; }
  void leased_until(Instant end) { leased_until_ = end; }
  [[nodiscard]] const std::optional<Outage>& outage() const { return diagnosis_.outage(); }

  // How many jobs to claim, so that `spare` are left to begin once all that may run do.
  [[nodiscard]] std::size_t appetite(Instant now, std::size_t spare);

  void take(Reply reply, Instant now);
  // Cancels and makes the calls that are due. Returns when more will be, if no reply comes first.
  [[nodiscard]] Instant drive(Handler& handler, Instant now);

  [[nodiscard]] std::vector<Settled>& settled() { return settled_; }
  [[nodiscard]] std::size_t open_calls() const { return calls_.size(); }
  [[nodiscard]] bool winding_down() const { return winding_down_; }
  // Whether any record is left that this will move on by itself.
  [[nodiscard]] bool busy() const;

 private:
  struct Suspect {
    Order order = 0;
    Error error{};
    Instant at{};
    Ticket last_call = 0;  // The latest of any record, when it failed.
  };

  void succeed(Errand& errand, Reply reply, Instant now);
  void fail(Errand& errand, Reply reply, Instant now);
  void settle(Errand& errand, Error error, Instant now);
  void charge_suspects(Ticket answered);
  void give_back(Errand& errand, Instant now);
  void drop(Errand& errand);
  void bar_from(const Batch& batch, Row row);
  [[nodiscard]] Instant launch(Handler& handler, Instant now);
  [[nodiscard]] Instant judge_suspects(Instant now);
  [[nodiscard]] Instant shed_jobs(Instant now);
  [[nodiscard]] Order first_barred();
  void show_load() const;

  DispatchOptions options_;
  CallMaker maker_;
  Lanes lanes_;
  Diagnosis diagnosis_;
  RateLimit rate_;
  std::map<Ticket, Errand*> calls_;
  std::vector<Ticket> unwanted_;
  std::deque<Suspect> suspects_;
  std::vector<Settled> settled_;
  Ticket last_ticket_ = 0;
  Order barrier_ = UINT64_MAX;  // Nothing from here on will be committed, so nothing is called.
  std::map<Order, std::size_t> result_sizes_;
  std::size_t result_bytes_ = 0;
  std::map<Order, Instant> jobs_held_since_;  // Of those that were last seen waiting to begin.
  // The first failures of jobs that were given back, by id. One that fails again after a success is no new outage.
  std::unordered_map<std::int64_t, Ticket> known_failures_;
  Instant next_shed_{};
  bool stalled_ = false;  // Jobs were given back, and no call has ended since.
  Instant leased_until_ = never;
  bool winding_down_ = false;
};

}  // namespace pawl::detail
