// Jobs through the library, with a manual clock.

#include <fmt/core.h>

#include "support/stores.hpp"

namespace pawl::test {
namespace {

using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;

class Jobs : public EveryStore {
 protected:
  // By default a type "t", whose handler notes each payload and then asks `answer`.
  Engine node(JobType type = {}, std::vector<JobType> others = {}) {
    others.insert(others.begin(), std::move(type));
    for (JobType& one : others) {
      if (one.name.empty()) one.name = "t";
      if (one.handler.index() != 0) continue;
      one.handler = HandlerSink{.call = [this](Call& call) {
        calls.push_back(call.payload.value_or(""));
        return answer(call);
      }};
    }
    Settings all = settings({});
    all.pipelines.clear();
    all.jobs = std::move(others);
    Engine engine = must(Engine::create(std::move(all)));
    must(engine.jobs());  // Makes the store.
    return engine;
  }
  void insert(const std::string& columns, const std::string& rows) {
    db->execute(fmt::format("INSERT INTO pawl_enqueue ({}) VALUES {}", columns, rows));
  }
  void insert_many(int count, const std::string& key) {
    db->execute(fmt::format(R"(WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < {})
                               INSERT INTO pawl_enqueue (type, payload, exclusive_key) SELECT 't', n, {} FROM s)",
                            count, key));
  }
  void pass(Engine& engine, Duration time) {
    db->clock->advance(time);
    engine.step();
  }

  Lines calls;
  std::function<Result<>(Call&)> answer = [](Call&) -> Result<> { return {}; };
};
RUN_ON_EVERY_STORE(Jobs);

TEST_P(Jobs, ExistJustIfTheirTransactionCommits) {
  Engine engine = node();
  db->execute("SELECT 1");
  {
    Tx tx = must(Tx::begin(*db->connection));
    must(tx.execute("INSERT INTO pawl_enqueue (type, payload) VALUES ('t', 'undone')"));
  }
  insert("type, payload", "('t', 'kept'), ('other', 'not ours')");
  EXPECT_EQ(engine.drain().jobs.at("t").done, 1);
  EXPECT_THAT(calls, ElementsAre("kept"));
  EXPECT_THAT(must(engine.jobs()), SizeIs(1));
}

TEST_P(Jobs, GoByPriorityAndThenByArrival) {
  Engine engine = node({.priority = 5});
  insert("type, payload, priority", "('t', 'low', 1), ('t', 'usual', NULL), ('t', 'high', 9), ('t', 'usual too', 5)");
  engine.step();
  EXPECT_THAT(calls, ElementsAre("high", "usual", "usual too", "low"));
}

TEST_P(Jobs, WaitUntilTheyAreDue) {
  Engine engine = node();
  must(engine.enqueue({.type = "t", .payload = "later", .run_at = db->clock->now() + 24h}));
  pass(engine, 24h - 1s);
  EXPECT_THAT(calls, IsEmpty());
  pass(engine, 1s);
  EXPECT_THAT(calls, ElementsAre("later"));
}

TEST_P(Jobs, ANodeClaimsOnlyItsPriorityRange) {
  Engine engine = node({.priority_range = {.min = 10, .max = 20}});
  insert("type, payload, priority", "('t', 'below', 9), ('t', 'in', 10), ('t', 'above', 21)");
  engine.step();
  insert("type, payload", "('t', 'default')");
  engine.step();
  EXPECT_THAT(calls, ElementsAre("in"));
}

TEST_P(Jobs, AUniqueKeyDropsRepeatsUntilItsJobIsDone) {
  Engine engine = node();
  insert("type, payload, unique_key", "('t', 'first', 'u'), ('t', 'repeat', 'u')");
  answer = [this](Call& call) -> Result<> {
    if (call.payload == "first") insert("type, payload, unique_key", "('t', 'meanwhile', 'u')");
    return {};
  };
  engine.step();
  insert("type, payload, unique_key", "('t', 'afterwards', 'u')");
  engine.step();
  EXPECT_THAT(calls, ElementsAre("first", "afterwards"));
}

TEST_P(Jobs, RetryByTheirListAndThenAreAnIncidentWithItsHistory) {
  Engine engine = node({.retry = Retry{.attempts = 3, .gaps = {5min, 1h}}});
  answer = [](Call& call) { return retry(fmt::format("no {}", call.attempt)); };
  insert("type, business_key", "('t', 'case-17')");
  engine.step();
  for (const Duration gap : {Duration{5min}, Duration{1h}}) {
    const std::size_t before = calls.size();
    pass(engine, gap - 1s);
    EXPECT_THAT(calls, SizeIs(before));
    pass(engine, 1s);
    EXPECT_THAT(calls, SizeIs(before + 1));
  }
  const StoredJob job = must(engine.jobs()).at(0);
  EXPECT_EQ(fmt::format("{} {} {} {}", job.state, job.job.business_key, job.attempts, job.reason),
            "incident case-17 3 no 3");
  ASSERT_THAT(job.history, SizeIs(3));
  EXPECT_EQ(job.history[1].reason, "no 2");
  EXPECT_EQ(job.history[1].time - job.history[0].time, 5min);
  const JobReport report = engine.stop().jobs.at("t");
  EXPECT_EQ(report.retried, 2);
  EXPECT_EQ(report.incidents, 1);
}

TEST_P(Jobs, ASnoozeSpendsNoAttemptAndARejectionAllOfThem) {
  Engine engine = node();
  answer = [this](Call& call) { return calls.size() < 6 && call.attempt == 1 ? snooze(1h) : reject("never"); };
  insert("type", "('t')");
  for (int hour = 0; hour < 10; ++hour) pass(engine, 1h);
  EXPECT_THAT(calls, SizeIs(6));
  EXPECT_EQ(must(engine.jobs()).at(0).attempts, 1);
  EXPECT_EQ(must(engine.jobs()).at(0).state, "incident");
}

TEST_P(Jobs, AKeySpansTypesAndAJobThatWaitsGivesUpItsTurn) {
  Engine engine = node({.concurrency = 4}, {{.name = "u", .concurrency = 4}});
  answer = [](Call& call) { return call.payload == "a" && call.attempt == 1 ? retry("once") : Result<>{}; };
  insert("type, payload, exclusive_key", "('u', 'a', 'k'), ('t', 'b', 'k'), ('u', 'c', 'k'), ('t', 'd', 'k')");
  EXPECT_FALSE(engine.drain().set_aside());
  EXPECT_THAT(calls, ElementsAre("a", "b", "c", "d", "a"));
}

TEST_P(Jobs, AnSqlHandlerCommitsWithItsJobsAndRetriesTheOneThatFails) {
  Engine engine = node({.handler = SqlSink{"INSERT INTO paid SELECT id, cents FROM batch"},
                        .setup = "CREATE TABLE paid (id bigint, cents bigint CHECK (cents > 0))",
                        .fields = {{.name = "cents", .type = Type::integer}}});
  insert("type, payload", R"(('t', '{"cents":5}'), ('t', '{"cents":-1}'), ('t', '{"cents":7}'), ('t', 'not json'))");
  const JobReport report = engine.drain().jobs.at("t");
  EXPECT_THAT(query("SELECT * FROM paid ORDER BY id"), ElementsAre("1|5", "3|7"));
  EXPECT_EQ(report.incidents, 2);
  EXPECT_THAT(query("SELECT attempts FROM pawl_work ORDER BY id"), ElementsAre("3", "1"));
}

TEST_P(Jobs, AnSqlHandlerMayEnqueueItsSuccessorUnderItsOwnUniqueKey) {
  Engine engine = node({.handler = SqlSink{R"(INSERT INTO pawl_enqueue (type, payload, unique_key)
                          SELECT 't', CAST(payload AS integer) + 1, 'u' FROM batch WHERE CAST(payload AS integer) < 5)"}});
  insert("type, payload, unique_key", "('t', '1', 'u')");
  EXPECT_EQ(engine.drain().jobs.at("t").done, 5);
}

TEST_P(Jobs, KeepTheirRate) {
  for (const AnySink& handler : {AnySink{}, AnySink{SqlSink{"SELECT 1 FROM batch"}}}) {
    Engine engine = node({.handler = handler, .concurrency = 8, .rate = {.calls = 10}});
    insert_many(51, "NULL");
    const Instant begun = db->clock->now();
    EXPECT_EQ(engine.drain().jobs.at("t").done, 51);
    EXPECT_GE(db->clock->now() - begun, 4900ms);
    EXPECT_LT(db->clock->now() - begun, 6s);
  }
}

TEST_P(Jobs, AnOutageSpendsNoAttempt) {
  Engine engine = node({.concurrency = 4});
  const Instant back = db->clock->now() + 10min;
  answer = [&](Call&) { return db->clock->now() < back ? unavailable("down") : Result<>{}; };
  insert_many(20, "NULL");
  const JobReport report = engine.drain(1h).jobs.at("t");
  EXPECT_EQ(report.done, 20);
  EXPECT_EQ(report.retried, 0);
  EXPECT_LT(calls.size(), 500);
}

TEST_P(Jobs, ProbesGetPastBadJobsAtTheHeadOfTheQueue) {
  Engine engine = node();
  answer = [](Call& call) { return call.payload == "good" ? Result<>{} : unavailable("not this one"); };
  insert("type, payload, priority", "('t', 'good', -1)");
  insert_many(40, "NULL");
  EXPECT_EQ(engine.drain(5min).jobs.at("t").done, 1);
}

TEST_P(Jobs, OneThatCameBeforeItsTypeWasKnownGetsThatTypesPriority) {
  Engine other = node({.name = "other"});
  insert("type, payload, priority", "('t', 'inherits', NULL), ('t', 'own', 0)");
  other.drain();
  node({.priority = 50, .priority_range = {.min = 10}}).drain();
  EXPECT_THAT(calls, ElementsAre("inherits"));
}

TEST_P(Jobs, AFrozenHolderIsRefusedAndLeavesTheNewOneAlone) {
  for (const bool fails : {false, true}) {
    Engine frozen = node();
    Engine other = node();
    Lines seen;
    const auto look = [&] { seen.push_back(query("SELECT state, attempts, token, reason FROM pawl_work").at(0)); };
    // The first call outlasts its lease, and the second node's ends with a snooze.
    answer = [&](Call& call) -> Result<> {
      if (call.attempt == 2) return snooze(1h);
      pass(other, 31s);
      look();
      return fails ? retry("too late") : Result<>{};
    };
    insert("type", "('t')");
    frozen.step();
    look();
    EXPECT_THAT(seen[0], HasSubstr("timer|1|"));
    EXPECT_EQ(seen[1], seen[0]);
    EXPECT_EQ(frozen.stop().jobs.at("t").done, 0);
    db->execute("DELETE FROM pawl_work");
  }
}

TEST_P(Jobs, AKeyIsFreeWhenTheLeaseOfItsCutOffHolderEnds) {
  Engine cut_off = node();
  Engine other = node();
  answer = [&](Call&) -> Result<> {
    if (calls.size() > 1) return {};
    pass(other, 29s);
    EXPECT_THAT(calls, ElementsAre("a"));
    pass(other, 2s);
    EXPECT_THAT(calls, ElementsAre("a", "a", "b"));
    return {};
  };
  insert("type, payload, exclusive_key", "('t', 'a', 'k'), ('t', 'b', 'k')");
  cut_off.step();
  EXPECT_THAT(calls, SizeIs(3));
}

TEST_P(Jobs, ABusyKeyWithAHundredThousandBehindItHoldsUpNoOther) {
  Engine busy = node();
  Engine other = node();
  answer = [&](Call&) -> Result<> {
    if (calls.size() > 1) return {};
    insert("type, payload, exclusive_key", "('t', 'other', 'another')");
    other.step();
    busy.request_stop();
    return {};
  };
  insert_many(100'000, "'k'");
  busy.step();
  EXPECT_THAT(calls, ElementsAre("1", "other"));
}

TEST_P(Jobs, AgeingLetsLowPriorityRunUnderAFloodOfHigh) {
  for (const Duration ageing : {Duration{}, Duration{1min}}) {
    Engine engine = node({.ageing = ageing});
    calls.clear();
    answer = [&](Call&) -> Result<> {
      db->clock->advance(1s);
      if (calls.size() < 100) insert("type, payload, priority", "('t', 'high', 9)");
      return {};
    };
    must(engine.enqueue({.type = "t", .payload = "low", .run_at = db->clock->now()}));
    insert("type, payload, priority", "('t', 'high', 9)");
    engine.step();
    const auto place = std::ranges::find(calls, "low") - calls.begin();
    EXPECT_TRUE(ageing == Duration{} ? place == 100 : place >= 60 && place <= 63) << place;
  }
}

TEST_P(Jobs, AMegabyteOfErrorTextIsCutBetweenCharacters) {
  Engine engine = node();
  std::string text = "x";
  while (text.size() < 1'000'000) text += "€";
  answer = [&](Call&) { return reject(text); };
  insert("type", "('t')");
  engine.step();
  const StoredJob job = must(engine.jobs()).at(0);
  for (const std::string& reason : {job.reason, job.history.at(0).reason}) {
    EXPECT_THAT(reason, ::testing::MatchesRegex("x(€)+(…|\\.\\.\\.)"));
    EXPECT_LT(reason.size(), 5000);
  }
}

// A process instance is an exclusive key, so its branches read and write its state in turn.
TEST_P(Jobs, AHundredBranchesCompleteAtOnceAndTheirJoinFiresOnce) {
  const JobType branch{.handler = EachSink{R"(UPDATE instance SET arrived = arrived + 1;
                         INSERT INTO pawl_enqueue (type, payload, exclusive_key) SELECT 'join', 'joined', 'i' FROM instance WHERE arrived = 100)"}};
  db->execute("CREATE TABLE instance (arrived bigint); INSERT INTO instance VALUES (0)");
  Engine one = node(branch, {{.name = "join"}});
  Engine two = node(branch);
  insert_many(100, "'i'");
  two.start();
  EXPECT_FALSE(one.drain(1h).set_aside());
  EXPECT_FALSE(two.stop().set_aside());
  one.drain();
  EXPECT_THAT(query("SELECT arrived FROM instance"), ElementsAre("100"));
  EXPECT_THAT(calls, ElementsAre("joined"));
}

TEST_P(Jobs, OneCanBeRunNowOrCancelled) {
  Engine engine = node();
  const Job job{.type = "t", .payload = "run", .run_at = db->clock->now() + 24h};
  const std::int64_t id = must(engine.enqueue(job)).value_or(0);
  must(engine.enqueue({.type = "t", .payload = "cancelled", .unique_key = "u"}));
  must(engine.enqueue({.type = "t", .payload = "left"}));
  EXPECT_TRUE(must(engine.cancel("t", "u")));
  EXPECT_EQ(must(engine.run_job(id)).done, 1);
  EXPECT_THAT(calls, ElementsAre("run"));
  pass(engine, 25h);
  EXPECT_THAT(calls, UnorderedElementsAre("run", "left"));
}

TEST_P(Jobs, CarryTheirIdKeyAndHeadersAndStoreTheirResult) {
  const Function echo = [](Call& call) -> Result<> {
    call.result =
        fmt::format("{} {} {}={}", call.id, call.key.value_or(""), call.headers.at(0).first, call.headers.at(0).second);
    return {};
  };
  Engine engine = node({.handler = HandlerSink{.call = echo, .on_result = "INSERT INTO r SELECT result FROM batch"},
                        .setup = "CREATE TABLE r (result text)"});
  insert("type, exclusive_key, headers", R"(('t', 'it''s', '{"a":"b"}'))");
  engine.drain();
  EXPECT_THAT(query("SELECT * FROM r"), ElementsAre("1 it's a=b"));
}

}  // namespace
}  // namespace pawl::test
