#include <algorithm>
#include <deque>

#include "handlers/exec_child.hpp"
#include "handlers/replies.hpp"

namespace pawl::detail {
namespace {

constexpr Duration dismissal_wait = std::chrono::milliseconds{500};

class ExecHandler final : public Handler {
 public:
  ExecHandler(Exec exec, const HandlerOptions& options) : exec_{std::move(exec)}, context_{.options = options} {}

  ~ExecHandler() override {
    for (ExecChild& child : children_) child.dismiss();
    const Instant deadline = steady_now() + dismissal_wait;
    for (const ExecChild& child : children_) child.await_exit(deadline - steady_now());
  }

  void submit(Ticket ticket, Call call) override {
    if (Result<std::string> line = call_line(call)) {
      ask({.ticket = ticket, .line = *std::move(line)});
    } else {
      context_.replies.push_back({.ticket = ticket, .error = std::move(line).error()});
    }
  }

  void reap(std::vector<Reply>& replies, Duration wait) override {
    wait = context_.replies.empty() ? std::min(wait, next_deadline_ - steady_now()) : Duration{};
    // No child starts within this loop, so no event is taken for that of its successor.
    for (const epoll_event& event : context_.poller.wait(wait)) {
      ExecChild& child = children_[ExecChild::place_of(event)];
      child.notice(event);
      next_deadline_ = std::min(next_deadline_, child.deadline());
    }
    if (const Instant now = steady_now(); now >= next_deadline_) expire(now);
    for (Question& question : std::exchange(context_.unasked, {})) ask(std::move(question));
    hand_over(context_.replies, replies);
  }

  void cancel(Ticket ticket) override {
    for (ExecChild& child : children_) {
      if (child.works_on(ticket)) child.cancel();
    }
  }

  void wake() override { context_.poller.wake(); }

 private:
  void ask(Question question) {
    ExecChild& child = take_idle();
    child.ask(std::move(question), exec_);
    next_deadline_ = std::min(next_deadline_, child.deadline());
  }

  // One that is running, if there is any.
  ExecChild& take_idle() {
    std::vector<std::size_t>& idle = context_.idle;
    if (idle.empty()) return children_.emplace_back(context_, children_.size());
    const auto running =
        std::find_if(idle.rbegin(), idle.rend(), [&](std::size_t place) { return children_[place].is_running(); });
    if (running != idle.rend()) std::swap(*running, idle.back());
    ExecChild& child = children_[idle.back()];
    idle.pop_back();
    return child;
  }

  void expire(Instant now) {
    next_deadline_ = never;
    for (ExecChild& child : children_) {
      if (child.deadline() <= now) child.expire();
      next_deadline_ = std::min(next_deadline_, child.deadline());
    }
  }

  Exec exec_;
  ExecContext context_;
  std::deque<ExecChild> children_;
  Instant next_deadline_ = never;  // No child's is earlier.
};

}  // namespace

std::unique_ptr<Handler> make_exec_handler(Exec exec, const HandlerOptions& options) {
  return std::make_unique<ExecHandler>(std::move(exec), options);
}

}  // namespace pawl::detail
