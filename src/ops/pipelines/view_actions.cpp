#include "ops/pipelines/view_actions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "config/lookups.hpp"
#include "core/text.hpp"
#include "engine/versions.hpp"
#include "io/system.hpp"
#include "state/dead_letters.hpp"
#include "state/pipelines.hpp"
#include "views/boundaries.hpp"
#include "views/meeting.hpp"

namespace pawl::detail {
namespace {

// Those of the settings in their order, after any that only the store has.
std::vector<std::string> version_names(const Desk& desk, const StoredView& view) {
  const View* declared = find_view(desk.settings(), view.name);
  std::vector<std::string> names = declared != nullptr ? declared->versions : std::vector<std::string>{};
  for (const StoredVersion& version : view.versions) {
    if (std::ranges::count(names, version.name) == 0) names.insert(names.begin(), version.name);
  }
  return names;
}

Result<StoredVersion> version_in(const Desk& desk, const StoredView& view, const std::string& name) {
  if (const StoredVersion* version = view.find(name)) return *version;
  const std::vector<std::string> names = version_names(desk, view);
  if (std::ranges::count(names, name) == 0) return unknown_name("version", name, names);
  return unavailable(fmt::format("\"{}\" has not run yet; build it with `pawl run`", name));
}

Meeting::Terms terms_for(const Desk& desk, const std::string& old, const std::string& next, Duration wait) {
  const Pipeline* version = desk.find(next);
  return {.old = old,
          .next = next,
          .accepts_gaps = version != nullptr && accepts_gaps(*version),
          .directory = desk.settings().directory,
          .wait = wait};
}

std::vector<std::string> decimal_fields(const Desk& desk, const std::string& version) {
  std::vector<std::string> names;
  const Pipeline* pipeline = desk.find(version);
  for (const Field& field : pipeline != nullptr ? pipeline->fields : std::vector<Field>{}) {
    if (field.type == Type::decimal) names.push_back(field.name);
  }
  return names;
}

Result<ColumnChanges> changes_for(Tx& tx, const StoredView& view, const StoredVersion& version) {
  const ColumnInfos shown = PAWL_TRY(tx.columns_of(view.name));
  const ColumnInfos wanted = PAWL_TRY(tx.columns_of(version.table));
  if (wanted.empty())
    return fatal(fmt::format(R"("{}" has no table "{}"; build it with `pawl run`)", version.name, version.table));
  return shown.empty() || view.definition.empty() ? ColumnChanges{} : column_changes(shown, wanted, tx.dialect());
}

// What stands against a switch, other than the version's position.
Result<ColumnChanges> vet_switch(Tx& tx, const StoredView& view, const StoredVersion& version,
                                 const SwitchChoice& choice) {
  ColumnChanges changes = PAWL_TRY(changes_for(tx, view, version));
  if (changes.any() && !choice.change_columns) {
    return fatal(fmt::format(
        "\"{}\" has other columns than the view: it {}. That can break readers' prepared statements, so it takes "
        "--change-columns",
        version.name, changes.text()));
  }
  const std::int64_t dead = PAWL_TRY(count_dead_letters(tx, {.pipeline = version.name}));
  if (dead == 0 || choice.force || version.name == view.serving) return changes;
  return unavailable(fmt::format(
      "\"{0}\" has {1}, so its table lacks something; see `pawl dlq list --pipeline {0}`, or switch with --force",
      version.name, counted(dead, "dead letter")));
}

// Makes `version` serve, and returns what the audit trail should say.
Result<std::string> hand_view_over(Tx& tx, StoredView& view, const std::string& version,
                                   const std::filesystem::path& directory) {
  const std::string old = view.serving;
  const Positions own = PAWL_TRY(load_positions(tx, version));
  const Shortfalls behind = shortfalls(own, PAWL_TRY(load_positions(tx, old)));
  const std::int64_t dead = PAWL_TRY(count_dead_letters(tx, {.pipeline = version}));
  PAWL_TRY(hand_over(tx, view, version));
  PAWL_TRY(set_serving(tx, view.name, view.serving = version));
  for (const std::string& name : {old, version}) PAWL_TRY(interrupt_runners(tx, name));
  std::string detail = fmt::format("{} serves in place of {}", version, old);
  if (!behind.empty()) detail += "; it is behind by " + describe(behind, directory);
  if (PAWL_TRY(is_running(tx, old)) && !PAWL_TRY(is_running(tx, version))) detail += "; it is not running";
  if (dead > 0) detail += "; it has " + counted(dead, "dead letter");
  return detail;
}

// None if they have drifted apart again.
Result<std::optional<Deed>> try_switch(Desk& desk, Tx& tx, const SwitchChoice& choice, const std::string& old,
                                       const Meeting& meeting) {
  PAWL_TRY(lock_views(tx));
  StoredView view = PAWL_TRY(read_view(tx, choice.view)).value_or(StoredView{});
  const StoredVersion* version = view.find(choice.version);
  if (view.serving != old || version == nullptr) return fatal("somebody else has changed the view meanwhile");
  PAWL_TRY(lock_pipeline(tx, choice.version));
  PAWL_TRY(lock_pipeline(tx, old));
  if (!choice.force && !PAWL_TRY(meeting.together(tx))) return std::nullopt;
  const ColumnChanges changes = PAWL_TRY(vet_switch(tx, view, *version, choice));

  Deed deed{.action = "view switch", .target = view.name, .detail = old + " was serving already"};
  if (old != choice.version)
    deed.detail = PAWL_TRY(hand_view_over(tx, view, choice.version, desk.settings().directory));
  if (changes.any()) deed.detail += "; the view " + changes.text();
  PAWL_TRY(changes.any() ? publish_with_new_columns(tx, view) : publish(tx, view));
  if (old != choice.version || changes.any()) PAWL_TRY(audit(tx, desk.actor(), deed));
  return deed;
}

}  // namespace

Result<StoredView> open_view(Desk& desk, const std::string& name) {
  const View* declared = find_view(desk.settings(), name);
  return desk.transact(declared != nullptr ? Access::write : Access::read, [&](Tx& tx) -> Result<StoredView> {
    if (declared != nullptr) return enrol(tx, declared_view(desk.settings(), *declared));
    if (std::optional<StoredView> stored = PAWL_TRY(read_view(tx, printable(name)))) return *std::move(stored);
    std::vector<std::string> names;
    std::ranges::transform(desk.settings().views, std::back_inserter(names), &View::name);
    return unknown_name("view", name, names);
  });
}

Result<ViewDiff> diff_view(Desk& desk, const DiffChoice& choice) {
  const StoredView view = PAWL_TRY(open_view(desk, choice.view));
  ViewDiff diff{.old = choice.against.empty() ? view.serving : choice.against, .next = choice.version};
  for (const std::string& name : version_names(desk, view)) {
    if (choice.version.empty() && name != diff.old) diff.next = name;
  }
  if (diff.next.empty() || diff.next == diff.old)
    return missing(fmt::format("other version to compare \"{}\" with", printable(diff.old)));
  const View* declared = find_view(desk.settings(), view.name);
  ComparisonTerms terms{.key = declared != nullptr ? declared->key : std::vector<std::string>{},
                        .decimals = decimal_fields(desk, diff.next),
                        .samples = choice.samples};
  terms.new_table = PAWL_TRY(version_in(desk, view, diff.next)).table;
  terms.old_table = PAWL_TRY(version_in(desk, view, diff.old)).table;

  Meeting meeting{terms_for(desk, diff.old, diff.next, choice.wait), desk.connection(), steady_clock()};
  const std::unique_ptr<Connection> reader = desk.store().connect();
  while (true) {
    PAWL_TRY(meeting.await());
    Tx tx = PAWL_TRY(Tx::begin(*reader, Access::snapshot));
    if (!PAWL_TRY(meeting.together(tx))) continue;
    meeting.adjourn();
    const Counts totals = PAWL_TRY(read_pipeline(tx, diff.next)).value_or(PipelineRow{}).totals;
    diff.position = totals.read;
    diff.old_dead_letters = PAWL_TRY(count_dead_letters(tx, {.pipeline = diff.old}));
    diff.new_dead_letters = PAWL_TRY(count_dead_letters(tx, {.pipeline = diff.next}));
    diff.tables = PAWL_TRY(compare_tables(tx, terms));
    return diff;
  }
}

Result<Deed> switch_view(Desk& desk, const SwitchChoice& choice) {
  const StoredView view = PAWL_TRY(open_view(desk, choice.view));
  const StoredVersion version = PAWL_TRY(version_in(desk, view, choice.version));
  PAWL_TRY(transact(desk.connection(), Access::read, [&](Tx& tx) { return vet_switch(tx, view, version, choice); }));
  Meeting::Terms terms = terms_for(desk, view.serving, version.name, choice.wait);
  terms.exact = false;
  Meeting meeting{terms, desk.connection(), steady_clock()};
  while (true) {
    if (Result<> met = choice.force ? Result<>{} : meeting.await(); !met) {
      met.error().message += ". To switch all the same, add --force";
      return Failure{met.error()};
    }
    const std::optional<Deed> deed =
        PAWL_TRY(desk.insist(choice.wait, [&](Tx& tx) { return try_switch(desk, tx, choice, view.serving, meeting); }));
    if (deed) return *deed;
  }
}

Result<Deed> drop_view(Desk& desk, const std::string& name) {
  if (find_view(desk.settings(), name) != nullptr)
    return fatal(fmt::format("the next run would make \"{}\" again; first take it out of `views`", name));
  PAWL_TRY(open_view(desk, name));
  return desk.insist(Desk::usual_wait, [&](Tx& tx) -> Result<Deed> {
    PAWL_TRY(lock_views(tx));
    PAWL_TRY(unpublish(tx, PAWL_TRY(read_view(tx, name)).value_or(StoredView{})));
    PAWL_TRY(forget_view(tx, name));
    Deed deed{.action = "view drop", .target = name, .detail = "dropped the view, and kept its versions' tables"};
    PAWL_TRY(audit(tx, desk.actor(), deed));
    return deed;
  });
}

}  // namespace pawl::detail
