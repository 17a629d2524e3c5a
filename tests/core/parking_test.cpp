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
