#pragma once

// Drives a handler through the interface that the runner uses.

#include <gmock/gmock.h>

#include <map>

#include "handlers/handlers.hpp"

namespace pawl::test {

using namespace std::chrono_literals;
using detail::Handler;
using detail::HandlerOptions;
using detail::Reply;
using detail::Ticket;

// Submits calls and waits for their replies.
class Caller {
 public:
  explicit Caller(std::unique_ptr<Handler> handler) : handler_{std::move(handler)} {}

  Handler* operator->() { return handler_.get(); }
  void destroy() { handler_.reset(); }

  Ticket submit(Call call = {}) {
    handler_->submit(++latest_, std::move(call));
    return latest_;
  }

  Reply await(Ticket ticket) {
    const auto deadline = std::chrono::steady_clock::now() + 60s;
    while (!replies_.contains(ticket) && std::chrono::steady_clock::now() < deadline) reap(60s);
    return replies_.at(ticket);
  }

  Reply call(Call call = {}) { return await(submit(std::move(call))); }

  std::size_t reap(Duration wait) {
    std::vector<Reply> replies;
    handler_->reap(replies, wait);
    for (const Reply& reply : replies) {
      EXPECT_TRUE(replies_.emplace(reply.ticket, reply).second) << "a call got two replies";
    }
    return replies.size();
  }

 private:
  std::unique_ptr<Handler> handler_;
  Ticket latest_ = 0;
  std::map<Ticket, Reply> replies_;
};

MATCHER_P2(Is, outcome, message, "") {
  *result_listener << to_string(arg.error.outcome) << ": " << arg.error.text();
  return arg.error.outcome == outcome && arg.error.message.contains(message);
}
inline auto is_done() { return Is(Outcome::done, ""); }

inline HandlerOptions options(int concurrency = 1, Duration timeout = Duration::max()) {
  return {.concurrency = concurrency, .timeout = timeout, .wants_results = true};
}

// In the script, `answer X` is done with the result X.
inline Caller shell(const std::string& script, const HandlerOptions& settings = options()) {
  const std::string prelude = R"(answer() { printf '{"outcome":"done","result":%s}\n' "$1"; }; )";
  return Caller{detail::make_exec_handler({{"sh", "-c", prelude + script}}, settings)};
}

inline Caller mirror() { return shell(R"(while read -r line; do answer "$line"; done)"); }

}  // namespace pawl::test
