// The handler that runs a function.

#include <atomic>
#include <future>
#include <latch>
#include <set>
#include <thread>

#include "support/caller.hpp"

namespace pawl::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

Caller threaded(Function function, const HandlerOptions& settings = options()) {
  return Caller{detail::make_function_handler(std::move(function), settings, true)};
}

void await_stop(const Call& call) {
  std::promise<void> stopped;
  const std::stop_callback callback{call.stop, [&] { stopped.set_value(); }};
  stopped.get_future().wait();
}

TEST(Functions, WhatAFunctionReturnsOrThrowsIsItsReply) {
  const Function function = [](Call& call) -> Result<> {
    call.result = "42";
    if (call.id == "throw") throw std::runtime_error{"secret"};
    if (call.id == "snooze") return snooze(5s);
    return call.id == "odd" ? failure(Outcome::done, "") : Result<>{};
  };
  for (const bool with_threads : {false, true}) {
    Caller caller{detail::make_function_handler(function, options(), with_threads)};
    EXPECT_EQ(caller.call().result, "42");
    EXPECT_EQ(caller.call({.id = "odd"}).result, "42");
    EXPECT_EQ(caller.call({.id = "snooze"}).error.after, 5s);
    EXPECT_THAT(caller.call({.id = "throw"}), Is(Outcome::retry, "exception"));
    EXPECT_EQ(Caller{detail::make_function_handler(function, {}, with_threads)}.call().result, std::nullopt);
  }
}

TEST(Functions, NoCallWaitsBehindASlowOneAndThreadsAreReused) {
  constexpr int concurrency = 8;
  std::optional<std::latch> all_running;
  std::mutex mutex;
  std::set<pid_t> threads;
  Caller caller = threaded(
      [&](Call&) {
        all_running->arrive_and_wait();
        const std::scoped_lock lock{mutex};
        threads.insert(gettid());
        return Result<>{};
      },
      options(concurrency));
  for (int round = 0; round < 50; ++round) {
    all_running.emplace(concurrency);
    std::vector<Ticket> tickets;
    for (int i = 0; i < concurrency; ++i) tickets.push_back(caller.submit());
    for (const Ticket ticket : tickets) EXPECT_THAT(caller.await(ticket), is_done());
  }
  EXPECT_EQ(threads.size(), concurrency);
}

TEST(Functions, ATimeoutAsksToStopAndOnlyAFailureIsBlamedOnIt) {
  Caller caller = threaded(
      [](Call& call) {
        await_stop(call);
        return call.id == "fails" ? reject("interrupted") : Result<>{};
      },
      options(1, 10ms));
  EXPECT_THAT(caller.call({.id = "fails"}), Is(Outcome::retry, "timed out after 10ms"));
  EXPECT_THAT(caller.call(), is_done());
}

TEST(Functions, ACancelledCallIsOverOnlyWhenItsFunctionReturns) {
  std::latch began{1};
  std::latch may_return{1};
  std::vector<std::string> ran;
  Caller caller = threaded([&](Call& call) -> Result<> {
    ran.push_back(call.id);
    if (call.id != "slow") return call.stop.stop_requested() ? retry("stopped") : Result<>{};
    began.count_down();
    await_stop(call);
    may_return.wait();
    return {};
  });
  const Ticket slow = caller.submit({.id = "slow"});
  began.wait();
  caller->cancel(slow);
  EXPECT_EQ(caller.reap(1ms), 0);

  const Ticket queued = caller.submit({.id = "queued"});
  caller->cancel(queued);
  EXPECT_THAT(caller.await(queued), Is(Outcome::retry, "cancelled"));
  may_return.count_down();
  EXPECT_THAT(caller.await(slow), is_done());
  EXPECT_THAT(caller.call({.id = "next"}), is_done());
  EXPECT_THAT(ran, ::testing::ElementsAre("slow", "next"));
}

TEST(Functions, DestructionStopsAndAwaitsTheOpenCalls) {
  std::latch began{1};
  bool returned = false;
  Caller caller = threaded([&](Call& call) {
    began.count_down();
    await_stop(call);
    returned = true;
    return Result<>{};
  });
  caller.submit();
  began.wait();
  caller.destroy();
  EXPECT_TRUE(returned);
}

TEST(Functions, WithoutThreadsCallsRunInOrderInsideReap) {
  std::string ran;
  const Function function = [&](Call& call) {
    ran += call.id;
    return Result<>{};
  };
  Caller caller{detail::make_function_handler(function, options(3), false)};
  caller.submit({.id = "a"});
  caller->cancel(caller.submit({.id = "b"}));
  caller.submit({.id = "c"});
  EXPECT_EQ(ran, "");
  EXPECT_EQ(caller.reap(Duration::max()), 3);
  EXPECT_EQ(caller.reap(Duration::max()), 0);
  EXPECT_EQ(ran, "ac");
}

TEST(Handlers, AWakeIsNeverLost) {
  std::array callers{mirror(), mirror(), threaded([](Call&) { return Result<>{}; })};
  callers[1].call();  // Before its first call, a handler waits in another way.
  const auto start = std::chrono::steady_clock::now();
  for (Caller& caller : callers) {
    for (int i = 0; i < 100; ++i) {
      const std::jthread waker{[&] { caller->wake(); }};
      caller.reap(Duration::max());
    }
  }
  EXPECT_LT(std::chrono::steady_clock::now() - start, 50s);
}

}  // namespace
}  // namespace pawl::test
