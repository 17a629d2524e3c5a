// The beginning and the end of an instance, and the variables that pass between a caller and what it calls.

#include <fmt/core.h>

#include "bpmn/flow/interpreter.hpp"
#include "bpmn/limits.hpp"
#include "core/check.hpp"
#include "core/text.hpp"

namespace pawl::detail {

Result<> Interpreter::begin_instance(const DefinitionPtr& definition, Instance instance, const std::string& activity) {
  const ProcessGraph& graph = *definition->model->graph;
  const FlowNode& process = graph.nodes.front();
  const FlowNode* start = activity.empty() ? process.first : graph.find(activity);
  if (start == nullptr && activity.empty()) {
    return retry(fmt::format("\"{}\" has several message start events and no other; start it with a message",
                             definition->model->key));
  }
  if (start == nullptr || start->role != FlowNode::Role::start || start->parent != &process)
    return reject(fmt::format("it has no start event \"{}\"", printable(activity, 100)));
  definitions_.emplace(definition->id, definition);
  if (!start->result_variable.empty()) instance.variables.emplace(start->result_variable, Variable{});
  for (const auto& [name, variable] : instance.variables) PAWL_TRY(charge(name, variable));
  instance.definition = definition->id;
  instance.top = ++family_.last_id;
  Execution& top = family_.executions[instance.top] = {.id = instance.top, .instance = instance.id};
  stepped_.begun.push_back(instance);
  family_.instances.emplace(top.instance, std::move(instance));
  plan(Action::arrive, spawn(top, *start));
  return prepare(top);
}

Result<> Interpreter::call(Execution& token) {
  int depth = 0;
  for (const Instance* above = &instance_of(token); above->caller != 0; above = family_.instance(above->parent))
    ++depth;
  if (depth >= bpmn_limits::call_depth) {
    return retry(fmt::format("calls are nested more than {} deep; does a process call itself without end?",
                             bpmn_limits::call_depth));
  }
  const CalledElement& element = node_of(token).call;
  CallTarget target{.binding = element.binding, .deployment = definition_of(token).deployment};
  target.key = PAWL_TRY(element.key.text(view(token)));
  target.version = PAWL_TRY(element.version.text(view(token)));
  Instance called{
      .id = fmt::format("{}-{}", family_.root, ++family_.last_call), .parent = token.instance, .caller = token.id};
  called.business_key = PAWL_TRY(element.business_key.text(view(token)));
  for (const PassedVariable& passed : element.in)
    PAWL_TRY(pass_variables(token, passed, passed.local, called.variables));
  const Result<DefinitionPtr> definition = surroundings_.called(target);
  surroundings_failed_ = !definition;
  if (!definition) return Failure{definition.error()};
  token.called = called.id;
  return begin_instance(*definition, std::move(called), "");
}

Result<> Interpreter::pass_variables(Execution& from, const PassedVariable& passed, bool only_local, Variables& into) {
  if (passed.target.empty()) {
    Variables all = variables_of(from);
    for (Execution* scope = &from; !only_local && scope->parent != 0;) {
      scope = &parent_of(*scope);
      all.insert(variables_of(*scope).begin(), variables_of(*scope).end());
    }
    all.merge(into);
    into = std::move(all);
  } else if (passed.source.empty()) {
    into[passed.target] = PAWL_TRY(PAWL_TRY(passed.expression.value(view_.at(from, only_local))).to_variable());
  } else {
    const Variable* source = view_.at(from, only_local).find(passed.source, false);
    into[passed.target] = source != nullptr ? *source : Variable{};
  }
  return {};
}

Result<> Interpreter::pass_out(Execution& top) {
  Execution& caller = execution(instance_of(top).caller);
  Variables shared;
  Variables local;
  for (const PassedVariable& passed : node_of(caller).call.out)
    PAWL_TRY(pass_variables(top, passed, false, passed.local ? local : shared));
  // Passed in and back out, these would overwrite the counters of a multi-instance caller.
  for (const char* counter : {"nrOfInstances", "nrOfActiveInstances", "nrOfCompletedInstances"}) shared.erase(counter);
  PAWL_TRY(assign_all(caller, shared));
  for (auto& [name, variable] : local) PAWL_TRY(assign_local(caller, name, std::move(variable)));
  return {};
}

Result<> Interpreter::complete_instance(Execution& top) {
  if (const std::int64_t caller = instance_of(top).caller; caller != 0) {
    PAWL_TRY(pass_out(top));
    plan(Action::leave, execution(caller));
  }
  end_instance(top, "completed", "");
  return {};
}

}  // namespace pawl::detail
