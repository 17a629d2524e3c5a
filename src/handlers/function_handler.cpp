#include <algorithm>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>

#include "core/text.hpp"
#include "core/user_code.hpp"
#include "handlers/replies.hpp"

namespace pawl::detail {
namespace {

struct Task {
  Ticket ticket = 0;
  Call call{};
};

Task take_first(std::deque<Task>& queue) {
  Task task = std::move(queue.front());
  queue.pop_front();
  return task;
}

// False if that call is not waiting.
bool withdraw(Ticket ticket, std::deque<Task>& queue, std::vector<Reply>& replies) {
  const auto task = std::ranges::lower_bound(queue, ticket, {}, &Task::ticket);
  if (task == queue.end() || task->ticket != ticket) return false;
  queue.erase(task);
  replies.push_back({.ticket = ticket, .error = cancelled()});
  return true;
}

Reply run(const Function& function, Task task, const HandlerOptions& options, Instant deadline) {
  Reply reply{.ticket = task.ticket};
  if (Result<> result = call_user_code([&] { return function(task.call); }); !result) {
    reply.error = std::move(result).error();
  }
  const Outcome outcome = reply.error.outcome;
  if (outcome == Outcome::done) {
    if (options.wants_results || task.call.of_process) reply.result = std::move(task.call.result);
  } else if (outcome != Outcome::ignored && outcome != Outcome::duplicate && steady_now() >= deadline) {
    // Whatever it says, it may have failed only because it was asked to stop.
    const std::string said = reply.error.text();
    reply.error = timed_out(options);
    reply.error.detail = printable(said);
  }
  return reply;
}

// It has no timeout, so that a simulation does not depend on the real clock.
class InlineHandler final : public Handler {
 public:
  InlineHandler(Function function, HandlerOptions options)
      : function_{std::move(function)}, options_{std::move(options)} {}

  void submit(Ticket ticket, Call call) override { queue_.push_back({ticket, std::move(call)}); }

  void reap(std::vector<Reply>& replies, Duration /*wait*/) override {
    hand_over(withdrawn_, replies);
    while (!queue_.empty()) replies.push_back(run(function_, take_first(queue_), options_, never));
  }

  void cancel(Ticket ticket) override { withdraw(ticket, queue_, withdrawn_); }
  void wake() override {}

 private:
  Function function_;
  HandlerOptions options_;
  std::deque<Task> queue_;
  std::vector<Reply> withdrawn_;
};

// While calls are queued and a thread could be free, exactly one is on its way to them; as it takes a call it summons
// the next. So quick calls share a wake-up, and none waits behind a slow one.
class ThreadedHandler final : public Handler {
 public:
  ThreadedHandler(Function function, HandlerOptions options)
      : function_{std::move(function)}, options_{std::move(options)} {}

  ~ThreadedHandler() override {
    std::unique_lock lock{mutex_};
    closing_ = true;
    queue_.clear();
    summons_.notify_all();
    stop_calls(lock, [](const Worker&) { return true; });
    lock.unlock();
    for (Worker& worker : workers_) worker.thread.join();
  }

  void submit(Ticket ticket, Call call) override {
    std::unique_lock lock{mutex_};
    queue_.push_back({ticket, std::move(call)});
    summon_and_unlock(lock);
  }

  void reap(std::vector<Reply>& replies, Duration wait) override {
    std::unique_lock lock{mutex_};
    const Instant now = steady_now();
    if (now >= next_deadline_) stop_overdue(lock, now);
    wait = std::min<Duration>({wait, next_deadline_ - now, std::chrono::minutes{1}});
    if (replies_.empty() && !woken_ && wait > Duration{}) {
      reaper_waits_ = true;
      news_.wait_for(lock, wait, [this] { return woken_ || !replies_.empty(); });
    }
    reaper_waits_ = woken_ = false;
    reaped_.swap(replies_);
    lock.unlock();
    hand_over(reaped_, replies);
  }

  void cancel(Ticket ticket) override {
    std::unique_lock lock{mutex_};
    if (withdraw(ticket, queue_, replies_)) return;
    stop_calls(lock, [&](const Worker& worker) { return worker.ticket == ticket; });
  }

  void wake() override {
    const std::scoped_lock lock{mutex_};
    woken_ = true;
    if (std::exchange(reaper_waits_, false)) news_.notify_one();
  }

 private:
  struct Worker {
    std::optional<Ticket> ticket;  // Of the call that it runs, until that is asked to stop.
    Instant deadline = never;
    std::stop_source stop;  // Serves one call after another, until it is used.
    std::thread thread;
  };

  void summon_and_unlock(std::unique_lock<std::mutex>& lock) {
    const bool summons = !summoned_ && !queue_.empty() && (idle_count_ > 0 || hire());
    summoned_ = summoned_ || summons;
    lock.unlock();
    if (summons) summons_.notify_one();
  }

  bool hire() {
    if (std::ssize(workers_) >= options_.concurrency) return false;
    Worker& worker = workers_.emplace_back();
    try {
      worker.thread = std::thread{[this, &worker] { work(worker); }};
    } catch (const std::system_error& error) {
      workers_.pop_back();
      while (workers_.empty() && !queue_.empty()) {
        replies_.push_back({.ticket = take_first(queue_).ticket,
                            .error = unavailable("cannot start a thread: " + error.code().message()).error()});
      }
      return false;
    }
    ++idle_count_;
    return true;
  }

  void work(Worker& worker) {
    std::unique_lock lock{mutex_};
    while (true) {
      summons_.wait(lock, [this] { return summoned_ || closing_; });
      if (closing_) return;
      summoned_ = false;
      --idle_count_;
      while (!queue_.empty()) run_first(worker, lock);
      ++idle_count_;
    }
  }

  void run_first(Worker& worker, std::unique_lock<std::mutex>& lock) {
    Task task = take_first(queue_);
    task.call.stop = worker.stop.get_token();
    worker.ticket = task.ticket;
    const Instant deadline = worker.deadline = deadline_of(options_);
    summon_and_unlock(lock);

    Reply reply = run(function_, std::move(task), options_, deadline);

    lock.lock();
    worker.ticket.reset();
    replies_.push_back(std::move(reply));
    if (!std::exchange(reaper_waits_, false)) return;
    lock.unlock();
    news_.notify_one();
    lock.lock();
  }

  void stop_overdue(std::unique_lock<std::mutex>& lock, Instant now) {
    next_deadline_ = deadline_of(options_);  // That of any call yet to begin is later.
    for (const Worker& worker : workers_) {
      if (worker.ticket && worker.deadline > now) next_deadline_ = std::min(next_deadline_, worker.deadline);
    }
    stop_calls(lock, [&](const Worker& worker) { return worker.deadline <= now; });
  }

  template <class Predicate>
  void stop_calls(std::unique_lock<std::mutex>& lock, const Predicate& is_meant) {
    std::vector<std::stop_source> stops;
    for (Worker& worker : workers_) {
      if (!worker.ticket || !is_meant(worker)) continue;
      worker.ticket.reset();
      stops.push_back(std::exchange(worker.stop, {}));
    }
    lock.unlock();  // A request to stop runs the user's callbacks.
    for (const std::stop_source& stop : stops) stop.request_stop();
    lock.lock();
  }

  const Function function_;
  const HandlerOptions options_;
  std::vector<Reply> reaped_;
  Instant next_deadline_{};

  std::mutex mutex_;  // Guards all that follows.
  std::condition_variable summons_;
  std::condition_variable news_;
  std::deque<Task> queue_;
  std::vector<Reply> replies_;
  std::deque<Worker> workers_;
  int idle_count_ = 0;
  bool summoned_ = false;
  bool reaper_waits_ = false;
  bool woken_ = false;
  bool closing_ = false;
};

}  // namespace

std::unique_ptr<Handler> make_function_handler(Function function, const HandlerOptions& options, bool threaded) {
  if (threaded) return std::make_unique<ThreadedHandler>(std::move(function), options);
  return std::make_unique<InlineHandler>(std::move(function), options);
}

}  // namespace pawl::detail
