#include "views/catalog.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/units.hpp"
#include "state/pipelines.hpp"

namespace pawl::detail {
namespace {

Result<std::optional<StoredView>> view_in(Tx& tx, const Table& table) {
  if (table.rows.empty()) return std::nullopt;
  const Values& first = table.rows[0];
  StoredView view{.name = first[0].text(), .serving = first[1].text(), .definition = first[2].text()};
  for (const Values& row : table.rows) {
    if (row[3].is_null()) continue;
    view.versions.push_back({.name = row[3].text(),
                             .table = row[4].text(),
                             .behind_at = instant_of(row[5].integer()),
                             .meets = instant_of(row[7].integer()) > tx.now() ? row[6].text() : ""});
  }
  return view;
}

Result<std::optional<StoredView>> select_view(Tx& tx, std::string_view name, const std::string& parameter) {
  return view_in(tx, PAWL_TRY(tx.query(fmt::format(R"(
    SELECT name, serving, definition, pipeline, table_name, behind_at, meets, meets_until
    FROM pawl_views LEFT JOIN pawl_versions ON view_name = name WHERE name = {} ORDER BY pipeline)",
                                                   name),
                                       {parameter})));
}

}  // namespace

const StoredVersion* StoredView::find(const std::string& version) const {
  const auto found = std::ranges::find(versions, version, &StoredVersion::name);
  return found == versions.end() ? nullptr : &*found;
}

Result<> lock_views(Tx& tx) { return tx.lock("views"); }

Result<std::vector<std::string>> stored_view_names(Tx& tx) {
  return tx.texts("SELECT name FROM pawl_views ORDER BY name");
}

Result<std::optional<StoredView>> read_view(Tx& tx, const std::string& name) { return select_view(tx, "$1", name); }

Result<std::optional<StoredView>> read_view_of(Tx& tx, const std::string& version) {
  return select_view(tx, "(SELECT view_name FROM pawl_versions WHERE pipeline = $1)", version);
}

Result<StoredView> enrol(Tx& tx, const StoredView& declared) {
  PAWL_TRY(lock_views(tx));
  const std::string serving = PAWL_TRY(read_view(tx, declared.name)).value_or(declared).serving;
  PAWL_TRY(tx.execute("INSERT INTO pawl_views (name, serving) VALUES ($1, $2) ON CONFLICT DO NOTHING",
                      {declared.name, serving}));
  for (const StoredVersion& version : declared.versions) {
    const std::optional<StoredView> known = PAWL_TRY(read_view_of(tx, version.name));
    if (known && known->name != declared.name) {
      return fatal(fmt::format(
          R"("{0}" is a version of the view "{1}" in the store; if that is no longer wanted, use `pawl view drop {1}`)",
          version.name, known->name));
    }
    if (known ? known->find(version.name)->table == version.table : !PAWL_TRY(read_pipeline(tx, version.name)))
      continue;
    PAWL_TRY(tx.execute(R"(
      INSERT INTO pawl_versions (pipeline, view_name, table_name) VALUES ($1, $2, $3)
      ON CONFLICT (pipeline) DO UPDATE SET table_name = excluded.table_name)",
                        {version.name, declared.name, version.table}));
    if (known || version.name == serving) continue;
    // It may be running as a pipeline like any other, for which all is live.
    PAWL_TRY(lock_pipeline(tx, version.name));
    PAWL_TRY(interrupt_runners(tx, version.name));
  }
  return PAWL_TRY(read_view(tx, declared.name)).value_or(declared);
}

Result<> set_serving(Tx& tx, const std::string& view, const std::string& version) {
  PAWL_TRY(tx.execute("UPDATE pawl_views SET serving = $2 WHERE name = $1", {view, version}));
  return {};
}

Result<> forget_version(Tx& tx, const std::string& version) {
  PAWL_TRY(tx.execute("DELETE FROM pawl_versions WHERE pipeline = $1", {version}));
  PAWL_TRY(tx.execute("DELETE FROM pawl_boundaries WHERE pipeline = $1", {version}));
  return {};
}

Result<> forget_view(Tx& tx, const std::string& view) {
  PAWL_TRY(tx.execute("DELETE FROM pawl_views WHERE name = $1", {view}));
  PAWL_TRY(tx.execute("DELETE FROM pawl_versions WHERE view_name = $1", {view}));
  PAWL_TRY(tx.execute("DELETE FROM pawl_boundaries WHERE view_name = $1", {view}));
  return {};
}

Result<> note_backlog(Tx& tx, const std::string& version) {
  PAWL_TRY(
      tx.execute("UPDATE pawl_versions SET behind_at = $2 WHERE pipeline = $1", {version, microseconds_of(tx.now())}));
  return {};
}

Result<> call_meeting(Tx& tx, const std::string& one, const std::string& other, Duration length) {
  PAWL_TRY(tx.execute(R"(
    UPDATE pawl_versions SET meets = CASE pipeline WHEN $1 THEN $2 ELSE $1 END, meets_until = $3
    WHERE pipeline IN ($1, $2))",
                      {one, other, microseconds_of(tx.now() + length)}));
  return {};
}

}  // namespace pawl::detail
