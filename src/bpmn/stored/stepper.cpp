#include "bpmn/stored/stepper.hpp"

#include <fmt/core.h>

#include "bpmn/stored/definitions.hpp"
#include "core/json_text.hpp"
#include "core/nullable.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t business_key_max = 1000;
constexpr std::size_t history_size_max = 200'000;

}  // namespace

Result<> Stepper::preload(std::vector<std::string> roots) {
  std::erase_if(roots, [this](const std::string& root) { return families_.contains(root); });
  families_.merge(PAWL_TRY(read_families(tx_, roots, Locking::until_commit)));
  for (const std::string& root : roots) families_.try_emplace(root);
  return {};
}

Result<const StoredFamily*> Stepper::find(const std::string& root) {
  PAWL_TRY(preload({root}));
  const StoredFamily& stored = families_.at(root);
  return stored.family.ended() ? nullptr : &stored;
}

Result<const Wait*> Stepper::find_wait(const std::string& root, std::int64_t wait) {
  const StoredFamily* stored = PAWL_TRY(find(root));
  return stored != nullptr ? stored->family.wait(wait) : nullptr;
}

Result<> Stepper::require_active(const DefinitionPtr& definition) {
  if (PAWL_TRY(tx_.value("SELECT suspended FROM pawl_definitions WHERE id = $1", {definition->id})).integer() == 0)
    return {};
  return retry(fmt::format("the process definition {} is suspended", definition->id));
}

// That it is missing is the failure of one instance, and not of all that is being stepped.
Result<DefinitionPtr> Stepper::callee(const CallTarget& target) {
  DefinitionPtr& known =
      callees_[fmt::format("{} {} {} {}", target.key, target.binding, target.version, target.deployment)];
  if (known) return known;
  const Result<DefinitionPtr> found = find_definition(tx_, target);
  if (!found && found.error().outcome == Outcome::fatal)
    return retry("a call activity failed: " + found.error().message);
  PAWL_TRY(require_active(PAWL_TRY(found)));
  return known = *found;
}

Result<StepResult> Stepper::begin(Begin begin) {
  PAWL_TRY(require_active(begin.definition));
  const std::string id = begin.id = new_id(tx_.now());
  families_.try_emplace(id);
  waits_.begin(id);
  return apply(id, std::move(begin));
}

Result<StepResult> Stepper::apply(std::string instance, const Trigger& trigger, std::int64_t held) {
  const std::string root = root_of(instance);
  PAWL_TRY(preload({root}));
  StoredFamily& stored = families_.at(root);
  if (stored.family.instance(instance) == nullptr && !std::holds_alternative<Begin>(trigger))
    return no_live_instance(instance);
  const Surroundings surroundings{.now = tx_.now(),
                                  .definition = [this](const std::string& id) { return load_definition(tx_, id); },
                                  .called = [this](const CallTarget& target) { return callee(target); }};
  Stepped stepped = PAWL_TRY(step(std::move(stored.family), trigger, surroundings));
  PAWL_TRY(note(stepped, stored, held));
  stored.family = std::move(stepped.family);
  const Instance* live = stored.family.instance(instance);
  const Instance& now = live != nullptr ? *live : rows_.at(instance).instance;
  return StepResult{std::move(instance), now.definition, now.business_key, held == 0 ? now.variables : Variables{},
                    live == nullptr};
}

Result<> Stepper::note(const Stepped& stepped, const StoredFamily& stored, std::int64_t held) {
  const Family& family = stepped.family;
  const auto touch = [&](const std::string& id) -> InstanceRow& {
    InstanceRow& row = rows_[id];
    if (const Instance* live = family.instance(id); live != nullptr && row.instance.id.empty()) {
      row.instance = {
          .id = id, .definition = live->definition, .parent = live->parent, .business_key = live->business_key};
    }
    return row;
  };
  for (const Instance& instance : stepped.begun) {
    if (printable(instance.business_key, business_key_max) != instance.business_key)
      return reject("a business key must be one line of at most 1,000 bytes");
    touch(instance.id);
  }
  for (const EndedInstance& ended : stepped.ended) {
    InstanceRow& row = touch(ended.instance.id);
    std::tie(row.instance, row.ending, row.reason) = std::tie(ended.instance, ended.state, ended.reason);
  }
  if (!family.ended()) touch(family.root);
  const std::int64_t now = microseconds_of(tx_.now());
  for (const Passage& passage : stepped.passages) {
    touch(passage.instance).history +=
        fmt::format("{} {} {} {}\n", now, passage.event, passage.type, printable(passage.activity));
  }
  for (const Wait& wait : stepped.closed) {
    touch(wait.instance);
    if (wait.id != held) waits_.close(root_of(wait.instance), wait);
  }
  for (const Wait& wait : stepped.opened) PAWL_TRY(waits_.open(family, wait, stored.is_suspended(wait.instance)));
  return {};
}

Values Stepper::values_of(const InstanceRow& row) const {
  const Instance& instance = row.instance;
  const StoredFamily& stored = families_.at(root_of(instance.id));
  const bool live = row.ending.empty();
  const std::int64_t now = microseconds_of(tx_.now());
  const std::string& history = row.history;
  const std::size_t cut = history.size() > history_size_max ? history.find('\n', history.size() - history_size_max) : 0;
  return {instance.id,
          instance.definition,
          or_null(instance.parent),
          or_null(instance.business_key),
          !live                              ? row.ending
          : stored.is_suspended(instance.id) ? "suspended"
                                             : "active",
          now,
          live ? Value{} : now,
          or_null(printable(row.reason)),
          live && instance.parent.empty() ? stored.family.serialised() : Value{},
          live ? json_strings(stored.family.active_activities(instance.id)) : "[]",
          live ? Value{} : rest_json(instance.variables),
          history.substr(cut)};
}

Result<> Stepper::save() {
  std::vector<Values> rows;
  for (const auto& [id, row] : rows_) rows.push_back(values_of(row));
  const bool sqlite = tx_.dialect() == Dialect::sqlite;
  const std::string update = fmt::format(R"(
    ON CONFLICT (id) DO UPDATE SET state = excluded.state, ended_at = excluded.ended_at, reason = excluded.reason,
      family = excluded.family, activities = excluded.activities, variables = excluded.variables,
      history = {}(pawl_instances.history || excluded.history, {}{}))",
                                         sqlite ? "substr" : "right", sqlite ? "-" : "", history_size_max);
  PAWL_TRY(tx_.insert(R"(
    pawl_instances (id, definition, parent, business_key, state, started_at, ended_at, reason, family, activities,
                    variables, history))",
                      rows, update));
  return waits_.save();
}

}  // namespace pawl::detail
