// A pipeline with a handler through the library, with a manual clock: lanes, parking and `transform`.

#include <fmt/core.h>

#include "support/stores.hpp"

namespace pawl::test {
namespace {

using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;

class Parking : public EveryStore {
 protected:
  // Each name is a record, and its first letter the key.
  void add(const Lines& names) {
    for (const std::string& name : names) source->add(fmt::format(R"({{"k":"{}","name":"{}"}})", name[0], name));
  }
  Engine start() {
    pipeline.sink =
        HandlerSink{.call =
                        [this](Call& call) {
                          calls.push_back(pipeline.transform.text.empty() ? call.fields.at("name").text()
                                                                          : call.id + " " + call.payload.value_or(""));
                          return failing.contains(calls.back()) ? retry("not yet") : Result<>{};
                        },
                    .on_result = "INSERT INTO applied SELECT name FROM batch"};
    return engine(pipeline);
  }
  Lines applied() { return query("SELECT name FROM applied ORDER BY name"); }

  std::shared_ptr<testing::MemorySource> source = std::make_shared<testing::MemorySource>();
  Pipeline pipeline{.name = "p",
                    .source = source,
                    .fields = {{.name = "k"}, {.name = "name"}},
                    .key = "k",
                    .setup = "CREATE TABLE IF NOT EXISTS applied (name text)",
                    .concurrency = 4,
                    .retry = {.attempts = 3, .gaps = {1h}}};
  Lines calls;
  std::set<std::string> failing;
};
RUN_ON_EVERY_STORE(Parking);

TEST_P(Parking, AKeyThatWaitsHoldsUpOnlyItselfAcrossRestarts) {
  failing = {"a1"};
  add({"a1", "b1", "a2", "b2"});
  EXPECT_EQ(start().drain().pipelines.at("p").parked, 2);
  add({"a3", "b3"});
  EXPECT_EQ(start().drain().pipelines.at("p").parked, 3);
  EXPECT_THAT(applied(), ElementsAre("b1", "b2", "b3"));

  failing.clear();
  calls.clear();
  db->clock->advance(1h);
  add({"a4"});
  const PipelineReport report = start().drain().pipelines.at("p");
  EXPECT_THAT(calls, ElementsAre("a1", "a2", "a3", "a4"));
  EXPECT_EQ(report.counts, (Counts{.read = 4, .done = 4}));
  EXPECT_THAT(query("SELECT * FROM pawl_work"), IsEmpty());
}

TEST_P(Parking, ARefusedRecordIsNotLostToThoseTakenAfterIt) {
  pipeline.retry.gaps = {500ms};  // Too short to be parked while the run lasts.
  failing = {"a11"};
  add({"a11", "b12", "c13", "d14"});
  Engine first = start();
  first.step();
  EXPECT_EQ(first.stop().pipelines.at("p").parked, 1);
  failing.clear();
  start().drain();
  EXPECT_THAT(calls, ElementsAre("a11", "b12", "c13", "d14", "a11"));
  EXPECT_THAT(applied(), SizeIs(4));
}

TEST_P(Parking, ARecordOutOfAttemptsIsADeadLetterAndItsKeyGoesOn) {
  failing = {"a1"};
  add({"a1", "a2"});
  Engine engine = start();
  EXPECT_EQ(engine.drain(2h).pipelines.at("p").counts, (Counts{.read = 2, .done = 1, .dead = 1, .retried = 2}));
  EXPECT_THAT(calls, ElementsAre("a1", "a1", "a1", "a2"));
  EXPECT_EQ(must(engine.dead_letters("p")).at(0).attempts, 3);
  failing.clear();
  must(engine.replay("p"));
  engine.drain();
  EXPECT_THAT(applied(), ElementsAre("a1", "a2"));
}

TEST_P(Parking, ARepeatOfAParkedRecordIsCalledOnlyIfThatNeverSucceeds) {
  pipeline.dedupe = {"name"};
  failing = {"a1"};
  add({"a1", "a1", "b1"});
  start().drain();
  failing.clear();
  db->clock->advance(1h);
  EXPECT_EQ(start().drain().pipelines.at("p").counts, (Counts{.read = 2, .done = 1, .duplicate = 1}));
  EXPECT_THAT(calls, ElementsAre("a1", "b1", "a1"));
}

TEST_P(Parking, NothingIsParkedOrCommittedPastAFailureThatWouldStop) {
  pipeline.on_failure = OnFailure::stop;
  failing = {"b1"};
  add({"a1", "b1", "c1"});
  const PipelineReport report = start().drain(2h).pipelines.at("p");
  EXPECT_EQ(report.state, State::failed);
  EXPECT_THAT(applied(), ElementsAre("a1"));
  EXPECT_THAT(query("SELECT * FROM pawl_work"), IsEmpty());
}

TEST_P(Parking, TransformMakesNoneOneOrSeveralCallsOfARecord) {
  pipeline.transform = R"(WITH copies (n) AS (VALUES (1), (2))
                          SELECT _seq, name || '/' || n AS payload FROM batch, copies WHERE n < length(name) ORDER BY n;)";
  add({"a", "b1", "c12"});
  EXPECT_EQ(start().drain().pipelines.at("p").counts, (Counts{.read = 3, .done = 2, .ignored = 1}));
  EXPECT_THAT(calls, UnorderedElementsAre("source@1 b1/1", "source@2#1 c12/1", "source@2#2 c12/2"));
}

constexpr const char* to_each_letter = R"(
  WITH places (n) AS (VALUES (1), (2), (3))
  SELECT _seq, substr(name, n, 1) AS key, substr(name, n, 1) || ' of ' || name AS payload
  FROM batch, places WHERE n <= length(name) ORDER BY n)";

TEST_P(Parking, EachCallOfAFanOutWaitsBehindItsOwnKeyAndIsMadeAsItWasFirst) {
  pipeline.transform = to_each_letter;
  pipeline.dedupe = {"name"};
  failing = {"abc#2 b of abc"};
  add({"abc", "abc", "bc", "b", "c"});
  EXPECT_EQ(start().drain().pipelines.at("p").parked, 3);
  EXPECT_THAT(calls,
              UnorderedElementsAre("abc#1 a of abc", "abc#2 b of abc", "abc#3 c of abc", "bc#2 c of bc", "c c of c"));

  calls.clear();
  failing.clear();
  pipeline.transform = "SELECT _seq, 'changed' AS payload FROM batch";
  start().drain(2h);
  EXPECT_THAT(calls, ElementsAre("abc#2 b of abc", "bc#1 b of bc", "b changed"));
  EXPECT_THAT(applied(), ElementsAre("abc", "abc", "abc", "b", "bc", "bc", "c"));
  EXPECT_THAT(query("SELECT done, duplicate FROM pawl_pipelines"), ElementsAre("4|1"));
}

TEST_P(Parking, ACallOfAFanOutIsADeadLetterByItselfAndIsReplayedAlone) {
  pipeline.transform = to_each_letter;
  pipeline.retry = {.attempts = 1};
  failing = {"source@0#2 b of abc"};
  add({"abc"});
  Engine engine = start();
  engine.drain();
  EXPECT_THAT(calls, SizeIs(3));
  EXPECT_EQ(must(engine.dead_letters("p")).at(0).origin, "source@0#2");
  calls.clear();
  failing.clear();
  must(engine.replay("p"));
  engine.drain();
  EXPECT_THAT(calls, ElementsAre("source@0#2 b of abc"));
  EXPECT_THAT(query("SELECT * FROM pawl_work"), IsEmpty());
}

TEST_P(Parking, ACallOfAFanOutThatFailsStopsAPipelineThatSaysSo) {
  pipeline.transform = to_each_letter;
  pipeline.retry = {.attempts = 1};
  pipeline.on_failure = OnFailure::stop;
  failing = {"source@0#2 b of ab"};
  add({"ab"});
  Engine engine = start();
  EXPECT_THAT(engine.drain().pipelines.at("p").reason, HasSubstr("source@0#2"));
  EXPECT_THAT(must(engine.dead_letters("p")), IsEmpty());
  failing.clear();
  EXPECT_FALSE(engine.drain().failed());
  EXPECT_THAT(applied(), SizeIs(2));
}

TEST_P(Parking, NothingIsCalledPastARecordThatStopsThePipelineBeforeItsCall) {
  pipeline.on_failure = OnFailure::stop;
  pipeline.dedupe = {"k"};
  for (const char* bad : {"{bad", R"({"k":"a","name":"a2"})"}) {
    source = std::make_shared<testing::MemorySource>();
    pipeline.source = source;
    pipeline.name += "x";
    calls.clear();
    add({"a1"});
    source->add(bad);
    add({"b1"});
    EXPECT_TRUE(start().drain().failed());
    EXPECT_THAT(calls, ElementsAre("a1"));
  }
}

TEST_P(Parking, MaxRejectedCountsParkedRecordsButNotAFewThatParkingHasGathered) {
  for (const int good : {0, 200}) {
    source = std::make_shared<testing::MemorySource>();
    pipeline.source = source;
    pipeline.name += "x";
    pipeline.key.clear();
    for (int n = 0; n < 150 + good; ++n) {
      add({fmt::format("n{}", n)});
      if (n < 150) failing.insert(fmt::format("n{}", n));
    }
    EXPECT_EQ(start().drain(3h).pipelines.at(pipeline.name).reason.contains("max_rejected"), good == 0);
  }
}

TEST_P(Parking, ATransformWithoutItsColumnsFailsBeforeAnyRecord) {
  pipeline.transform = "SELECT name FROM batch";
  EXPECT_THAT(start().drain().pipelines.at("p").reason, HasSubstr("must select `_seq` and `payload`"));
}

TEST_P(Parking, OnlyTheProcessThatStartedLastCallsTheHandler) {
  Engine older = start();
  older.step();
  Engine newer = start();
  newer.step();
  add({"a1"});
  db->clock->advance(1s);
  older.step();
  EXPECT_THAT(calls, IsEmpty());
  EXPECT_THAT(older.summary().pipelines.at("p").reason, HasSubstr("another process"));
  newer.step();
  newer.stop();
  add({"a2"});
  db->clock->advance(2s);
  older.step();
  EXPECT_THAT(calls, ElementsAre("a1", "a2"));
}

}  // namespace
}  // namespace pawl::test
