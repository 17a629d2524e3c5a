// The way of a token: it arrives, enters, performs, leaves, departs, and takes a flow or finishes.

#include <fmt/core.h>

#include <algorithm>

#include "bpmn/flow/interpreter.hpp"
#include "core/check.hpp"

namespace pawl::detail {

Result<> Interpreter::arrive(Execution& token) {
  const FlowNode& node = node_of(token);
  if (node.kind == FlowNode::Kind::terminate) {
    close_waits(parent_of(token));
    empty_scope(parent_of(token), fmt::format("terminated by \"{}\"", node.id), token.id);
  }
  if (!node.async_before) return enter(token);
  // A delegate is a job anyway, which spares it a second one: unless it cannot be prepared, for that must fail in a
  // job.
  if (node.kind == FlowNode::Kind::delegate) {
    Variables before = token.variables;
    if (prepare(token) && await_work(token)) {
      note(token, "start");
      return {};
    }
    close_waits(token);
    token.variables = std::move(before);
    token.stage = Execution::Stage::before;
  }
  return await_continuation(token, "async-before");
}

Result<> Interpreter::enter(Execution& token) {
  PAWL_TRY(prepare(token));
  note(token, "start");
  return perform(token);
}

Result<> Interpreter::prepare(Execution& token) {
  token.stage = Execution::Stage::active;
  PAWL_TRY(map_inputs(token));
  for (const FlowNode* event : node_of(token).watchers) PAWL_TRY(await_event(token, *event));
  return {};
}

Result<> Interpreter::perform(Execution& token) {
  const FlowNode& node = node_of(token);
  switch (node.kind) {
    case FlowNode::Kind::external:
    case FlowNode::Kind::delegate: return await_work(token);
    case FlowNode::Kind::user: return await_user(token);
    case FlowNode::Kind::catching: return await_event(token, node);
    case FlowNode::Kind::call: return call(token);
    case FlowNode::Kind::body: return begin_loop(token);
    case FlowNode::Kind::error_end:
      return throw_error(token, node.event.error_code, PAWL_TRY(node.event.expression.text(view(token))));
    case FlowNode::Kind::parallel_gateway: join_at_gateway(token); break;
    case FlowNode::Kind::subprocess: plan(Action::arrive, spawn(token, *node.first)); break;
    case FlowNode::Kind::process:
    case FlowNode::Kind::event_gateway: break;
    case FlowNode::Kind::evaluate: {
      const JuelValue result = PAWL_TRY(node.work.value(view(token)));
      if (!node.result_variable.empty()) PAWL_TRY(assign(token, node.result_variable, PAWL_TRY(result.to_variable())));
      [[fallthrough]];
    }
    case FlowNode::Kind::pass:
    case FlowNode::Kind::exclusive_gateway:
    case FlowNode::Kind::terminate: plan(Action::leave, token); break;
  }
  return {};
}

// It counts tokens, whichever flows they came by.
void Interpreter::join_at_gateway(Execution& token) {
  const std::size_t needed = node_of(token).incoming;
  std::vector<Execution*> waiting;
  if (needed > 1) {
    for (const std::int64_t id : parent_of(token).children) {
      Execution& sibling = execution(id);
      if (sibling.stage == Execution::Stage::joining && sibling.activity == token.activity) waiting.push_back(&sibling);
    }
  }
  if (waiting.size() + 1 < needed) {
    token.stage = Execution::Stage::joining;
    return;
  }
  for (Execution* sibling : waiting) {
    note(*sibling, "end");
    erase(*sibling);
  }
  plan(Action::leave, token);
}

Result<std::vector<const SequenceFlow*>> Interpreter::choose_flows(Execution& token) {
  const FlowNode& node = node_of(token);
  std::vector<const SequenceFlow*> chosen;
  const SequenceFlow* fallback = nullptr;
  for (const SequenceFlow& flow : node.outgoing) {
    if (flow.id == node.default_flow && node.kind != FlowNode::Kind::parallel_gateway) {
      fallback = &flow;
    } else if (!flow.condition.given() || PAWL_TRY(flow.condition.holds(view(token)))) {
      chosen.push_back(&flow);
      if (node.kind == FlowNode::Kind::exclusive_gateway) break;
    }
  }
  if (chosen.empty() && fallback != nullptr) chosen.push_back(fallback);
  if (chosen.empty() && !node.outgoing.empty())
    return retry("no condition of its outgoing flows is true, and it has no default flow");
  return chosen;
}

Result<> Interpreter::leave(Execution& token) {
  const FlowNode& node = node_of(token);
  // As in Camunda, conditions see the activity's own variables, and not yet its outputs.
  const std::vector<const SequenceFlow*> flows = PAWL_TRY(choose_flows(token));
  for (const MappedValue& output : node.outputs) PAWL_TRY(map_output(token, output));
  close_waits(token);
  note(token, "end");
  if (node.role != FlowNode::Role::inner) token.variables.clear();  // A completion condition may want them.
  // All branches exist before any moves, so that the first to end does not end the scope.
  std::vector<Execution*> branches{&token};
  while (branches.size() < flows.size()) branches.push_back(&spawn(parent_of(token), node));
  for (std::size_t index = branches.size(); index-- > 0;) {
    branches[index]->stage = Execution::Stage::after;
    if (!flows.empty()) branches[index]->flow = flows[index]->id;
    plan(Action::depart, *branches[index]);
  }
  return {};
}

Result<> Interpreter::depart(Execution& token) {
  return node_of(token).async_after ? await_continuation(token, "async-after") : take_flow(token);
}

Result<> Interpreter::take_flow(Execution& token) {
  const std::vector<SequenceFlow>& flows = node_of(token).outgoing;
  const auto flow = std::ranges::find(flows, token.flow, &SequenceFlow::id);
  if (flow == flows.end()) return finish(token);
  token.activity = flow->target->id;
  token.stage = Execution::Stage::before;
  token.flow.clear();
  plan(Action::arrive, token);
  return {};
}

Result<> Interpreter::finish(Execution& token) {
  if (node_of(token).role == FlowNode::Role::inner) return end_iteration(token);
  Execution& scope = parent_of(token);
  erase(token);
  if (!scope.children.empty()) return {};
  if (scope.parent == 0) return complete_instance(scope);
  plan(Action::leave, scope);
  return {};
}

}  // namespace pawl::detail
