// Reading and writing variables through the scopes of an instance.

#include <fmt/core.h>

#include "bpmn/flow/interpreter.hpp"
#include "bpmn/limits.hpp"
#include "core/check.hpp"
#include "core/units.hpp"

namespace pawl::detail {

std::size_t variable_bytes(const std::string& name, const Variable& variable) {
  constexpr std::size_t overhead = 16;
  return overhead + name.size() + variable.value.text.size() +
         (variable.info.children.empty() ? 0 : variable.info.json().size());
}

Interpreter::View& Interpreter::View::at(Execution& execution, bool only_local) {
  execution_ = &execution;
  only_local_ = only_local;
  return *this;
}

const Variable* Interpreter::View::find(const std::string& name, bool local) {
  const Execution* last = local || only_local_ ? &interpreter_.local_scope(*execution_) : nullptr;
  for (Execution* scope = execution_;; scope = &interpreter_.parent_of(*scope)) {
    const Variables& variables = interpreter_.variables_of(*scope);
    if (const auto found = variables.find(name); found != variables.end()) return &found->second;
    if (scope == last || scope->parent == 0) return nullptr;
  }
}

Result<> Interpreter::View::set(const std::string& name, const Variable& variable, bool local) {
  return local ? interpreter_.assign_local(interpreter_.local_scope(*execution_), name, variable)
               : interpreter_.assign(*execution_, name, variable);
}

std::string Interpreter::View::fact(Fact fact) {
  switch (fact) {
    case Fact::business_key: return interpreter_.instance_of(*execution_).business_key;
    case Fact::instance: return execution_->instance;
    case Fact::definition: return interpreter_.instance_of(*execution_).definition;
    case Fact::activity: return execution_->activity;
    case Fact::activity_name: break;
  }
  return interpreter_.node_of(*execution_).name;
}

Variables& Interpreter::variables_of(Execution& token) {
  return token.parent == 0 ? instance_of(token).variables : token.variables;
}

// In Camunda a simple activity has no scope of its own, so its "local" variables are those of what is around it.
Execution& Interpreter::local_scope(Execution& token) {
  using enum FlowNode::Kind;
  const FlowNode& node = node_of(token);
  const bool is_simple = node.kind == pass || node.kind == evaluate || node.kind == exclusive_gateway ||
                         node.kind == user || node.kind == delegate;
  const bool has_own =
      !node.inputs.empty() || !node.outputs.empty() || !node.watchers.empty() || node.role == FlowNode::Role::inner;
  return is_simple && !has_own ? parent_of(token) : token;
}

Result<> Interpreter::assign(Execution& from, const std::string& name, Variable variable) {
  Execution* scope = &from;
  while (scope->parent != 0 && !scope->variables.contains(name)) scope = &parent_of(*scope);
  return assign_local(*scope, name, std::move(variable));
}

Result<> Interpreter::assign_all(Execution& from, const Variables& variables) {
  for (const auto& [name, variable] : variables) PAWL_TRY(assign(from, name, variable));
  return {};
}

Result<> Interpreter::assign_local(Execution& scope, const std::string& name, Variable variable) {
  PAWL_TRY(charge(name, variable));
  variables_of(scope)[name] = std::move(variable);
  return {};
}

Result<> Interpreter::charge(const std::string& name, const Variable& variable) {
  stepped_.variables_changed = true;
  bytes_written_ += variable_bytes(name, variable);
  if (bytes_written_ <= bpmn_limits::step_variable_bytes) return {};
  return retry(fmt::format("more than {} of variables were written with no wait state",
                           size_text(bpmn_limits::step_variable_bytes)));
}

Result<JuelValue> Interpreter::mapped_value(Execution& token, const MappedValue& mapped) {
  if (mapped.kind == MappedValue::Kind::expression) return mapped.expression.value(view(token));
  JsonTree tree{.kind = mapped.kind == MappedValue::Kind::list ? JsonTree::Kind::array : JsonTree::Kind::object};
  for (const MappedValue& part : mapped.parts) {
    const JuelValue value = PAWL_TRY(mapped_value(token, part));
    if (value.origin != nullptr) PAWL_TRY(charge("", *value.origin));
    tree.children.push_back(PAWL_TRY(value.to_json()));
    tree.children.back().name = PAWL_TRY(part.key.text(view(token)));
  }
  return JuelValue::of_tree(std::move(tree), JuelValue::Kind::collection);
}

// As in Camunda, an input does not see the inputs before it.
Result<> Interpreter::map_inputs(Execution& token) {
  Variables inputs;
  for (const MappedValue& input : node_of(token).inputs) {
    const Variable& variable = inputs[input.name] = PAWL_TRY(PAWL_TRY(mapped_value(token, input)).to_variable());
    PAWL_TRY(charge(input.name, variable));
  }
  inputs.merge(token.variables);
  token.variables = std::move(inputs);
  return {};
}

Result<> Interpreter::map_output(Execution& token, const MappedValue& output) {
  return assign(parent_of(token), output.name, PAWL_TRY(PAWL_TRY(mapped_value(token, output)).to_variable()));
}

}  // namespace pawl::detail
