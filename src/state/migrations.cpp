#include "state/migrations.hpp"

#include <fmt/core.h>

#include <array>

#include <pawl/report.hpp>

#include "core/units.hpp"

namespace pawl::detail {
namespace {

struct Migration {
  std::string_view name;
  std::string_view sql;  // With {id}, {bytes} and {clustered} for what the stores spell differently.
};

// A migration that has been released never changes. Times are microseconds since 1970, by the store's clock.
constexpr std::array migrations{
    Migration{.name = "pipelines", .sql = R"(
      CREATE TABLE pawl_migrations (
        version    bigint PRIMARY KEY,
        name       text NOT NULL,
        written_by text NOT NULL,
        applied_at bigint NOT NULL
      );

      CREATE TABLE pawl_pipelines (
        name         text PRIMARY KEY,
        generation   bigint NOT NULL DEFAULT 0,  -- Rises with each action of an operator.
        paused       bigint NOT NULL DEFAULT 0,
        skip_at      text NOT NULL DEFAULT '',
        skip_reason  text NOT NULL DEFAULT '',
        state        text NOT NULL DEFAULT 'created',
        reason       text NOT NULL DEFAULT '',
        blocked_at   text NOT NULL DEFAULT '',
        run          text NOT NULL DEFAULT '',
        seen_at      bigint,
        committed_at bigint,
        last_commit  text NOT NULL DEFAULT '',
        logic        text NOT NULL DEFAULT '',
        next_seq     bigint NOT NULL DEFAULT 0,
        done         bigint NOT NULL DEFAULT 0,
        duplicate    bigint NOT NULL DEFAULT 0,
        ignored      bigint NOT NULL DEFAULT 0,
        dead         bigint NOT NULL DEFAULT 0
      );

      -- Never deleted, or an old revision could become valid again.
      CREATE TABLE pawl_revisions (
        pipeline text NOT NULL,
        scope    text NOT NULL,
        revision bigint NOT NULL,
        PRIMARY KEY (pipeline, scope)
      ) {clustered};

      CREATE TABLE pawl_checkpoints (
        pipeline    text NOT NULL,
        shard       text NOT NULL,
        part        bigint NOT NULL,
        next_offset bigint NOT NULL,
        detail      {bytes} NOT NULL,
        updated_at  bigint NOT NULL,
        PRIMARY KEY (pipeline, shard)
      );

      CREATE TABLE pawl_inbox (
        pipeline text NOT NULL,
        id       {bytes} NOT NULL,
        content  bigint NOT NULL,
        part     bigint NOT NULL,
        seen_at  bigint NOT NULL,
        PRIMARY KEY (pipeline, id)
      ) {clustered};
      CREATE INDEX pawl_inbox_expiry ON pawl_inbox (seen_at, pipeline);

      -- state: dead | ready | leased. While leased, run_at is the lease's end.
      CREATE TABLE pawl_work (
        id              {id},
        pipeline        text NOT NULL,
        state           text NOT NULL,
        run_at          bigint NOT NULL DEFAULT 0,
        token           bigint NOT NULL DEFAULT 0,
        class           text NOT NULL,
        reason          text NOT NULL,
        attempts        bigint NOT NULL,
        first_failed_at bigint NOT NULL,
        last_failed_at  bigint NOT NULL,
        version         text NOT NULL,
        replayable      bigint NOT NULL,
        trace_id        text NOT NULL,
        shard           text NOT NULL,
        part            bigint NOT NULL,
        record_offset   bigint NOT NULL,
        file            text NOT NULL,
        line            bigint NOT NULL,
        seq             bigint NOT NULL,
        csv_header      {bytes} NOT NULL,
        payload         {bytes},
        record_key      {bytes},
        headers         {bytes} NOT NULL,
        record_time     bigint
      );
      CREATE INDEX pawl_work_turn ON pawl_work (pipeline, state, seq);

      CREATE TABLE pawl_key_history (
        pipeline text NOT NULL,
        id       {bytes} NOT NULL,
        seq      bigint NOT NULL,
        PRIMARY KEY (pipeline, id)
      ) {clustered};

      CREATE TABLE pawl_audit (
        id       {id},
        acted_at bigint NOT NULL,
        actor    text NOT NULL,
        action   text NOT NULL,
        target   text NOT NULL,
        detail   text NOT NULL,
        note     text NOT NULL
      );
      CREATE INDEX pawl_audit_expiry ON pawl_audit (acted_at);
    )"},
};

std::string spelled_for(Dialect dialect, std::string_view sql) {
  const bool sqlite = dialect == Dialect::sqlite;
  return fmt::format(
      fmt::runtime(sql),
      fmt::arg("id", sqlite ? "integer PRIMARY KEY AUTOINCREMENT" : "bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY"),
      fmt::arg("bytes", sqlite ? "blob" : "bytea"), fmt::arg("clustered", sqlite ? "WITHOUT ROWID" : ""));
}

}  // namespace

int latest_store_version() { return migrations.size(); }

Result<int> store_version(Tx& tx) {
  if (PAWL_TRY(tx.columns_of("pawl_migrations")).empty()) return 0;
  const Table last =
      PAWL_TRY(tx.query("SELECT version, written_by FROM pawl_migrations ORDER BY version DESC LIMIT 1"));
  const std::int64_t found = last.rows.empty() ? 0 : last.rows[0][0].integer();
  if (found <= latest_store_version()) return static_cast<int>(found);
  return fatal(fmt::format(
      "the store is from a newer Pawl ({}, store version {}) than this one ({}, store version {}); upgrade Pawl",
      last.rows[0][1].text(), found, version(), latest_store_version()));
}

Result<int> migrate(Tx& tx) {
  PAWL_TRY(tx.lock("migrations"));
  const int found = PAWL_TRY(store_version(tx));
  for (int number = found + 1; number <= latest_store_version(); ++number) {
    const Migration& migration = migrations.at(number - 1);
    PAWL_TRY(tx.connection().script(spelled_for(tx.dialect(), migration.sql)));
    PAWL_TRY(tx.execute("INSERT INTO pawl_migrations VALUES ($1, $2, $3, $4)",
                        {number, migration.name, version(), microseconds_of(tx.now())}));
  }
  return found;
}

Result<int> migrate(Connection& connection) {
  const int found = PAWL_TRY(transact(connection, Access::read, store_version));
  if (found == latest_store_version()) return found;
  return transact(connection, Access::write, [](Tx& tx) { return migrate(tx); });
}

}  // namespace pawl::detail
