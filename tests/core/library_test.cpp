#include <fmt/core.h>

#include <algorithm>

#include "support/stores.hpp"

namespace pawl::test {
namespace {

using testing::CollectingSink;
using testing::Fail;
using testing::FailingSink;
using testing::MemorySource;

ON_EVERY_STORE(Library);

std::shared_ptr<MemorySource> numbers(std::initializer_list<int> values) {
  auto source = std::make_shared<MemorySource>();
  for (const int n : values) source->add(fmt::format(R"({{"n":{}}})", n));
  return source;
}

Pipeline into_table(std::shared_ptr<pawl::Source> source) {
  return {.name = "p",
          .source = std::move(source),
          .fields = {{.name = "n", .type = Type::integer}},
          .setup = "CREATE TABLE IF NOT EXISTS t (n bigint CHECK (n >= 0))",
          .sink = TableSink{.table = "t"}};
}

std::shared_ptr<pawl::Sink> inserting() {
  return make_sink(
      [](Transaction& tx, const Record& record) { return tx.execute("INSERT INTO t VALUES ($1)", {record["n"]}); });
}

TEST(Kit, RunsAPipelineWithNoFilesOrSleeping) {
  const auto sink = std::make_shared<CollectingSink>();
  const Pipeline pipeline{.name = "p",
                          .source = numbers({1, 2}),
                          .sink = std::make_shared<FailingSink>(sink, Fail::after_write),
                          .retry = {.delay = 10s}};
  Engine engine = must(Engine::create(testing::in_memory({pipeline})));

  EXPECT_EQ(engine.drain().pipelines.at("p").counts, (Counts{.read = 2, .done = 2}));
  EXPECT_THAT(sink->values(), ElementsAre(R"({"n":1})", R"({"n":2})"));
  EXPECT_EQ(sink->deliveries(), 3);
}

TEST(Kit, WrongSettingsAreRefusedBeforeAnythingRuns) {
  Pipeline pipeline = into_table(numbers({}));
  pipeline.dedupe = {"m"};
  EXPECT_THAT(Engine::create(testing::in_memory({pipeline})).error().message, HasSubstr("did you mean \"n\""));
}

TEST_P(Library, ASinkThatFailsBeforeOrAfterItsWriteAppliesEachRecordOnce) {
  for (const Fail when : {Fail::before_write, Fail::after_write}) {
    for (const Outcome outcome : {Outcome::retry, Outcome::unavailable}) {
      db = std::make_unique<TestStore>(GetParam());
      Pipeline pipeline = into_table(numbers({1, 2, 3}));
      pipeline.sink = std::make_shared<FailingSink>(inserting(), when, 2, outcome);
      EXPECT_EQ(engine(pipeline).drain().pipelines.at("p").counts, (Counts{.read = 3, .done = 3}));
      EXPECT_THAT(query("SELECT n FROM t"), ElementsAre("1", "2", "3"));
    }
  }
}

TEST_P(Library, AFailureThatTheSinkDropsStillFailsTheRecord) {
  Pipeline pipeline = into_table(numbers({1, -1, 2}));
  pipeline.sink = make_sink([](Transaction& tx, const Record& record) {
    static_cast<void>(tx.execute("INSERT INTO t VALUES (100)"));
    static_cast<void>(tx.execute("INSERT INTO t VALUES ($1)", {record["n"]}));
    return Result<>{};
  });
  EXPECT_EQ(engine(pipeline).drain().pipelines.at("p").counts.dead, 1);
  EXPECT_THAT(query("SELECT sum(n) FROM t"), ElementsAre("203"));
}

TEST_P(Library, RetriesDoubleWithJitterAndEndInADeadLetter) {
  std::vector<Instant> calls;
  Pipeline pipeline = into_table(numbers({1, 2, 3}));
  pipeline.retry = {.attempts = 5, .delay = 1s, .max_delay = 4s};
  pipeline.processor = [&](Record& record) -> Result<> {
    if (record.integer("n") != 2) return {};
    calls.push_back(db->clock->now());
    EXPECT_EQ(record.attempt(), calls.size());
    throw std::runtime_error{"not today"};
  };
  Engine running = engine(pipeline);
  EXPECT_EQ(running.drain().pipelines.at("p").counts, (Counts{.read = 3, .done = 2, .dead = 1}));

  ASSERT_EQ(calls.size(), 5);
  for (std::size_t i = 1; const Duration nominal : {1s, 2s, 4s, 4s}) {
    EXPECT_NEAR(static_cast<double>((calls[i] - calls[i - 1]).count()) / static_cast<double>(nominal.count()), 1,
                0.2001);
    ++i;
  }
  EXPECT_NE(calls[4] - calls[3], calls[3] - calls[2]);
  const DeadLetter letter = must(running.dead_letters("p")).at(0);
  EXPECT_EQ(letter.failure_class, "retry");
  EXPECT_EQ(letter.attempts, 5);
  EXPECT_EQ(letter.last_failure - letter.first_failure, calls[4] - calls[0]);
  EXPECT_THAT(letter.reason, HasSubstr("not today"));
}

TEST_P(Library, AnOutageOfMinutesSpendsNoAttemptAndMakesNoDeadLetter) {
  const Instant back_at = db->clock->now() + 3min;
  Pipeline pipeline = into_table(numbers({1, 2}));
  pipeline.retry.attempts = 1;
  pipeline.processor = [&](Record& record) {
    return record.integer("n") == 2 && db->clock->now() < back_at ? unavailable("down") : Result<>{};
  };
  Engine running = engine(pipeline);

  const PipelineReport impatient = running.drain(30s).pipelines.at("p");
  EXPECT_EQ(impatient.state, State::failed);
  EXPECT_THAT(impatient.reason, HasSubstr("gave up after waiting 30s: down"));
  EXPECT_EQ(impatient.counts, (Counts{.read = 1, .done = 1}));
  EXPECT_EQ(running.drain(10min).pipelines.at("p").counts, (Counts{.read = 1, .done = 1}));
}

TEST_P(Library, ADrainLeavesARetryThatIsNotDueWithinItsWait) {
  Pipeline pipeline = into_table(numbers({1, 2, 3}));
  pipeline.retry.delay = 5min;
  pipeline.processor = [](Record& record) { return record.integer("n") == 2 ? retry("later") : Result<>{}; };
  const PipelineReport report = engine(pipeline).drain().pipelines.at("p");
  EXPECT_EQ(report.state, State::stopped);
  EXPECT_EQ(report.reason, "source@1: later");
  EXPECT_THAT(query("SELECT next_offset FROM pawl_checkpoints"), ElementsAre("1"));
}

TEST_P(Library, AProcessorSetsFieldsAndChoosesOutcomes) {
  Pipeline pipeline = into_table(numbers({1, 2, 3, 4, 5}));
  pipeline.where = "n <> 5";
  pipeline.processor = [](Record& record) -> Result<> {
    const std::int64_t n = record.integer("n");
    EXPECT_NE(n, 5);
    record.set("n", n == 4 ? Value{"four"} : Value{10 * n});
    return n == 2 ? ignore() : n == 3 ? reject("no") : Result<>{};
  };
  EXPECT_EQ(engine(pipeline).drain().pipelines.at("p").counts, (Counts{.read = 5, .done = 1, .ignored = 2, .dead = 2}));
  EXPECT_THAT(query("SELECT n FROM t"), ElementsAre("10"));
}

TEST_P(Library, AFatalPipelineStopsAloneAndCommitsNothing) {
  Pipeline wrong = into_table(numbers({7, 8}));
  wrong.name = "wrong";
  wrong.processor = [](Record& record) { return record.integer("m") > 0 ? Result<>{} : ignore(); };
  Settings both = settings(wrong);
  both.pipelines.push_back(into_table(numbers({1})));
  const Summary summary = must(Engine::create(both)).drain();
  EXPECT_THAT(summary.pipelines.at("wrong").reason, HasSubstr("\"m\" is not one of the pipeline's fields"));
  EXPECT_EQ(summary.pipelines.at("p").state, State::stopped);
  EXPECT_THAT(query("SELECT pipeline, n FROM pawl_checkpoints, t"), ElementsAre("p|1"));
}

TEST_P(Library, AProcessorSeesARepeatOnlyIfTheFirstWasNotApplied) {
  const auto source = std::make_shared<MemorySource>(
      Lines{R"({"id":1,"n":1})", R"({"n":1, "id":1})", R"({"id":1,"n":9})", R"({"id":2,"n":-1})", R"({"id":2,"n":2})"});
  Lines seen;
  Pipeline pipeline = into_table(source);
  pipeline.fields.push_back({.name = "id"});
  pipeline.dedupe = {"id"};
  pipeline.processor = [&](Record& record) {
    seen.push_back(record.id() + ":" + record.text("n"));
    return Result<>{};
  };
  EXPECT_EQ(engine(pipeline).drain().pipelines.at("p").counts,
            (Counts{.read = 5, .done = 2, .duplicate = 1, .dead = 2}));
  source->add(R"({"id":2,"n":2})");
  EXPECT_EQ(engine(pipeline).drain().pipelines.at("p").counts.duplicate, 1);
  EXPECT_THAT(seen, ElementsAre("1:1", "2:-1", "2:2"));
  EXPECT_THAT(query("SELECT class FROM pawl_work ORDER BY id"), ElementsAre("conflict", "reject"));
}

TEST_P(Library, ADeadLetterKeepsTheMessageAndReplaysAtItsPosition) {
  const std::string odd{"\0\xFF", 2};
  const Message message{
      .value = R"({"n":5})",
      .key = odd,
      .headers = {{"traceparent", "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"}, {"x", odd}},
      .time = db->clock->now()};
  const auto source = numbers({1});
  source->add(message);
  bool mended = false;
  Pipeline pipeline = into_table(source);
  pipeline.sink = EachSink{"INSERT INTO t VALUES (:n * 100 + :_offset * 10 + :_seq)"};
  pipeline.processor = [&](Record& record) {
    std::string reason = odd;
    while (reason.size() < 1'000'000) reason += "é";
    return mended || record.integer("n") == 1 ? Result<>{} : reject(reason);
  };
  Engine running = engine(pipeline);
  running.drain();
  EXPECT_EQ(must(running.replay("p")), 1);
  EXPECT_EQ(running.drain().pipelines.at("p").counts.dead, 1);

  const std::vector<DeadLetter> letters = must(running.dead_letters("p"));
  ASSERT_EQ(letters.size(), 1);
  const Message& kept = letters[0].message;
  EXPECT_EQ(std::tie(kept.value, kept.key, kept.headers, kept.time),
            std::tie(message.value, message.key, message.headers, message.time));
  EXPECT_EQ(letters[0].trace_id, "0af7651916cd43dd8448eb211c80319c");
  EXPECT_EQ(letters[0].attempts, 2);
  EXPECT_LT(letters[0].reason.size(), 2100);
  EXPECT_TRUE(letters[0].reason.ends_with("é…"));

  mended = true;
  must(running.replay("p"));
  EXPECT_EQ(running.drain().pipelines.at("p").counts.done, 1);
  EXPECT_THAT(query("SELECT n FROM t ORDER BY n"), ElementsAre("100", "511"));
  EXPECT_THAT(must(running.dead_letters("p")), IsEmpty());
}

TEST_P(Library, ASourceOfOnesOwnResumesWhereItCommitted) {
  std::vector<std::int64_t> asked;
  const auto source = make_source([&](std::int64_t position, std::size_t /*limit*/) -> Result<Messages> {
    asked.push_back(position);
    if (asked.size() == 1) return unavailable("warming up");
    return position > 100 ? Messages{} : Messages{{.offset = 100, .value = R"({"n":1})"}};
  });
  engine(into_table(source)).drain();
  engine(into_table(source)).drain();
  EXPECT_THAT(asked, ElementsAre(0, 0, 101, 101));
  EXPECT_THAT(query("SELECT n FROM t"), ElementsAre("1"));
}

TEST(Inbox, ForgetsAnIdOnceItHasExpired) {
  const auto clock = std::make_shared<testing::ManualClock>();
  const auto source = numbers({1});
  Pipeline pipeline = into_table(source);
  pipeline.dedupe = {"n"};
  Engine engine = must(Engine::create(testing::in_memory({pipeline}, clock)));
  const auto send_again_after = [&](Duration wait) {
    engine.step();
    clock->advance(wait);
    source->add(R"({"n":1})");
    engine.step();
    return engine.summary().pipelines.at("p").counts;
  };
  EXPECT_EQ(send_again_after(std::chrono::days{29}), (Counts{.read = 2, .done = 1, .duplicate = 1}));
  EXPECT_EQ(send_again_after(std::chrono::days{2}), (Counts{.read = 3, .done = 2, .duplicate = 1}));
}

}  // namespace
}  // namespace pawl::test
