#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include <pawl/engine.hpp>

#include "jobs/steward.hpp"
#include "runner/runner.hpp"
#include "sources/webhook/webhooks.hpp"

namespace pawl::detail {

// Runs one job now, on the caller's thread, whatever it was waiting for.
[[nodiscard]] Result<JobReport> run_one_job(const Settings& settings, Store& store, const JobType& type,
                                            std::int64_t id);

// One run of all pipelines and job types: their runners, the steward, and the threads that step them.
class Run {
 public:
  // `settings` and `store` must outlive it. Unless `threaded`, nothing happens outside `step`.
  Run(const Settings& settings, Store& store, std::optional<Duration> drain, bool threaded);
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run();

  [[nodiscard]] bool threaded() const { return threaded_; }
  // Does all that can be done now, and returns when there will be more: `never` once every runner has ended.
  Instant step();
  // Returns once every runner has ended.
  void finish();
  [[nodiscard]] bool finished() const { return finished_; }

  // Any thread may call these.
  void request_stop();
  void nudge();
  [[nodiscard]] Summary summary() const;
  // By queue.
  [[nodiscard]] std::map<std::string, const Runner*> runners() const;
  [[nodiscard]] bool is_set_up() const { return order_.done >= order_.pipelines; }
  [[nodiscard]] bool is_stopping() const { return stop_requested_; }
  [[nodiscard]] Instant now() const { return clock_.now(); }
  [[nodiscard]] Webhooks& webhooks() { return webhooks_; }

 private:
  // It has a runner, or else it is the steward's.
  struct Lane {
    std::string name;  // Of its queue.
    std::unique_ptr<Connection> connection;
    Waker waker;
    std::unique_ptr<Runner> runner;
    std::thread thread;
    Instant wake = Instant::min();  // Unless it has a thread.
    bool ended = false;
    std::atomic<bool> dormant = false;  // That of processes, until the store has one.
  };

  [[nodiscard]] Instant step(Lane& lane, Instant now);
  [[nodiscard]] Instant step_those_due();
  void drive(Lane& lane);
  void rouse(Lane& lane);
  void listen();
  void wake_all();

  const Settings& settings_;
  Clock& clock_;
  bool threaded_;
  bool finished_ = false;
  std::unique_ptr<Log> log_;
  SetupOrder order_;
  Lull lull_{[this] { wake_all(); }};
  std::atomic<bool> woken_ = false;
  std::atomic<bool> steward_ended_ = false;
  std::atomic<std::size_t> runners_ = 0;  // Those that have not ended.
  Webhooks webhooks_;
  std::deque<Lane> lanes_;
  std::unique_ptr<Steward> steward_;
  std::unique_ptr<Connection> listener_;
  std::thread listening_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t running_ = 0;
  bool wants_news_ = false;
  std::atomic<bool> stop_requested_ = false;
};

}  // namespace pawl::detail
