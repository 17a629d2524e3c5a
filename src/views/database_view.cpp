#include "views/database_view.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "store/sql_text.hpp"

namespace pawl::detail {
namespace {

std::string name_list(const ColumnInfos& columns) {
  std::vector<std::string> names;
  for (const ColumnInfo& column : columns) names.push_back(quote_stored_name(column.name));
  return join(names);
}

Result<> be_impatient(Tx& tx) {
  if (tx.dialect() == Dialect::postgres) PAWL_TRY(tx.execute("SET LOCAL lock_timeout = '50ms'"));
  return {};
}

// None if there is no view yet.
Result<ColumnInfos> own_columns(Tx& tx, const StoredView& view) {
  ColumnInfos columns = PAWL_TRY(tx.columns_of(view.name));
  if (columns.empty() || !view.definition.empty()) return columns;
  return fatal(fmt::format(
      "the store already has a table or view \"{}\" that Pawl did not make; rename it, or name the view otherwise",
      view.name));
}

// Versions' names are plain, as the settings demand.
Result<> define(Tx& tx, const StoredView& view, const ColumnInfos& columns, bool exists) {
  const Dialect dialect = tx.dialect();
  const std::string name = quote_table(view.name, dialect);
  const std::string list = name_list(columns);
  std::vector<std::string> selects;
  std::vector<std::string> members;
  for (const StoredVersion& version : view.versions) {
    if (dialect == Dialect::sqlite && version.name != view.serving) continue;
    const ColumnChanges changes = column_changes(columns, PAWL_TRY(tx.columns_of(version.table)), dialect);
    if (!changes.removed.empty() || !changes.retyped.empty()) continue;
    members.push_back("'" + version.name + "'");
    selects.push_back(fmt::format("SELECT {}{} FROM {}", list,
                                  dialect == Dialect::sqlite ? "" : ", text " + members.back() + " AS pawl_version",
                                  quote_table(version.table, dialect)));
  }
  const std::string definition = join(selects, " UNION ALL ");
  if (std::ranges::count(members, "'" + view.serving + "'") == 0 || (exists && definition == view.definition))
    return {};

  if (dialect == Dialect::sqlite) {
    PAWL_TRY(tx.execute("DROP VIEW IF EXISTS " + name));
    PAWL_TRY(tx.execute(fmt::format("CREATE VIEW {} AS {}", name, definition)));
  } else {
    const std::string options =
        PAWL_TRY(tx.value("SELECT array_to_string(reloptions, ', ') FROM pg_class WHERE oid = to_regclass($1)", {name}))
            .text();
    PAWL_TRY(be_impatient(tx));
    // A reader gets today's definition with its own snapshot, in which the row may be missing or name a dropped
    // version.
    PAWL_TRY(tx.execute(fmt::format(R"(
      CREATE OR REPLACE VIEW {} {} AS SELECT {} FROM ({}) AS versions
      WHERE pawl_version = coalesce((SELECT serving FROM pawl_views WHERE name = '{}' AND serving IN ({})), '{}'))",
                                    name, options.empty() ? "" : "WITH (" + options + ")", list, definition, view.name,
                                    join(members), view.serving)));
  }
  PAWL_TRY(tx.execute("UPDATE pawl_views SET definition = $2 WHERE name = $1", {view.name, definition}));
  return {};
}

Failure would_break(const StoredView& view, const std::vector<std::string>& dependents) {
  return fatal(
      fmt::format(R"(other views depend on the columns of "{}": {}. Drop them first, and make them again after)",
                  view.name, join(dependents)));
}

// SQLite lets a view's columns go, and its dependents then fail when they are read.
Result<> redefine_on_sqlite(Tx& tx, const StoredView& view, const ColumnInfos& columns) {
  std::vector<std::string> others =
      PAWL_TRY(tx.texts("SELECT name FROM sqlite_schema WHERE type = 'view' AND name <> $1", {view.name}));
  std::erase_if(others, [&tx](const std::string& other) { return !tx.columns_of(other); });
  PAWL_TRY(define(tx, view, columns, true));
  std::erase_if(others, [&tx](const std::string& other) { return tx.columns_of(other).has_value(); });
  return others.empty() ? Result<>{} : would_break(view, others);
}

// PostgreSQL can only add columns to a view.
Result<> recreate_on_postgres(Tx& tx, const StoredView& view, const ColumnInfos& columns) {
  const std::string name = quote_table(view.name, Dialect::postgres);
  const std::vector<std::string> dependents = PAWL_TRY(tx.texts(R"(
    SELECT DISTINCT CAST(CAST(ev_class AS regclass) AS text) FROM pg_depend JOIN pg_rewrite ON pg_rewrite.oid = objid
    WHERE classid = to_regclass('pg_rewrite') AND refobjid = to_regclass($1) AND ev_class <> refobjid)",
                                                                {name}));
  if (!dependents.empty()) return would_break(view, dependents);
  const Table kept = PAWL_TRY(tx.query(R"(
    WITH view AS (SELECT *, CAST(oid AS regclass) AS name FROM pg_class WHERE oid = to_regclass($1)),
         lists AS (SELECT NULL AS attname, relacl AS list FROM view
                   UNION ALL SELECT attname, attacl FROM pg_attribute JOIN view ON attrelid = view.oid)
    SELECT NULL, format('ALTER VIEW %s SET (%s)', name, option) FROM view, unnest(reloptions) AS option
    UNION ALL SELECT NULL, format('COMMENT ON VIEW %s IS %L', name, obj_description(oid, 'pg_class')) FROM view
    UNION ALL SELECT attname, format('GRANT %s %s ON %s TO %s %s', privilege_type, '(' || quote_ident(attname) || ')', name,
                            CASE grantee WHEN 0 THEN 'PUBLIC' ELSE CAST(CAST(grantee AS regrole) AS text) END,
                            CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
    FROM view, lists, aclexplode(list)
    UNION ALL SELECT NULL, format('ALTER VIEW %s OWNER TO %s', name, CAST(relowner AS regrole)) FROM view)",
                                       {name}));
  PAWL_TRY(unpublish(tx, view));
  PAWL_TRY(define(tx, view, columns, false));
  for (const Values& row : kept.rows) {
    if (row[0].is_null() || find_column(columns, row[0].text()) != nullptr) PAWL_TRY(tx.execute(row[1].text()));
  }
  return {};
}

Result<ColumnInfos> serving_columns(Tx& tx, const StoredView& view) {
  const StoredVersion* serving = view.find(view.serving);
  return serving == nullptr ? ColumnInfos{} : tx.columns_of(serving->table);
}

}  // namespace

std::string ColumnChanges::text() const {
  std::vector<std::string> parts;
  if (!added.empty()) parts.push_back("adds " + join(added));
  if (!removed.empty()) parts.push_back("removes " + join(removed));
  if (!retyped.empty()) parts.push_back("changes the type of " + join(retyped));
  return join(parts, "; ");
}

ColumnChanges column_changes(const ColumnInfos& old, const ColumnInfos& next, Dialect dialect) {
  const auto twin_in = [dialect](const ColumnInfos& columns, const ColumnInfo& column) {
    const ColumnInfo* twin = find_column(columns, column.name);
    return twin != nullptr && (dialect == Dialect::sqlite || twin->name == column.name) ? twin : nullptr;
  };
  ColumnChanges changes;
  for (const ColumnInfo& column : old) {
    const ColumnInfo* twin = twin_in(next, column);
    if (twin == nullptr) {
      changes.removed.push_back(column.name);
    } else if (dialect == Dialect::postgres && twin->type != column.type) {
      changes.retyped.push_back(column.name);
    }
  }
  for (const ColumnInfo& column : next) {
    if (twin_in(old, column) == nullptr) changes.added.push_back(column.name);
  }
  return changes;
}

Result<> publish(Tx& tx, const StoredView& view) {
  const ColumnInfos own = PAWL_TRY(own_columns(tx, view));
  const ColumnInfos columns = own.empty() ? PAWL_TRY(serving_columns(tx, view)) : own;
  return columns.empty() ? Result<>{} : define(tx, view, columns, !own.empty());
}

Result<> publish_with_new_columns(Tx& tx, const StoredView& view) {
  const ColumnInfos own = PAWL_TRY(own_columns(tx, view));
  const ColumnInfos wanted = PAWL_TRY(serving_columns(tx, view));
  // Those that stay keep their places.
  ColumnInfos columns;
  for (const ColumnInfo& column : own) {
    if (const ColumnInfo* twin = find_column(wanted, column.name)) columns.push_back(*twin);
  }
  for (const ColumnInfo& column : wanted) {
    if (find_column(own, column.name) == nullptr) columns.push_back(column);
  }
  if (tx.dialect() == Dialect::sqlite) return redefine_on_sqlite(tx, view, columns);
  const ColumnChanges changes = column_changes(own, wanted, Dialect::postgres);
  return changes.removed.empty() && changes.retyped.empty() ? define(tx, view, columns, !own.empty())
                                                            : recreate_on_postgres(tx, view, columns);
}

Result<> publish_if_possible(Tx& tx, const StoredView& view) {
  if (tx.dialect() == Dialect::sqlite) return publish(tx, view);
  const Value patience = PAWL_TRY(tx.value("SELECT current_setting('lock_timeout')"));
  const Result<> published = tx.savepoint([&] { return publish(tx, view); });
  if (!published && view.definition.empty()) return published;
  PAWL_TRY(tx.value("SELECT set_config('lock_timeout', $1, true)", {patience}));
  return {};
}

Result<> require_fresh_readers(Tx& tx, const StoredView& view) {
  if (tx.dialect() == Dialect::sqlite) return {};
  const Value process = PAWL_TRY(tx.value(R"(
    SELECT pid FROM pg_stat_activity, pawl_views
    WHERE datname = current_database() AND pid <> pg_backend_pid() AND usename IS NOT NULL
      AND name = $1 AND age(backend_xmin) >= age(pawl_views.xmin))",
                                          {view.name}));
  if (process.is_null()) return {};
  return lock_conflict(
      fmt::format("PostgreSQL's process {} still sees the view as it was before its last change", process.text()));
}

Result<> unpublish(Tx& tx, const StoredView& view) {
  if (view.definition.empty()) return {};
  PAWL_TRY(be_impatient(tx));
  PAWL_TRY(tx.execute("DROP VIEW IF EXISTS " + quote_table(view.name, tx.dialect())));
  return {};
}

}  // namespace pawl::detail
