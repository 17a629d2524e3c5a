// What only the log in the store promises.

#include <random>
#include <thread>

#include "log/embedded/embedded.hpp"
#include "log/embedded/keeper.hpp"
#include "state/checkpoints.hpp"
#include "support/logs.hpp"

namespace pawl::test {
namespace {

using std::chrono::days;

class EmbeddedLog : public EveryLog {
 protected:
  void checkpoint(const std::string& pipeline, std::int64_t next) {
    must(transact(*db->connection, Access::write,
                  [&](Tx& tx) { return save_checkpoint(tx, pipeline, {.shard = topic + "[0]", .next = next}); }));
  }

  Compaction compaction(std::size_t keys_max) {
    const Head head = must(
        transact(*db->connection, Access::read, [&](Tx& tx) { return read_head(tx, must(key_of(tx, {topic, 0}))); }));
    return {{topic, 0}, head, keys_max};
  }

  void check_against_model(unsigned seed);
};
INSTANTIATE_TEST_SUITE_P(, EmbeddedLog, ::testing::Values(LogKind::sqlite, LogKind::postgres), log_name);

TEST_P(EmbeddedLog, AnAppendIsPartOfItsTransaction) {
  create({});
  const std::vector<Outgoing> records{{.topic = topic, .value = Cell{"a"}}, {.topic = "missing", .value = Cell{"b"}}};
  {
    Tx tx = must(Tx::begin(*db->connection));
    EXPECT_EQ(must(append(tx, records, false))[0]->offset, 0);
  }
  const Fates fates = must(transact(*db->connection, Access::write, [&](Tx& tx) { return append(tx, records, true); }));
  EXPECT_EQ(fates[1].error().kind, PublishFailure::unknown_topic);
  write({{.value = "c"}});
  EXPECT_THAT(briefly(read()), ElementsAre("0:-=c"));
}

TEST_P(EmbeddedLog, AppendersSideBySideLeaveNoGapAndKeepTheirOrder) {
  create({});
  const auto append_some = [this](const std::string& key) {
    const std::unique_ptr<Connection> connection = db->store->connect();
    for (int i = 0; i < 20;) {
      const std::string value = std::to_string(i);
      const Outgoing record{.topic = topic, .key = Cell{key}, .value = Cell{value}};
      const auto fates = transact(*connection, Access::write, [&](Tx& tx) { return append(tx, {&record, 1}, true); });
      ASSERT_TRUE(fates || fates.error().outcome == Outcome::unavailable);
      if (fates) ++i;
    }
  };
  {
    const std::array threads{std::jthread{append_some, "a"}, std::jthread{append_some, "b"},
                             std::jthread{append_some, "c"}};
  }
  std::map<std::string, int> counts;
  for (const Note& note : read()) EXPECT_EQ(note.value, std::to_string(counts[*note.key]++));
  EXPECT_EQ(counts, (std::map<std::string, int>{{"a", 20}, {"b", 20}, {"c", 20}}));
  EXPECT_EQ(range().end, 60);
}

TEST_P(EmbeddedLog, ADamagedBatchIsNamedAndNotRead) {
  create({});
  write({{.value = "first"}});
  write({{.value = "second"}});
  std::string data = db->query("SELECT data FROM pawl_log WHERE last_offset = 0").at(0);
  data[data.size() - 6] ^= 1;
  must(transact(*db->connection, Access::write, [&](Tx& tx) {
    return tx.execute("UPDATE pawl_log SET data = $1 WHERE last_offset = 0", {Bytes{data}});
  }));
  EXPECT_THAT([&] { read(); }, ::testing::ThrowsMessage<std::runtime_error>(HasSubstr("offsets 0 to 0 is corrupt")));
  EXPECT_THAT(briefly(read(0, 1)), ElementsAre("1:-=second"));
}

TEST_P(EmbeddedLog, RetentionTellsWhichPipelinesLostRecords) {
  create({.retention = days{1}});
  write({{.value = "a"}, {.value = "b"}, {.value = "c"}});
  checkpoint("behind", 1);
  checkpoint("ahead", 3);
  db->clock->advance(days{2});
  tidy();
  EXPECT_THAT(losses, ElementsAre("retention deleted offsets 1 to 2 of " + topic +
                                  "[0], which pipeline \"behind\" has not read"));
  EXPECT_EQ(write({{.value = "d"}})[0].offset, 3);
}

TEST_P(EmbeddedLog, ATombstoneStaysForADayAndUntilEveryPipelineHasReadIt) {
  create({.compact = true});
  write({{.key = "a", .value = "1"}, {.key = "a"}, {.key = "b"}});
  tidy();
  EXPECT_THAT(briefly(read()), ElementsAre("1:a=-", "2:b=-"));
  checkpoint("p", 2);
  db->clock->advance(days{1});
  tidy();
  EXPECT_THAT(briefly(read()), ElementsAre("2:b=-"));
}

TEST_P(EmbeddedLog, ARunAppliesRetentionAndCompactionByItself) {
  create({.retention = days{1}, .compact = true});
  write({{.key = "old", .value = "1", .time = now() - days{2}}});
  write({{.key = "a", .value = "1"}, {.key = "a", .value = "2"}});
  Engine engine = must(Engine::create(
      {.store = db->address, .log = {.level = LogLevel::off}, .clock = db->clock, .shares_sqlite = false}));
  engine.step();
  EXPECT_EQ(read().size(), 3);
  db->clock->advance(LogKeeper::interval);
  engine.step();
  EXPECT_THAT(briefly(read()), ElementsAre("2:a=2"));
  EXPECT_EQ(range().first, 1);
}

// Appends, retention, rival compactions that are dropped halfway, and reads with any limits, in any order. Whatever is
// read was written so, and the only records missing are expired or have a later one of their key.
void EmbeddedLog::check_against_model(unsigned seed) {
  std::mt19937 random{seed};
  const auto below = [&](std::size_t limit) { return random() % limit; };
  create({.retention = 3h, .compact = true});
  Notes model;
  std::map<std::string, std::int64_t> latest;
  std::array<std::optional<Compaction>, 2> rivals;
  const auto check = [&](bool compacted) {
    const auto [first, end] = range();
    ASSERT_EQ(end, std::ssize(model));
    if (first > 0) {
      ASSERT_LT(model[first - 1].time, now() - 3h);
    }
    const std::int64_t from = first + (compacted ? 0 : static_cast<std::int64_t>(below(end - first + 1)));
    const Notes found = read(0, from, {.records = 1 + below(40), .bytes = 1 + below(500'000)});
    Notes expected;
    std::ranges::copy_if(model.begin() + from, model.end(), std::back_inserter(expected), [&](const Note& note) {
      return latest[*note.key] == note.offset ||
             (!compacted && std::ranges::binary_search(found, note.offset, {}, &Note::offset));
    });
    ASSERT_EQ(found, expected);
  };
  for (int step = 0; step < 40 && !HasFailure(); ++step) {
    Notes notes(1 + below(12));
    for (Note& note : notes) {
      note = {.key = std::to_string(below(25)),
              .headers = Headers(below(3), {"h", "v"}),
              .time = now() - (1min * below(60))};
      if (below(5) > 0) note.value = std::string(below(6) == 0 ? below(200'000) : below(4), static_cast<char>(step));
    }
    for (const Note& note : write(notes)) latest[*model.emplace_back(note).key] = note.offset;
    db->clock->advance(1min * below(20));
    for (std::optional<Compaction>& rival : rivals) {
      if (!rival || rival->done() || below(20) == 0) rival = compaction(1 + below(30));
      for (std::size_t steps = below(3); steps > 0 && !rival->done(); --steps) must(rival->step(*db->connection));
    }
    const bool thorough = below(15) == 0 || step == 39;
    if (thorough) tidy();
    check(thorough);
  }
  EXPECT_THAT(db->query("SELECT sum(bytes) - (SELECT sum(length(data)) FROM pawl_log) FROM pawl_partitions"),
              ElementsAre("0"));
}

TEST_P(EmbeddedLog, ItAgreesWithAModel) {
  for (unsigned seed = 1; seed <= (GetParam() == LogKind::sqlite ? 8U : 2U) && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    check_against_model(seed);
  }
}

}  // namespace
}  // namespace pawl::test
