#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include <pawl/engine.hpp>

#include "runner/runner.hpp"

namespace pawl::detail {

// One run of all pipelines: their runners, and the threads that step them.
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

 private:
  struct Lane {
    std::string name;
    std::unique_ptr<Connection> connection;
    Waker waker;
    std::unique_ptr<Runner> runner;
    std::thread thread;
  };

  void drive(Lane& lane);

  const Settings& settings_;
  Clock& clock_;
  bool threaded_;
  bool finished_ = false;
  std::unique_ptr<Log> log_;
  SetupOrder order_;
  std::deque<Lane> lanes_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t running_ = 0;
  bool stop_requested_ = false;
};

}  // namespace pawl::detail
