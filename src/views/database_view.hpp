#pragma once

// The database view that readers query.
//
// On SQLite it selects from the serving table, and is replaced in the switch's transaction. On PostgreSQL that would
// queue every reader behind the longest one, so there it is a union of the versions that a row of pawl_views picks
// from, and is replaced only when a version comes or goes. Those changes wait 50 ms for their locks, as does the rest
// of their transaction, and then fail as `unavailable`.

#include <string>
#include <vector>

#include "views/catalog.hpp"

namespace pawl::detail {

struct ColumnChanges {
  std::vector<std::string> added{};
  std::vector<std::string> removed{};
  std::vector<std::string> retyped{};  // SQLite's columns have no fixed types.

  [[nodiscard]] bool any() const { return !added.empty() || !removed.empty() || !retyped.empty(); }
  [[nodiscard]] std::string text() const;
};

using ColumnInfos = std::vector<ColumnInfo>;

[[nodiscard]] ColumnChanges column_changes(const ColumnInfos& old, const ColumnInfos& next, Dialect dialect);

// Creates it, or makes it show `view.serving` with the columns that it has. It does nothing while that version's table
// lacks some of them.
[[nodiscard]] Result<> publish(Tx& tx, const StoredView& view);
// The same, with the serving table's columns. Grants stay, and it fails rather than break another view.
[[nodiscard]] Result<> publish_with_new_columns(Tx& tx, const StoredView& view);
// `publish`, except that it leaves an existing view as it is if readers or anything else are in the way.
[[nodiscard]] Result<> publish_if_possible(Tx& tx, const StoredView& view);
// Fails as a lock conflict while a transaction from before the last switch may yet want the version that served then.
[[nodiscard]] Result<> require_fresh_readers(Tx& tx, const StoredView& view);
[[nodiscard]] Result<> unpublish(Tx& tx, const StoredView& view);

}  // namespace pawl::detail
