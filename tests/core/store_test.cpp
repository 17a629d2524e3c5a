#include <fmt/core.h>

#include <random>

#include "state/checkpoints.hpp"
#include "state/migrations.hpp"
#include "store/sql_text.hpp"
#include "support/stores.hpp"

namespace pawl::test {
namespace {

ON_EVERY_STORE(Stores);

Error error_of(Connection& connection, const Sql& sql) {
  const Result<> result = transact(connection, Access::write, [&](Tx& tx) { return tx.connection().script(sql); });
  return result ? Error{.outcome = Outcome::done} : result.error();
}

TEST_P(Stores, ValuesComeBackAsTheyWent) {
  db->execute(fmt::format("CREATE TABLE t (i bigint, r double precision, s text, b {})",
                          GetParam() == Dialect::sqlite ? "blob" : "bytea"));
  const Values values{INT64_MIN, 0.1, "it's \\ \"ü\"\n; DROP TABLE t", Bytes{std::string{"\0\xFF", 2}}};
  Tx tx = must(Tx::begin(*db->connection));
  EXPECT_EQ(must(tx.execute("INSERT INTO t VALUES ($1, $2, $3, $4), (NULL, NULL, '', NULL)", values)), 2);
  EXPECT_THAT(must(tx.query("SELECT * FROM t")).rows, ElementsAre(values, Values{{}, {}, "", {}}));
}

TEST_P(Stores, ErrorsAreClassedByWhatWouldMendThem) {
  db->execute("CREATE TABLE t (n bigint PRIMARY KEY CHECK (n > 0))");
  EXPECT_EQ(error_of(*db->connection, "INSERT INTO t VALUES (-1)").outcome, Outcome::reject);
  EXPECT_EQ(error_of(*db->connection, "INSERT INTO t VALUES (1), (1)").outcome, Outcome::reject);
  EXPECT_EQ(error_of(*db->connection, "SELECT abs(-9223372036854775807 - 1)").outcome, Outcome::reject);
  EXPECT_EQ(error_of(*db->connection, "INSERT INTO missing VALUES (1)").outcome, Outcome::fatal);
  EXPECT_EQ(error_of(*db->connection, "INSERT t").outcome, Outcome::fatal);

  const std::unique_ptr<Connection> other = db->store->connect();
  Tx holder = must(Tx::begin(*other));
  must(holder.execute("INSERT INTO t VALUES (7)"));
  EXPECT_EQ(error_of(*db->connection, "INSERT INTO t VALUES (7)").outcome, Outcome::unavailable);
}

TEST_P(Stores, AnErrorNamesItsLine) {
  Sql sql{"SELECT 'ü';\nSELECT 1,\n  nothing_there;"};
  sql.file = "pawl.yaml";
  sql.line = 10;
  EXPECT_THAT(error_of(*db->connection, sql).message, HasSubstr("pawl.yaml:12: "));
}

TEST_P(Stores, TheUsersSqlCannotEndTheTransaction) {
  db->execute("CREATE TABLE t (n bigint)");
  for (const std::string control : {"COMMIT", "END", "ROLLBACK", "/* */ commit", "SAVEPOINT s"}) {
    EXPECT_THAT(error_of(*db->connection, "INSERT INTO t VALUES (1); " + control).message,
                HasSubstr("Pawl begins and ends"));
    Tx tx = must(Tx::begin(*db->connection));
    EXPECT_FALSE(tx.connection().query(control, {})) << control;
  }
  EXPECT_THAT(query("SELECT * FROM t"), IsEmpty());
}

TEST_P(Stores, ASavepointUndoesOnlyItsOwnWork) {
  db->execute("CREATE TABLE t (n bigint CHECK (n > 0))");
  Tx tx = must(Tx::begin(*db->connection));
  must(tx.execute("INSERT INTO t VALUES (1)"));
  EXPECT_FALSE(
      tx.savepoint([&] { return tx.connection().script("INSERT INTO t VALUES (2); INSERT INTO t VALUES (0)"); }));
  must(tx.execute("INSERT INTO t VALUES (3)"));
  must(tx.commit());
  EXPECT_THAT(query("SELECT * FROM t ORDER BY n"), ElementsAre("1", "3"));
}

TEST_P(Stores, ASavepointThatFailsBeforeItsFirstStatementKeepsTheOneBefore) {
  db->execute("CREATE TABLE t (n bigint)");
  Tx tx = must(Tx::begin(*db->connection));
  for (const char* wrong : {"INSERT t", "INSERT INTO missing VALUES (1)"}) {
    must(tx.savepoint([&] { return tx.execute("INSERT INTO t VALUES (1)"); }));
    EXPECT_FALSE(tx.savepoint([&] { return tx.indexed(wrong); }));
    must(tx.savepoint([&] { return tx.execute("INSERT INTO t VALUES (1)"); }));
    EXPECT_FALSE(tx.savepoint([]() -> Result<> { return reject("no"); }));
    must(tx.savepoint([&] { return tx.execute("INSERT INTO t VALUES (1)"); }));
    EXPECT_FALSE(tx.savepoint([&] { return tx.connection().append("missing", {.columns = {{.name = "n"}}}, {}, {}); }));
  }
  must(tx.commit());
  EXPECT_THAT(query("SELECT count(*) FROM t"), ElementsAre("6"));
}

TEST_P(Stores, AppendsGoOnWhenAColumnChangesItsType) {
  const Relation relation{.name = "batch", .columns = {{.name = "n", .type = Type::integer}}};
  const Batch batch{.width = 1, .cells = {Cell{std::int64_t{7}}}};
  for (const char* type : {"bigint", "double precision", "integer", "bigint"}) {
    db->execute(fmt::format("DROP TABLE IF EXISTS t; CREATE TABLE t (n {})", type));
    Tx tx = must(Tx::begin(*db->connection));
    for (int times = 0; times < 2; ++times) ASSERT_TRUE(tx.connection().append("t", relation, batch, RowList{0}));
    must(tx.commit());
    EXPECT_THAT(query("SELECT count(*) FROM t WHERE n = 7"), ElementsAre("2")) << type;
  }
}

TEST_P(Stores, ABatchAnswersQueriesAsATableWould) {
  const Relation relation{.name = "batch",
                          .columns = {{.name = "s"}, {.name = "n", .type = Type::integer, .field = 1}}};
  const Lines words{"", "a", "A", "b", "ab", "é", "\t\\", "10", "9"};
  std::mt19937 random{1};
  Batch batch{.width = 2};
  RowList rows;
  for (Row row = 0; row < 300; ++row) {
    batch.cells.push_back(random() % 9 == 0 ? Cell{} : Cell{words[random() % words.size()]});
    batch.cells.push_back(random() % 9 == 0 ? Cell{} : Cell{static_cast<std::int64_t>(random() % 7) - 3});
    if (row % 5 != 0) rows.push_back(row);
  }
  Tx tx = must(Tx::begin(*db->connection));
  ASSERT_TRUE(tx.connection().load(relation, batch, rows));
  must(tx.execute("CREATE TABLE copy AS SELECT * FROM batch"));
  Lines queries{"SELECT s, sum(n), count(*) FROM {0} GROUP BY s ORDER BY s",
                "SELECT * FROM {0} ORDER BY n, s",
                "SELECT * FROM {0} ORDER BY s DESC, n",
                "SELECT DISTINCT n FROM {0} ORDER BY n NULLS LAST",
                "SELECT n, s, count(*) FROM {0} GROUP BY s, n ORDER BY n, s",
                "SELECT count(*) FROM {0} a JOIN {0} b USING (s)"};
  if (GetParam() == Dialect::sqlite)
    queries.emplace_back("SELECT count(*) FROM {0} GROUP BY s COLLATE NOCASE ORDER BY 1");
  for (const std::string& sql : queries) {
    EXPECT_EQ(lines_of(must(tx.query(fmt::format(fmt::runtime(sql), "batch")))),
              lines_of(must(tx.query(fmt::format(fmt::runtime(sql), "copy")))))
        << sql;
  }
  EXPECT_EQ(must(tx.value("SELECT count(*) FROM copy")).integer(), 240);
}

TEST_P(Stores, MigrationsRunOnceAndANewerStoreIsRefused) {
  EXPECT_EQ(must(migrate(*db->connection)), 0);
  EXPECT_EQ(must(migrate(*db->connection)), latest_store_version());
  db->execute("INSERT INTO pawl_migrations VALUES (999, 'future', '9.0.0', 0)");
  EXPECT_THAT(migrate(*db->connection).error().message, HasSubstr("newer Pawl (9.0.0"));
}

TEST_P(Stores, AFenceHoldsUntilAnotherCommitsOrTakesOver) {
  must(migrate(*db->connection));
  const auto take = [&](Fence& fence, bool over) {
    must(transact(*db->connection, Access::write, [&](Tx& tx) { return fence.take(tx, over); }));
  };
  const auto commit = [&](Fence& fence) {
    const bool held =
        must(transact(*db->connection, Access::write, [&](Tx& tx) { return fence.hold(tx); })) == Hold::held;
    if (held) fence.committed();
    return held;
  };
  Fence a{"p"};
  Fence b{"p"};
  take(a, true);
  EXPECT_TRUE(commit(a));
  take(b, true);
  EXPECT_FALSE(commit(a));
  take(a, false);
  EXPECT_TRUE(commit(b));
  EXPECT_FALSE(commit(a));
}

TEST(Sqlite, RunsInWalModeWithFullSync) {
  TestStore db{Dialect::sqlite};
  EXPECT_THAT(db.query("PRAGMA journal_mode"), ElementsAre("wal"));
  EXPECT_THAT(db.query("PRAGMA synchronous"), ElementsAre("2"));
}

class OnlyPostgres : public EveryStore {};
INSTANTIATE_TEST_SUITE_P(, OnlyPostgres, ::testing::Values(Dialect::postgres));

TEST_P(OnlyPostgres, NothingRunsAfterALockThatWasDeferredAndNotGot) {
  db->execute("CREATE TABLE t (n bigint)");
  const std::unique_ptr<Connection> other = db->store->connect();
  Tx holder = must(Tx::begin(*other));
  must(holder.lock("it"));
  for (const bool copies : {false, true}) {
    Tx tx = must(Tx::begin(*db->connection));
    must(tx.lock_before_next("it"));
    const RowResult<> written = tx.savepoint([&]() -> RowResult<> {
      if (copies) return tx.connection().append("t", {.columns = {{.name = "n"}}}, {}, {});
      PAWL_TRY(tx.execute("INSERT INTO t VALUES (1)"));
      return {};
    });
    ASSERT_FALSE(written);
    EXPECT_EQ(written.error().error.kind, Error::Kind::lock_conflict);
    EXPECT_FALSE(tx.commit());
  }
  EXPECT_THAT(db->query("SELECT * FROM t"), IsEmpty());
}

TEST(Postgres, CommentsNestToAnyDepth) {
  std::string sql;
  for (const char* mark : {"/*", "*/"}) {
    for (int depth = 0; depth < 200'000; ++depth) sql += mark;
  }
  EXPECT_EQ(split_statements(sql + "SELECT 1", Dialect::postgres).value().at(0).text, "SELECT 1");
}

TEST(Postgres, PasswordsAreMasked) {
  EXPECT_EQ(masked("postgresql://u:s@cret@h:5/d?password=x&a=b"), "postgresql://u:***@h:5/d?password=***&a=b");
}

}  // namespace
}  // namespace pawl::test
