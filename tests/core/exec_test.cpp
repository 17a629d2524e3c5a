// The handler that runs a program.

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <set>
#include <thread>

#include "io/descriptor.hpp"
#include "support/caller.hpp"
#include "support/eventually.hpp"

namespace pawl::test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

// Does `misdeed` for a call whose id is "bad", and answers any other with its process id.
Caller misbehaving(const std::string& misdeed, const HandlerOptions& settings = options()) {
  return shell(fmt::format("while read -r line; do case $line in *bad*) {};; *) answer $$;; esac; done", misdeed),
               settings);
}

Reply answered(const std::string& line) {
  return Caller{detail::make_exec_handler({{"sh", "-c", R"(read -r _; printf %s "$0")", line}}, options())}.call();
}

// As the kernel spells it, and 'X' if there is no such process.
char state_of(const std::string& process) {
  std::string stat;
  std::getline(std::ifstream{"/proc/" + process + "/stat"}, stat);
  return stat.empty() ? 'X' : stat.at(stat.rfind(')') + 2);
}

bool dies(const std::string& process) {
  return eventually([&] { return std::string_view{"XZ"}.contains(state_of(process)); });
}

TEST(Exec, AChildGetsTheCallAsOneLineWithoutCredentials) {
  const Reply reply = mirror().call({.id = "a\"1",
                                     .attempt = 2,
                                     .key = "\xFF%",
                                     .headers = {{"Authorization", "secret"}, {"city", "Köln"}, {"COOKIE", "secret"}},
                                     .payload = "{\r\n\"n\": 0.10000000000000000000001}\n"});
  EXPECT_EQ(reply.result, R"({"id":"a\"1","attempt":2,"key":"%FF%25","headers":{"city":"Köln"},)"
                          R"("payload":{  "n": 0.10000000000000000000001}})");
}

TEST(Exec, APayloadThatIsNotJsonIsTextOrElseRejected) {
  Caller caller = mirror();
  EXPECT_THAT(*caller.call({.payload = "a,b\n"}).result, HasSubstr(R"("payload":"a,b\n"})"));
  EXPECT_THAT(*caller.call({.payload = R"(1,"id":2)"}).result, HasSubstr(R"("payload":"1,\"id\":2"})"));
  EXPECT_THAT(*caller.call({.payload = ""}).result, HasSubstr(R"("payload":""})"));
  EXPECT_THAT(*caller.call().result, HasSubstr(R"("key":null,"headers":{},"payload":null})"));
  EXPECT_THAT(caller.call({.payload = "\"\xFF\""}), Is(Outcome::reject, "not UTF-8"));
}

TEST(Exec, AnAnswerIsTakenAsStated) {
  for (const Outcome outcome : {Outcome::ignored, Outcome::duplicate, Outcome::retry, Outcome::snooze, Outcome::reject,
                                Outcome::conflict, Outcome::unavailable, Outcome::fatal}) {
    const Reply reply = answered(
        fmt::format("\r\n\n{{\"outcome\":\"{}\",\"reason\":\"why\",\"after\":1.5}}\r\n\n", to_string(outcome)));
    EXPECT_THAT(reply, Is(outcome, fmt::format("the handler answered {}", to_string(outcome))));
    const bool logged = outcome == Outcome::unavailable || outcome == Outcome::fatal;
    EXPECT_EQ(reply.error.message.contains("why"), logged);
    EXPECT_EQ(reply.error.detail, logged ? "" : "why");
    EXPECT_EQ(reply.error.after, 1500ms);
  }
  EXPECT_EQ(answered(R"({"outcome":"snooze","after":"2m"})").error.after, 2min);
  EXPECT_EQ(answered(R"({"outcome":"snooze","after":"PT5M"})").error.after, 5min);
  EXPECT_EQ(answered(R"({"outcome":"done","result":[1.10, 1e999]})").result, "[1.10, 1e999]");
  EXPECT_EQ(answered(R"({"outcome":"done","result":"a\"b"})").result, "a\"b");
  EXPECT_EQ(answered(R"({"outcome":"done","result":null})").result, std::nullopt);
  EXPECT_EQ(shell("read -r _; answer 1", {.timeout = 60s}).call().result, std::nullopt);
}

TEST(Exec, NonsenseCostsAnAttemptAndStaysOutOfTheLog) {
  for (const std::string line :
       {"secret", R"(["secret"])", R"({"outcome":"secret"})", R"({"outcome":"snooze","reason":"secret"})",
        R"({"outcome":"retry","after":"secret"})", R"({"outcome":"snooze","after":-1,"reason":"secret"})"}) {
    const Reply reply = answered(line + "\n");
    EXPECT_THAT(reply, Is(Outcome::retry, "the handler"));
    EXPECT_THAT(reply.error.message, Not(HasSubstr("secret")));
    EXPECT_EQ(reply.error.detail, line);
  }
}

TEST(Exec, AChildThatMisbehavesCostsOneAttemptAndIsReplaced) {
  for (const auto& [misdeed, message] : std::map<std::string, std::string>{
           {"exit 3", "exited with status 3"},
           {"sleep 600 & exit 4", "exited with status 4"},
           {"kill -TERM $$", "killed by signal 15"},
           {"exec sleep 600 >&-", "closed its standard output"},
           {"echo hello", "not a JSON object"},
           {R"(printf '{"outcome":"done"}\n{"outcome":"done"}\n')", "more than one line"},
           {"cat /dev/zero", "longer than 4MiB"}}) {
    Caller caller = misbehaving(misdeed);
    const std::string first = *caller.call().result;
    EXPECT_EQ(caller.call().result, first);
    EXPECT_THAT(caller.call({.id = "bad"}), Is(Outcome::retry, message));
    EXPECT_EQ(state_of(first), 'X') << misdeed;
    EXPECT_THAT(caller.call(), is_done());
  }
}

TEST(Exec, AChildThatHangsTimesOut) {
  EXPECT_THAT(shell("sleep 600", options(1, 20ms)).call(), Is(Outcome::retry, "flush"));
  EXPECT_THAT(shell("yes ''", options(1, 20ms)).call(), Is(Outcome::retry, "timed out after 20ms"));
}

TEST(Exec, CancellingKillsTheWholeGroupAndLeavesTheOthersAlone) {
  Caller caller =
      shell(R"(sleep 600 & while read -r line; do case $line in *bad*) wait;; esac; answer $!; done)", options(2));
  const std::string grandchild = *caller.call().result;
  const Ticket stuck = caller.submit({.id = "bad"});
  const std::string other = *caller.call().result;
  caller->cancel(stuck);
  caller->cancel(stuck);
  EXPECT_THAT(caller.await(stuck), Is(Outcome::retry, "cancelled"));
  EXPECT_TRUE(dies(grandchild));
  EXPECT_EQ(caller.call().result, other);
}

TEST(Exec, WhatAChildDoesWhileIdleCostsNoAttempt) {
  Caller caller = shell(R"(while read -r _; do answer $$; kill -STOP $$; answer 0; kill -STOP $$; done)");
  const std::string killed = *caller.call().result;
  kill(std::stoi(killed), SIGKILL);
  ASSERT_TRUE(dies(killed));

  const std::string noisy = caller.call().result.value();
  const auto stopped = [&] { return state_of(noisy) == 'T'; };
  ASSERT_TRUE(eventually(stopped));
  kill(std::stoi(noisy), SIGCONT);
  ASSERT_TRUE(eventually(stopped));
  EXPECT_THAT(caller.call().result.value(), ::testing::AllOf(Not("0"), Not(noisy)));
}

TEST(Exec, ALateLineIsNotTakenForTheAnswerToAnUnreadCall) {
  Caller caller = shell("read -r _; answer $$; kill -STOP $$; answer 0; sleep 600");
  const std::string first = *caller.call().result;
  ASSERT_TRUE(eventually([&] { return state_of(first) == 'T'; }));
  const Ticket second = caller.submit();
  kill(std::stoi(first), SIGCONT);
  EXPECT_NE(caller.await(second).result.value(), "0");
}

TEST(Exec, AChildMayExitAfterEachAnswer) {
  Caller caller = shell(R"(read -r line; answer "$line")", options(4));
  for (int round = 0; round < 25; ++round) {
    std::vector<Ticket> tickets;
    for (int i = 0; i < 4; ++i) tickets.push_back(caller.submit({.id = fmt::format("<{}>", i)}));
    for (int i = 0; i < 4; ++i) EXPECT_THAT(caller.await(tickets[i]).result.value(), HasSubstr(fmt::format("<{}>", i)));
  }
}

TEST(Exec, AFreshChildThatNeverReadsMayBeAnOutageAndRaisesNoSignal) {
  EXPECT_EQ(shell("read -r _").call().evidence, detail::Evidence::stated);
  Caller caller = shell("exit 0");
  EXPECT_EQ(caller.call().evidence, detail::Evidence::ambiguous);
  EXPECT_THAT(caller.call(), Is(Outcome::retry, "exited with status 0"));
  EXPECT_THAT(caller.call({.payload = std::string(1 << 20, '1')}), Is(Outcome::retry, "exited with status 0"));
}

TEST(Exec, AChildMayAnswerWhileItStillReadsALargePayload) {
  const std::string payload(1 << 20, '1');
  Caller caller = shell(R"(printf '{"outcome":"done","result":'; head -n 1 | tr -d '\n'; echo '}')");
  for (int i = 0; i < 2; ++i) EXPECT_TRUE(caller.call({.payload = payload}).result.value().ends_with(payload + "}"));
}

TEST(Exec, AProgramThatCannotStartIsFatal) {
  for (const std::string program : {"no-such-program", "/dev/null"}) {
    EXPECT_THAT(Caller{detail::make_exec_handler({{program}}, options())}.call(), Is(Outcome::fatal, program));
  }
  EXPECT_THAT(shell("", {.directory = "/no/such/folder"}).call(), Is(Outcome::fatal, "/no/such/folder"));
}

TEST(Exec, RunningOutOfDescriptorsIsAnOutage) {
  Caller caller = mirror();
  rlimit before{};
  getrlimit(RLIMIT_NOFILE, &before);
  // This leaves the two that a sanitizer needs for a moment, but too few for a child.
  const rlimit low{.rlim_cur = detail::Descriptor{dup(STDERR_FILENO)}.get() + 5UL, .rlim_max = before.rlim_max};
  setrlimit(RLIMIT_NOFILE, &low);
  const Ticket ticket = caller.submit();
  setrlimit(RLIMIT_NOFILE, &before);
  EXPECT_THAT(caller.await(ticket), Is(Outcome::unavailable, "Too many open files"));
  EXPECT_THAT(caller.call(), is_done());
}

TEST(Exec, AChildInheritsNoDescriptorAndNoSignalSetting) {
  const detail::Descriptor inheritable{fcntl(STDERR_FILENO, F_DUPFD, 100)};
  Caller caller = shell(
      fmt::format(R"(read -r _; [ -e /proc/$$/fd/{} ] || answer "\"$(pwd)\""; read -r _; kill $$)", inheritable.get()),
      {.wants_results = true, .directory = "/proc"});
  const auto disposition = std::signal(SIGTERM, SIG_IGN);
  std::jthread{[&] {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    EXPECT_EQ(caller.call().result, "/proc");
  }}.join();
  std::signal(SIGTERM, disposition);
  // It has also outlived the thread that started it.
  EXPECT_THAT(caller.call(), Is(Outcome::retry, "SIGTERM"));
}

TEST(Exec, AnIdleChildSeesTheEndOfItsInputBeforeItIsKilled) {
  const std::string mark = fmt::format("{}pawl-farewell-{}", ::testing::TempDir(), getpid());
  Caller caller = shell(fmt::format("while read -r _; do answer $$; done; : >'{}'; sleep 600", mark));
  const std::string child = *caller.call().result;
  caller.destroy();
  EXPECT_EQ(state_of(child), 'X');
  EXPECT_TRUE(std::filesystem::remove(mark));
}

TEST(Exec, NoDescendantOutlivesAKilledParent) {
  const std::string list = fmt::format("{}pawl-descendants-{}", ::testing::TempDir(), getpid());
  const auto call_and_die = [&] {
    Caller caller = shell(fmt::format("read -r _; sleep 600 & echo $$ $! >'{}'; answer 1; wait", list));
    caller.call();
    raise(SIGKILL);
  };
  EXPECT_EXIT(call_and_die(), ::testing::KilledBySignal(SIGKILL), "");
  std::string child;
  std::string grandchild;
  ASSERT_TRUE(std::ifstream{list} >> child >> grandchild);
  EXPECT_TRUE(dies(child));
  EXPECT_TRUE(dies(grandchild));
  std::filesystem::remove(list);
}

}  // namespace
}  // namespace pawl::test
