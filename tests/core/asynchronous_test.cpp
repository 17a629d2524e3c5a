// The runner with a sink that answers in any order, and a source whose shards come and go.

#include <algorithm>
#include <deque>
#include <map>

#include "engine/assembly.hpp"
#include "runner/runner.hpp"
#include "state/checkpoints.hpp"
#include "support/quiet_log.hpp"
#include "support/stores.hpp"

namespace pawl::test {
namespace {

// Each record is a JSON string of one letter. Capitals are the shard "upper", the others "lower".
class Letters final : public detail::Source {
 public:
  Result<> rewind(Tx& tx, bool take_over) override { return fence_.take(tx, take_over); }

  Result<Flow> poll(Batch& batch, const Budget& budget) override {
    paused_polls += budget.records == 0 ? 1 : 0;
    batch.shards = {{.name = "upper"}, {.name = "lower"}};
    for (; !unread.empty() && batch.size() < budget.records; unread.erase(0, 1)) {
      const bool lower = unread[0] >= 'a';
      const int offset = unread[0] - (lower ? 'a' : 'A');
      batch.add({.raw = batch.arena.copy(std::string{'"', unread[0], '"'} + std::string(1000, ' ')),
                 .offset = offset,
                 .next = offset + 1,
                 .shard = lower ? 1U : 0U});
    }
    return batch.size() > 0 ? Flow::batch : Flow::end;
  }

  Result<Hold> fence(Tx& tx, const Batch& /*batch*/, RowList& /*rows*/) override { return fence_.hold(tx); }
  Result<> advance(Tx& tx, const Batch& batch, Rows rows) override {
    for (const Row row : rows)
      PAWL_TRY(save_checkpoint(tx, "p", {.shard = batch.shard_of(row).name, .next = batch.entries[row].next}));
    return {};
  }
  void acknowledge(const Batch& batch, Rows rows) override {
    fence_.committed();
    for (const Row row : rows) acknowledged += batch.entries[row].raw[1];
  }
  [[nodiscard]] std::uint64_t revocations() const override { return taken.empty() ? 0 : 1; }
  [[nodiscard]] bool revoked(const Batch& batch, Row row) const override { return batch.shard_of(row).name == taken; }

  std::string unread;
  std::string acknowledged;
  std::string taken;
  int paused_polls = 0;

 private:
  Fence fence_{"p"};
};

class Calls final : public detail::Sink {
 public:
  [[nodiscard]] bool asynchronous() const override { return true; }
  void start(Batch& batch, Rows rows) override {
    for (const Row row : rows) open[batch.entries[row].raw[1]] = {&batch, row};
  }
  Instant progress(Instant now) override {
    for (const auto& [letter, outcome] : std::exchange(answers, {})) {
      const auto [batch, row] = open.extract(letter).mapped();
      outcome == Outcome::done ? batch->finish(row, outcome)
                               : batch->fail(row, {.outcome = outcome, .message = "failed"});
    }
    return open.empty() ? never : now + 1ms;
  }
  void give_up(const Batch& batch, Row row) override { open.erase(batch.entries[row].raw[1]); }
  void abandon() override { open.clear(); }
  RowResult<RowList> write(Tx& /*tx*/, const Batch& /*batch*/, Rows /*rows*/) override { return RowList{}; }

  std::map<char, std::pair<Batch*, Row>> open;
  std::vector<std::pair<char, Outcome>> answers;
};

class Asynchronous : public EveryStore {
 protected:
  void start(const std::string& letters, Pipeline pipeline = {}) {
    pipeline.name = "p";
    pipeline.source = std::make_shared<testing::MemorySource>();
    pipeline.sink = SqlSink{"SELECT 1"};
    const World world{.clock = *db->clock, .log = log, .pipeline = "p", .run = "run"};
    Plan plan = make_plan({}, pipeline, world, *db->store);
    plan.source.reset(source = new Letters);
    plan.sink.reset(sink = new Calls);
    source->unread = letters;
    runner.emplace(std::move(plan), world, *db->connection, RunMode{});
    EXPECT_EQ(runner->report().state, State::created);
    runner->step(db->clock->now());
    EXPECT_EQ(runner->report().state, State::starting);
    settle();
  }

  void settle() {
    while (runner->step(db->clock->now()) <= db->clock->now()) continue;
  }
  void answer(std::string_view letters, Outcome outcome) {
    for (const char letter : letters) sink->answers.emplace_back(letter, outcome);
    settle();
  }
  Lines checkpoints() { return query("SELECT shard, next_offset FROM pawl_checkpoints ORDER BY shard"); }

  QuietLog log;
  Letters* source = nullptr;
  Calls* sink = nullptr;
  std::optional<Runner> runner;
};
RUN_ON_EVERY_STORE(Asynchronous);

TEST_P(Asynchronous, DoneDoneFailedDoneFailedLeavesTheCheckpointJustAfterB) {
  start("ABCDE");
  answer("DB", Outcome::done);
  answer("CE", Outcome::retry);
  EXPECT_THAT(checkpoints(), IsEmpty());
  answer("A", Outcome::done);
  EXPECT_THAT(checkpoints(), ElementsAre("upper|2"));
  EXPECT_EQ(source->acknowledged, "AB");

  db->clock->advance(2s);
  settle();
  answer("C", Outcome::done);
  EXPECT_THAT(checkpoints(), ElementsAre("upper|4"));
}

TEST_P(Asynchronous, OnFailureStopHaltsJustBeforeTheFirstRejection) {
  start("ABCDE", {.on_failure = OnFailure::stop});
  answer("EC", Outcome::reject);
  answer("DBA", Outcome::done);
  EXPECT_EQ(runner->report().state, State::failed);
  EXPECT_THAT(checkpoints(), ElementsAre("upper|2"));
  EXPECT_THAT(query("SELECT id FROM pawl_work"), IsEmpty());
}

TEST_P(Asynchronous, ARecordThatWaitsHoldsUpOnlyItsOwnShard) {
  start("AaBbCc", {.batch = {.size = 2}});
  answer("aBbCc", Outcome::done);
  EXPECT_THAT(checkpoints(), ElementsAre("lower|3"));
}

TEST_P(Asynchronous, AFullQueuePausesTheSourceAndARevokedShardFreesItsShare) {
  start("ABCDEFGHabc", {.batch = {.size = 1, .bytes = 2000, .queue = 10'000}});
  EXPECT_THAT(source->unread, ::testing::EndsWith("Habc"));
  EXPECT_GT(source->paused_polls, 0);
  answer("BC", Outcome::done);
  answer("D", Outcome::retry);

  source->taken = "upper";
  db->clock->advance(2s);
  settle();
  EXPECT_EQ(sink->open.size(), 3);
  answer("abc", Outcome::done);
  EXPECT_THAT(checkpoints(), ElementsAre("lower|3"));
}

TEST_P(Asynchronous, AStopCommitsWhatFinishesWithinItsTimeout) {
  start("ABC");
  EXPECT_EQ(runner->report().state, State::running);
  runner->request_stop();
  answer("AC", Outcome::done);
  EXPECT_EQ(runner->report().state, State::stopping);
  db->clock->advance(31s);
  settle();
  EXPECT_EQ(runner->report().state, State::stopped);
  EXPECT_THAT(checkpoints(), ElementsAre("upper|1"));
}

}  // namespace
}  // namespace pawl::test
