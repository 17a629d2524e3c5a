// BPMN files, their expressions and timers, and the state of their instances.

#include <array>

#include "bpmn/juel/expression.hpp"
#include "bpmn/model/timer.hpp"
#include "bpmn/step.hpp"
#include "codec/json.hpp"
#include "core/text.hpp"
#include "fuzz/fuzz.hpp"

namespace pawl::detail::fuzz {
namespace {

const Variables& some_variables() {
  static const Variables variables = variables_from_rest(JsonTree::parse(R"({
    "n": {"value": 7}, "x": {"value": -2.5}, "s": {"value": "é,b"}, "t": {"value": true}, "z": null,
    "d": {"type": "Date", "value": "2026-01-31T09:00:00Z"},
    "j": {"value": {"a": [1, "two", null], "b": {"c": 1.5}}},
    "l": {"type": "Object", "value": "[1, [2]]", "valueInfo": {"serializationDataFormat": "application/json"}}
  })")
                                                             .value())
                                         .value();
  return variables;
}

class FixedScope final : public JuelScope {
 public:
  using JuelScope::JuelScope;

  const Variable* find(const std::string& name, bool /*local*/) override {
    const auto found = some_variables().find(name);
    return found == some_variables().end() ? nullptr : &found->second;
  }
  Result<> set(const std::string& /*name*/, const Variable& /*variable*/, bool /*local*/) override { return {}; }
};

void juel(Input input) {
  if (!is_utf8(input.rest)) return;  // Models are.
  const Result<Expression> expression = Expression::parse(input.rest);
  if (!expression) return PAWL_CHECK(expression.error().outcome == Outcome::reject);
  if (!input.rest.contains('{')) PAWL_CHECK(expression->constant() == input.rest);
  FixedScope scope{now};
  const Result<JuelValue> value = expression->value(scope);
  if (!value) return PAWL_CHECK(value.error().outcome == Outcome::retry && is_utf8(value.error().text()));
  PAWL_CHECK(is_utf8(value->to_text()));
  // A variable holds the value as it is.
  if (const Result<Variable> variable = value->to_variable()) {
    PAWL_CHECK(is_valid_json(rest_json(*variable)));
    PAWL_CHECK(scope.value_of(*variable).value().to_text() == value->to_text());
  }
}

void timer(Input input) {
  constexpr std::array kinds{TimerKind::date, TimerKind::duration, TimerKind::cycle};
  const TimerKind kind = input.pick(kinds);
  const std::optional<Instant> first = timer_due(kind, input.rest, 0, {}, now).value_or(std::nullopt);
  if (!first) return;
  PAWL_CHECK(kind == TimerKind::date || *first >= now);
  const std::optional<Instant> second = timer_due(kind, input.rest, 1, first, *first).value();
  if (second) PAWL_CHECK(kind == TimerKind::cycle && *second > *first);
}

void variables(Input input) {
  const Result<JsonTree> tree = JsonTree::parse(input.rest, 20);
  if (!tree) return;
  for (const Result<Variables>& read : {variables_from_rest(*tree), variables_from_plain(*tree)}) {
    if (!read) continue;
    const std::string text = rest_json(*read);
    PAWL_CHECK(rest_json(variables_from_rest(JsonTree::parse(text).value()).value()) == text);
    PAWL_CHECK(is_valid_json(plain_json(*read)));
  }
}

void check_stored(const Family& family) {
  const std::string text = family.serialised();
  PAWL_CHECK(is_valid_json(text) && Family::parse(text).value().serialised() == text);
}

void family(Input input) {
  const Result<Family> parsed = Family::parse(input.rest);
  if (!parsed) return;
  check_stored(*parsed);
  for (const Wait* wait : parsed->waits())
    PAWL_CHECK(parsed->visible_at(*wait).size() >= parsed->local_to(*wait).size());
  for (const auto& [id, instance] : parsed->instances) static_cast<void>(parsed->active_activities(id));
}

// A model that may be deployed runs for a few steps.
void run_model(const std::shared_ptr<const ProcessModel>& model) {
  auto definition = std::make_shared<const Definition>(Definition{.id = "d", .key = model->key, .model = model});
  const Surroundings surroundings{.now = now,
                                  .definition = [&](const std::string& /*id*/) { return definition; },
                                  .called = [](const CallTarget& /*target*/) { return retry("there is none"); }};
  Result<Stepped> stepped =
      step({}, Begin{.definition = definition, .id = "i", .variables = some_variables()}, surroundings);
  for (std::size_t round = 0; stepped && round < 4; ++round) {
    check_stored(stepped->family);
    const std::vector<const Wait*> waits = stepped->family.waits();
    if (waits.empty()) return;
    stepped = step(stepped->family, Resume{.wait = waits[round % waits.size()]->id}, surroundings);
  }
}

void bpmn(Input input) {
  const ParsedBpmn parsed = parse_bpmn(input.rest);
  for (const ModelProblem& problem : parsed.problems) PAWL_CHECK(problem.line > 0 && is_utf8(problem.message));
  if (!parsed.problems.empty()) return;
  for (const std::shared_ptr<const ProcessModel>& model : parsed.processes) {
    PAWL_CHECK(is_utf8(model->key) && is_utf8(model->name) && is_valid_json(diagram_json(input.rest, model->key)));
    run_model(model);
  }
}

const std::array process_targets{Target{"juel", juel}, Target{"timer", timer}, Target{"variables", variables},
                                 Target{"family", family}, Target{"bpmn", bpmn}};

}  // namespace
}  // namespace pawl::detail::fuzz
