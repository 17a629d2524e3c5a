#include "state/migrations.hpp"

#include <fmt/core.h>

#include <pawl/report.hpp>

#include "core/units.hpp"
#include "state/schema.hpp"

namespace pawl::detail {
namespace {

std::string spelled_for(Dialect dialect, std::string_view sql) {
  const bool sqlite = dialect == Dialect::sqlite;
  return fmt::format(
      fmt::runtime(sql),
      fmt::arg("id", sqlite ? "integer PRIMARY KEY AUTOINCREMENT" : "bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY"),
      fmt::arg("own_ids", sqlite ? "" : "OVERRIDING SYSTEM VALUE"), fmt::arg("bytes", sqlite ? "blob" : "bytea"),
      fmt::arg("clustered", sqlite ? "WITHOUT ROWID" : ""));
}

Result<> run_own(Tx& tx, const PerStore& sql) {
  const std::string own{tx.dialect() == Dialect::sqlite ? sql.sqlite : sql.postgres};
  return own.empty() ? Result<>{} : tx.connection().script(own);
}

}  // namespace

int latest_store_version() { return static_cast<int>(migrations().size()); }

Result<std::string> store_id(Tx& tx) { return PAWL_TRY(tx.value("SELECT id FROM pawl_store")).text(); }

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

Result<int> migrate_to(Tx& tx, int wanted) {
  PAWL_TRY(tx.lock("migrations"));
  const int found = PAWL_TRY(store_version(tx));
  for (int number = found + 1; number <= wanted; ++number) {
    const Migration& migration = migrations()[number - 1];
    PAWL_TRY(run_own(tx, migration.before));
    PAWL_TRY(tx.connection().script(spelled_for(tx.dialect(), migration.sql)));
    PAWL_TRY(run_own(tx, migration.after));
    PAWL_TRY(tx.execute("INSERT INTO pawl_migrations VALUES ($1, $2, $3, $4)",
                        {number, migration.name, version(), microseconds_of(tx.now())}));
  }
  return found;
}

Result<int> migrate(Tx& tx) { return migrate_to(tx, latest_store_version()); }

Result<int> migrate(Connection& connection) {
  const int found = PAWL_TRY(transact(connection, Access::read, store_version));
  if (found == latest_store_version()) return found;
  return transact(connection, Access::write, [](Tx& tx) { return migrate(tx); });
}

}  // namespace pawl::detail
