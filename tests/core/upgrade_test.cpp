#include "state/migrations.hpp"
#include "support/stores.hpp"

namespace pawl::test {
namespace {

ON_EVERY_STORE(Upgrades);

// A pipeline's state as version 1 of the store held it. The dead letter with the highest id has been discarded.
void write_version_1(TestStore& db) {
  must(transact(*db.connection, Access::write, [](Tx& tx) -> Result<> {
    PAWL_TRY(migrate_to(tx, 1));
    for (int n = 1; const char* state : {"dead", "ready", "leased", "dead"}) {
      PAWL_TRY(tx.execute(
          R"(
        INSERT INTO pawl_work (pipeline, state, class, reason, attempts, first_failed_at, last_failed_at, version,
                               replayable, trace_id, shard, part, record_offset, file, line, seq, csv_header, payload,
                               record_key, headers, record_time)
        VALUES ('p', $1, 'reject', 'no', 2, 10, 20, '0.1.0', 1, 'trace', 's', 0, 5, 'in.jsonl', $2, $2, $3, $4, $5, $6, 30))",
          {state, n, Bytes{""}, Bytes{"{\"n\":" + std::to_string(n) + "}"}, Bytes{"\xff"}, Bytes{"1:a,1:b,"}}));
      ++n;
    }
    PAWL_TRY(tx.execute("INSERT INTO pawl_checkpoints VALUES ('other', 's', 0, 77, $1, 1)", {Bytes{"mark"}}));
    PAWL_TRY(tx.execute("INSERT INTO pawl_inbox VALUES ('other', $1, 1, 0, 4000000000000000)", {Bytes{"id"}}));
    return tx.connection().script(R"(
      DELETE FROM pawl_work WHERE id = 4;
      INSERT INTO pawl_pipelines (name, done, dead, next_seq) VALUES ('p', 9, 4, 13);
      INSERT INTO pawl_pipelines (name, paused) VALUES ('other', 1))");
  }));
}

TEST_P(Upgrades, AStoreOfVersion1OpensWhole) {
  write_version_1(*db);
  db->folder.append("in.jsonl", "");
  Engine engine = this->engine({.name = "p",
                                .source = FileSource{.file = "in.jsonl"},
                                .fields = {{.name = "n", .type = Type::integer}},
                                .sink = TableSink{.table = "t"}});

  const std::vector<DeadLetter> letters = must(engine.dead_letters("p"));
  ASSERT_EQ(letters.size(), 3U);
  const DeadLetter& letter = letters[0];
  EXPECT_EQ(letter.id, 1);
  EXPECT_EQ(letter.origin, "in.jsonl:1");
  EXPECT_EQ(letter.cause, "no");
  EXPECT_EQ(letter.message.value, R"({"n":1})");
  EXPECT_EQ(letter.message.key, "\xff");
  EXPECT_EQ(letter.message.headers, (Headers{{"a", "b"}}));
  EXPECT_EQ(letter.attempts, 2);
  EXPECT_EQ(letter.last_failure, Instant{20us});
  EXPECT_EQ(letter.trace_id, "trace");
  EXPECT_FALSE(letter.queued);

  EXPECT_EQ(engine.drain().pipelines["p"].counts.done, 2);
  EXPECT_THAT(query("SELECT n FROM t ORDER BY n"), ElementsAre("2", "3"));
  EXPECT_THAT(query("SELECT name, paused, done FROM pawl_pipelines ORDER BY name"), ElementsAre("other|1|0", "p|0|11"));
  EXPECT_THAT(query("SELECT next_offset, content FROM pawl_checkpoints JOIN pawl_inbox USING (pipeline)"),
              ElementsAre("77|1"));
  EXPECT_EQ(must(engine.enqueue({.type = "mail"})), 5);
}

TEST_P(Upgrades, AStoreOfVersion2KeepsItsJobsAndGainsAnOutboxAndTopics) {
  must(transact(*db->connection, Access::write, [](Tx& tx) -> Result<> {
    PAWL_TRY(migrate_to(tx, 2));
    return tx.connection().script(R"(
      INSERT INTO pawl_work (job, precedence, pipeline, state, payload, unique_key) VALUES (1, 0, 'job:mail', 'ready', '1', 'u');
      INSERT INTO pawl_enqueue (type, payload) VALUES ('mail', '2'))");
  }));
  Settings all = settings({.name = "p",
                           .source = TopicSource{.topics = {"orders"}},
                           .fields = {{.name = "n", .type = Type::integer}},
                           .sink = TableSink{.table = "t"}});
  all.pipelines.push_back({.name = "relay", .source = OutboxSource{}, .sink = TopicSink{.topic = "orders"}});
  Engine engine = must(Engine::create(all));

  EXPECT_EQ(must(engine.jobs("mail")).size(), 2U);
  EXPECT_EQ(must(engine.enqueue({.type = "mail", .unique_key = "u"})), std::nullopt);
  db->execute(R"(INSERT INTO pawl_outbox (topic, payload) VALUES ('orders', '{"n":7}'))");
  EXPECT_EQ(engine.drain().pipelines["p"].counts.done, 1);
  EXPECT_THAT(query("SELECT n FROM t"), ElementsAre("7"));
}

TEST_P(Upgrades, APipelineOfVersion3BecomesAViewsFirstVersionWhereItStood) {
  must(transact(*db->connection, Access::write, [](Tx& tx) -> Result<> {
    PAWL_TRY(migrate_to(tx, 3));
    return tx.connection().script(R"(
      CREATE TABLE t (n bigint);
      INSERT INTO t VALUES (1);
      INSERT INTO pawl_pipelines (name, done, next_seq) VALUES ('p', 1, 1);
      INSERT INTO pawl_checkpoints VALUES ('p', 'source', 0, 1, '', 1))");
  }));
  const auto source = std::make_shared<testing::MemorySource>();
  source->add(R"({"n":1})");
  source->add(R"({"n":2})");
  Settings all = settings({.name = "p",
                           .source = source,
                           .fields = {{.name = "n", .type = Type::integer}},
                           .where = "_live",
                           .sink = TableSink{.table = "t"}});
  all.views = {{.name = "shown", .versions = {"p"}}};

  EXPECT_EQ(must(Engine::create(all)).drain().pipelines["p"].counts.done, 1);
  EXPECT_THAT(query("SELECT n FROM shown ORDER BY n"), ElementsAre("1", "2"));
}

}  // namespace
}  // namespace pawl::test
