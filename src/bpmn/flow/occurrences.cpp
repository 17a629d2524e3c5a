// What timers, messages and errors set off.

#include <fmt/core.h>

#include "bpmn/flow/interpreter.hpp"
#include "core/check.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

// An event subprocess goes before a boundary event, and then one that names the code before one that takes any.
int error_precedence(const FlowNode& event) {
  return (event.role == FlowNode::Role::start ? 2 : 0) + (event.event.error_code.empty() ? 0 : 1);
}

}  // namespace

Result<> Interpreter::occur(Execution& owner, const Wait& wait) {
  const FlowNode& event = *definition_of(owner).model->graph->find(wait.activity);
  if (event.kind == FlowNode::Kind::catching) {
    plan(Action::leave, owner);
  } else if (event.role == FlowNode::Role::ordinary) {  // It follows an event-based gateway.
    close_waits(owner);
    note(owner, "cancel");  // As Camunda has it.
    owner.activity = event.id;
    owner.stage = Execution::Stage::before;
    plan(Action::arrive, owner);
  } else {
    if (!event.event.interrupting) PAWL_TRY(await_again(wait));
    start_handler(owner, event);
  }
  return {};
}

void Interpreter::start_handler(Execution& owner, const FlowNode& event) {
  const std::string reason = fmt::format("interrupted by \"{}\"", event.id);
  if (event.role == FlowNode::Role::boundary) {
    plan(Action::arrive, spawn(parent_of(owner), event));
    if (event.event.interrupting) cancel(owner, reason);
    return;
  }
  if (event.event.interrupting) {
    close_waits(owner);  // As in Camunda, those of the scope's boundary events too.
    empty_scope(owner, reason);
  }
  plan(Action::arrive, spawn(owner, *event.parent));
}

std::optional<Interpreter::ErrorCatcher> Interpreter::find_catcher(Execution& thrower, const std::string& code) {
  const FlowNode* climbed_from = nullptr;
  for (std::int64_t id = thrower.id; id != 0;) {
    Execution& scope = execution(id);
    const FlowNode* best = nullptr;
    for (const FlowNode* event : node_of(scope).watchers) {
      if (event->event.kind != EventDefinition::Kind::error) continue;
      if (!event->event.error_code.empty() && event->event.error_code != code) continue;
      // An event subprocess does not catch what it throws itself.
      if (event->role == FlowNode::Role::start && event->parent == climbed_from) continue;
      if (best == nullptr || error_precedence(*event) > error_precedence(*best)) best = event;
    }
    if (best != nullptr) return ErrorCatcher{&scope, best};
    climbed_from = &node_of(scope);
    id = scope.parent != 0 ? scope.parent : instance_of(scope).caller;
  }
  return std::nullopt;
}

Result<> Interpreter::throw_error(Execution& thrower, const std::string& code, const std::string& message) {
  const FlowNode& node = node_of(thrower);
  const std::optional<ErrorCatcher> catcher = find_catcher(thrower, code);
  if (!catcher) {
    Wait incident = draft_wait(thrower, node, Wait::Kind::incident);
    incident.name = fmt::format("nothing catches the BPMN error \"{}\"{}{}", printable(code, 200),
                                message.empty() ? "" : ": ", printable(message));
    open(std::move(incident));
    return {};
  }
  // Each called instance that the error leaves hands its caller what it would have on completing.
  for (Instance* left = &instance_of(thrower); left->id != catcher->owner->instance;
       left = &family_.instances.at(left->parent))
    PAWL_TRY(pass_out(execution(left->top)));
  const EventDefinition& event = catcher->event->event;
  if (!event.code_variable.empty()) PAWL_TRY(assign(*catcher->owner, event.code_variable, string_variable(code)));
  if (!event.message_variable.empty())
    PAWL_TRY(assign(*catcher->owner, event.message_variable, message.empty() ? Variable{} : string_variable(message)));
  start_handler(*catcher->owner, *catcher->event);
  return {};
}

}  // namespace pawl::detail
