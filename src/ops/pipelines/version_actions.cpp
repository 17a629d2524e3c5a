#include "ops/pipelines/version_actions.hpp"

#include <fmt/core.h>

#include "config/lookups.hpp"
#include "core/text.hpp"
#include "store/sql_text.hpp"
#include "views/boundaries.hpp"
#include "views/database_view.hpp"

namespace pawl::detail {

Result<std::optional<StoredView>> vet_drop(const Desk& desk, Tx& tx, const std::string& name, bool force) {
  std::optional<StoredView> view = PAWL_TRY(read_view_of(tx, printable(name)));
  if (!view) return view;
  if (view->serving == name) {
    return fatal(fmt::format(
        R"("{0}" serves the view "{1}"; first switch to another version with `pawl view switch {1} VERSION`)", name,
        view->name));
  }
  const Pipeline* pipeline = desk.find(name);
  if (force || (pipeline != nullptr && !mentions(record_sql_of(*pipeline), "_live"))) return view;
  const Owed owed = PAWL_TRY(owed_by(tx, *view, name));
  if (!owed.any()) return view;
  return unavailable(fmt::format(
      "\"{}\" has {} that it alone is `_live` for, so their effects would never happen. {}, or drop it with --force",
      name,
      owed.unread.empty() ? counted(owed.dead_letters, "dead letter")
                          : "yet to read " + describe(owed.unread, desk.settings().directory),
      owed.unread.empty() ? "Replay or discard them" : "Let it run"));
}

Result<> leave_view(const Desk& desk, Tx& tx, const std::string& name, bool force) {
  std::optional<StoredView> view = PAWL_TRY(vet_drop(desk, tx, name, force));
  if (!view) return {};
  if (!force) PAWL_TRY(require_fresh_readers(tx, *view));
  std::erase_if(view->versions, [&name](const StoredVersion& version) { return version.name == name; });
  PAWL_TRY(forget_version(tx, name));
  return publish(tx, *view);
}

Result<> keep_effects_spent(Tx& tx, const std::string& name) {
  const std::optional<StoredView> view = PAWL_TRY(read_view_of(tx, name));
  return view ? spend_spells(tx, *view, name) : Result<>{};
}

}  // namespace pawl::detail
