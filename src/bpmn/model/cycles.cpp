// Cycles that are endless whatever the variables are. The step function's limit on passages catches the others.

#include <unordered_map>
#include <unordered_set>

#include "bpmn/model/reader.hpp"

namespace pawl::detail {
namespace {

bool may_rest_or_end_at(const FlowNode& node) {
  using enum FlowNode::Kind;
  const bool passes = node.kind == pass || node.kind == evaluate || node.kind == exclusive_gateway ||
                      (node.kind == parallel_gateway && node.incoming < 2);
  return !passes || node.async_before || node.async_after || node.outgoing.empty();
}

}  // namespace

void find_endless_cycles(const ProcessGraph& graph, std::vector<ModelProblem>& problems) {
  std::unordered_map<const FlowNode*, std::vector<const FlowNode*>> sources;
  std::vector<const FlowNode*> pending;
  for (const FlowNode& node : graph.nodes) {
    for (const SequenceFlow& flow : node.outgoing) sources[flow.target].push_back(&node);
    if (may_rest_or_end_at(node)) pending.push_back(&node);
  }
  std::unordered_set<const FlowNode*> can_stop{pending.begin(), pending.end()};
  while (!pending.empty()) {
    const FlowNode* reached = pending.back();
    pending.pop_back();
    for (const FlowNode* source : sources[reached]) {
      if (can_stop.insert(source).second) pending.push_back(source);
    }
  }
  // All flows from the rest lead to the rest, so a walk ends in a cycle: a new one if it meets its own trail.
  std::unordered_map<const FlowNode*, const FlowNode*> walked_from;
  for (const FlowNode& node : graph.nodes) {
    if (can_stop.contains(&node) || walked_from.contains(&node)) continue;
    const FlowNode* at = &node;
    while (walked_from.emplace(at, &node).second) at = at->outgoing.front().target;
    if (walked_from[at] == &node) {
      problems.push_back(
          {at->line, at->id,
           "it is on a loop with no wait state and no way out; add a timer, a task that waits, or an exit"});
    }
  }
}

}  // namespace pawl::detail
