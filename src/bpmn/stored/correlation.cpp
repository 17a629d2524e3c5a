#include "bpmn/stored/correlation.hpp"

#include <fmt/core.h>

#include "bpmn/stored/definitions.hpp"
#include "core/text.hpp"
#include "state/work.hpp"

namespace pawl::detail {
namespace {

using WaitPlace = std::pair<std::string, std::int64_t>;  // The instance and the wait.

// A wait may have given way to another while we waited for its family's lock, so the families have the last word.
Result<std::vector<WaitPlace>> waiting_for(Tx& tx, Stepper& stepper, const Correlation& wanted) {
  Condition condition{.sql = "kind = 'message'"};
  condition.add("name = {}", printable(wanted.message, 1000));
  if (wanted.business_key) condition.add("business_key = {}", printable(*wanted.business_key));
  if (!wanted.instance.empty()) condition.add("family = {}", printable(root_of(wanted.instance)));
  const std::vector<std::string> roots =
      PAWL_TRY(tx.texts("SELECT DISTINCT family FROM pawl_waits WHERE " + condition.sql, condition.parameters));
  PAWL_TRY(stepper.preload(roots));
  std::vector<WaitPlace> places;
  for (const std::string& root : roots) {
    const StoredFamily* stored = PAWL_TRY(stepper.find(root));
    if (stored == nullptr) continue;
    for (const Wait* wait : stored->family.waits()) {
      const Instance& instance = *stored->family.instance(wait->instance);
      if (wait->kind == Wait::Kind::message && wait->name == wanted.message && !stored->is_suspended(instance.id) &&
          wanted.business_key.value_or(instance.business_key) == instance.business_key &&
          (wanted.instance.empty() || wanted.instance == instance.id) && has_all(instance.variables, wanted.keys) &&
          (wanted.local_keys.empty() || has_all(stored->family.local_to(*wait), wanted.local_keys))) {
        places.emplace_back(instance.id, wait->id);
      }
    }
  }
  return places;
}

Result<std::optional<StepResult>> start_by(Tx& tx, Stepper& stepper, const Correlation& wanted) {
  const Table start = PAWL_TRY(tx.query(R"(
    SELECT id, activity FROM pawl_starts JOIN pawl_definitions USING (key) WHERE message = $1 AND latest = 1 AND suspended = 0)",
                                        {printable(wanted.message)}));
  if (start.rows.empty()) return std::nullopt;
  Begin begin{.business_key = wanted.business_key.value_or(""),
              .activity = start.rows[0][1].text(),
              .variables = wanted.variables};
  begin.variables.insert(wanted.local.begin(), wanted.local.end());
  begin.definition = PAWL_TRY(load_definition(tx, start.rows[0][0].text()));
  return PAWL_TRY(stepper.begin(std::move(begin)));
}

}  // namespace

Result<std::vector<Correlated>> correlate(Tx& tx, const Correlation& correlation) {
  Stepper stepper{tx};
  const std::vector<WaitPlace> places = PAWL_TRY(waiting_for(tx, stepper, correlation));
  if (places.size() > 1 && !correlation.all) {
    return reject(fmt::format("the message \"{}\" matches {} executions, and can go to only one",
                              printable(correlation.message), places.size()));
  }
  std::vector<Correlated> reached;
  for (const auto& [instance, wait] : places) {
    if (PAWL_TRY(stepper.find_wait(root_of(instance), wait)) == nullptr) continue;  // An earlier one has ended it.
    const Resume resume{wait, correlation.variables, correlation.local};
    reached.push_back({PAWL_TRY(stepper.apply(instance, resume))});
  }
  if (correlation.instance.empty() && (places.empty() || correlation.all)) {
    if (std::optional<StepResult> begun = PAWL_TRY(start_by(tx, stepper, correlation)))
      reached.push_back({.result = *std::move(begun), .started = true});
  }
  PAWL_TRY(stepper.save());
  return reached;
}

std::string nothing_waits_for(const std::string& message) {
  return fmt::format("no matching instance waits for the message \"{}\", and it starts no process", printable(message));
}

}  // namespace pawl::detail
