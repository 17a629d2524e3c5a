// Growing and pruning the tree of executions.

#include <utility>

#include "bpmn/flow/interpreter.hpp"

namespace pawl::detail {

Execution& Interpreter::spawn(Execution& parent, const FlowNode& node) {
  const std::int64_t id = ++family_.last_id;
  parent.children.push_back(id);
  return family_.executions[id] = {.id = id, .parent = parent.id, .instance = parent.instance, .activity = node.id};
}

void Interpreter::erase(Execution& token) {
  close_waits(token);
  const std::int64_t id = token.id;
  if (token.parent != 0) std::erase(parent_of(token).children, id);
  family_.executions.erase(id);
}

// Its recursion is bounded by the limits on nesting and on the depth of calls.
void Interpreter::cancel(Execution& token, const std::string& reason) {
  if (!token.called.empty()) cancel(execution(family_.instances.at(token.called).top), reason);
  empty_scope(token, reason);
  if (token.parent == 0) {
    end_instance(token, "cancelled", reason);
    return;
  }
  if (token.stage == Execution::Stage::active) {
    // Camunda maps the outputs of a cancelled activity too. One that lacks its source must not hold up a boundary
    // event.
    for (const MappedValue& output : node_of(token).outputs) static_cast<void>(map_output(token, output));
  }
  if (token.stage == Execution::Stage::active || token.stage == Execution::Stage::joining) note(token, "cancel");
  erase(token);
}

void Interpreter::empty_scope(Execution& scope, const std::string& reason, std::int64_t spared) {
  for (const std::int64_t child : std::exchange(scope.children, {})) {
    if (child != spared) cancel(execution(child), reason);
  }
  if (spared != 0) scope.children.push_back(spared);
}

void Interpreter::end_instance(Execution& top, std::string state, std::string reason) {
  Instance ended = std::move(family_.instances.extract(top.instance).mapped());
  if (ended.caller != 0) execution(ended.caller).called.clear();
  erase(top);
  stepped_.ended.push_back({std::move(ended), std::move(state), std::move(reason)});
}

void Interpreter::note(const Execution& token, std::string event) {
  stepped_.passages.push_back({token.instance, token.activity, node_of(token).type, std::move(event)});
}

}  // namespace pawl::detail
