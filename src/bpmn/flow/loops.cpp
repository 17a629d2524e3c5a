// Multi-instance activities. As in Camunda, all their state is in variables.

#include <fmt/core.h>

#include <ranges>

#include "bpmn/flow/interpreter.hpp"
#include "bpmn/limits.hpp"
#include "core/check.hpp"

namespace pawl::detail {

Result<JuelValue> Interpreter::collection_of(Execution& body) {
  const Expression& collection = node_of(body).loop.collection;
  JuelValue value;
  if (const std::optional<std::string> name = collection.constant()) {
    if (const Variable* variable = view(body).find(*name, false)) value = PAWL_TRY(view_.value_of(*variable));
  } else {
    value = PAWL_TRY(collection.value(view(body)));
  }
  if (!value.is_list())
    return retry(fmt::format("its collection {} is {}, not a list", collection.source(), value.kind_name()));
  return value;
}

Result<> Interpreter::begin_loop(Execution& body) {
  const MultiInstance& loop = node_of(body).loop;
  std::int64_t count = 0;
  if (loop.cardinality.given()) {
    const JuelValue cardinality = PAWL_TRY(loop.cardinality.value(view(body))).unwrapped();
    count = cardinality.is_null() ? -1 : cardinality.to_whole().value_or(-1);
    if (count < 0) return retry("its loopCardinality is not a whole number of 0 or more");
  } else {
    count = std::ssize(PAWL_TRY(collection_of(body)).tree->children);
  }
  if (count == 0) {
    plan(Action::leave, body);
    return {};
  }
  const std::int64_t at_once = loop.sequential ? 1 : count;
  if (family_.executions.size() + at_once > bpmn_limits::family_executions) return too_many_tokens();
  PAWL_TRY(assign_local(body, "nrOfInstances", whole_variable(count)));
  PAWL_TRY(assign_local(body, "nrOfCompletedInstances", whole_variable(0)));
  PAWL_TRY(assign_local(body, "nrOfActiveInstances", whole_variable(at_once)));
  return start_iterations(body, 0, at_once);
}

Result<> Interpreter::start_iterations(Execution& body, std::int64_t from, std::int64_t to) {
  const FlowNode& node = node_of(body);
  const std::string& element = node.loop.element_variable;
  const JuelValue collection = element.empty() ? JuelValue{} : PAWL_TRY(collection_of(body));
  if (collection.is_list() && std::ssize(collection.tree->children) < to)
    return retry("its collection has fewer elements than it has instances");
  for (std::int64_t index = from; index < to; ++index) {
    Execution& inner = spawn(body, *node.first);
    PAWL_TRY(assign_local(inner, "loopCounter", whole_variable(index)));
    if (collection.is_list())
      PAWL_TRY(assign_local(inner, element, PAWL_TRY(collection.part(collection.tree->children[index]).to_variable())));
  }
  for (const std::int64_t child : std::views::reverse(body.children)) plan(Action::arrive, execution(child));
  return {};
}

Result<> Interpreter::end_iteration(Execution& inner) {
  Execution& body = parent_of(inner);
  const MultiInstance& loop = node_of(body).loop;
  const std::int64_t completed = PAWL_TRY(add_to_counter(body, "nrOfCompletedInstances", 1));
  if (!loop.sequential) PAWL_TRY(add_to_counter(body, "nrOfActiveInstances", -1));
  bool over = loop.sequential && completed >= PAWL_TRY(add_to_counter(body, "nrOfInstances", 0));
  if (!over && loop.completion.given()) over = PAWL_TRY(loop.completion.holds(view(inner)));
  erase(inner);
  if (!over && loop.sequential) return start_iterations(body, completed, completed + 1);
  if (over || body.children.empty()) {
    empty_scope(body, "the completion condition is met");
    plan(Action::leave, body);
  }
  return {};
}

Result<std::int64_t> Interpreter::add_to_counter(Execution& body, const std::string& name, std::int64_t amount) {
  const JuelValue counter = JuelValue::of_scalar(body.variables[name].value);
  if (counter.kind != JuelValue::Kind::whole || counter.whole < 0 || counter.whole == INT64_MAX)
    return retry(fmt::format("the variable {} is no longer a count; set it to one", name));
  if (amount != 0) PAWL_TRY(assign_local(body, name, whole_variable(counter.whole + amount)));
  return counter.whole + amount;
}

}  // namespace pawl::detail
