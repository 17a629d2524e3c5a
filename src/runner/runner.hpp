#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "runner/committer.hpp"
#include "runner/feed.hpp"
#include "runner/lull.hpp"
#include "runner/standing.hpp"

namespace pawl::detail {

// Lets the pipelines of a run do their `setup` in the order in which they were declared, since one may use another's
// tables.
struct SetupOrder {
  int pipelines = 1;
  std::atomic<int> done = 0;
};

struct RunMode {
  std::optional<Duration> drain{};  // If the run ends with its input: how long it may wait for anything.
  Waker* waker = nullptr;           // If reading may go ahead on another thread: what that wakes.
  SetupOrder* order = nullptr;
  int turn = 0;
  Lull* lull = nullptr;  // If others may make work for it while it drains.
};

// Takes the records of one pipeline, or the jobs of one type, to their commit. It owns no thread that commits and never
// sleeps: its caller does, so a simulator can drive it too.
class Runner {
 public:
  Runner(Plan plan, World world, Connection& connection, RunMode mode);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner();

  // Does a bounded piece of work. Returns when to call again, or `never` once it has ended.
  Instant step(Instant now);

  // Any thread may call these.
  void request_stop() { stop_requested_ = true; }
  void nudge() { nudged_ = true; }  // An operator has acted, or jobs have come: look at once.
  void stir_source() { feed_.stir(); }
  [[nodiscard]] PipelineReport report() const { return standing_.report(); }
  [[nodiscard]] const Meter& meter() const { return *world_.meter; }

  // Once it has failed: `unavailable` or `fatal`.
  [[nodiscard]] Outcome failed_as() const { return failed_as_; }

  // Runs the setup, and tries all SQL on an empty batch. The caller need not commit.
  [[nodiscard]] Result<> set_up(Tx& tx);
  [[nodiscard]] Result<> check(Tx& tx);

 private:
  enum class Phase : std::uint8_t { set_up, check, resume, work };
  static constexpr Duration heed_interval = std::chrono::milliseconds{250};

  [[nodiscard]] static Obstacle because(std::string message) { return fatal(std::move(message)).error(); }

  [[nodiscard]] Instant advance(Instant now);
  [[nodiscard]] const char* hindrance();
  [[nodiscard]] Progress<Instant> prepare(Instant now);
  [[nodiscard]] Progress<Instant> resume(Instant now);
  [[nodiscard]] Progress<Instant> work(Instant now);
  [[nodiscard]] Result<> heed_operators(Instant now);
  void heed_peer(const PipelineRow& row, Instant store_now, Instant now);
  [[nodiscard]] Result<> keep_house(Instant now);
  [[nodiscard]] Result<> reach_out();
  [[nodiscard]] Progress<std::optional<Instant>> tend(Instant now);
  [[nodiscard]] Result<bool> take_ownership(Tx& tx, const PipelineRow& row);
  [[nodiscard]] Progress<Instant> commit(Prefix prefix, Instant now);
  [[nodiscard]] Progress<Instant> rest(Instant now, Flow flow, Instant sink_wake);
  [[nodiscard]] Instant recover_from(const Obstacle& obstacle, Instant now);
  [[nodiscard]] Instant await_repair(Instant now);
  void start_over(Phase phase);
  void pass_turn();
  void beat(Instant now);
  void note_headway(Instant now);

  // In runner_ending.cpp.
  [[nodiscard]] bool parks_input() const;
  [[nodiscard]] Instant wind_down_by(Instant now) const;
  [[nodiscard]] std::optional<Instant> heed_stop(Instant now);
  [[nodiscard]] Progress<std::optional<Instant>> heed_pause(Instant now);
  [[nodiscard]] Instant give_up(Obstacle obstacle, Duration waited, Instant now);
  [[nodiscard]] bool park_all_input(Instant now, Duration limit);
  void salvage(Instant now, bool parks);
  [[nodiscard]] bool is_through(Instant now, Flow flow);
  Instant end(State state, std::optional<Obstacle> why = {});

  Plan plan_;
  World world_;
  Connection& connection_;
  RunMode mode_;
  Standing standing_;
  Inbox inbox_;
  Feed feed_;
  Flights flights_;
  Committer committer_;
  Backoff backoff_;

  std::atomic<bool> stop_requested_ = false;
  std::atomic<bool> nudged_ = false;
  std::optional<Instant> stop_by_;
  Instant stopping_since_{};
  Phase phase_ = Phase::set_up;
  bool take_over_ = true;
  bool turn_passed_ = false;
  std::optional<std::int64_t> generation_;
  PauseState pause_ = PauseState::none;
  std::optional<Instant> pause_by_;  // The sink is winding down for a pause.
  std::optional<Instant> standing_by_since_;
  std::optional<Obstacle> failure_;  // What it will fail with, once its input is parked.

  Outcome failed_as_ = Outcome::fatal;
  bool has_owned_ = false;
  bool input_ended_ = false;
  bool resting_ = false;
  Lull::Epoch epoch_seen_ = 0;
  Lull::Epoch epoch_read_ = 0;  // When the source was last told to look again.
  int fences_lost_ = 0;
  bool has_moved_ = false;  // This step has committed, or was held back on purpose.

  Heartbeat last_beat_;
  Instant not_before_{};
  Instant next_heed_{};
  Instant beaten_at_{};
  Vitals last_vitals_;
  Instant vitals_at_{};
  Instant next_housekeeping_{};
};

}  // namespace pawl::detail
