// What a process or subprocess holds, and how its parts are connected.

#include <fmt/core.h>

#include <algorithm>

#include "bpmn/model/reader.hpp"
#include "core/text.hpp"

namespace pawl::detail {

bool is_flow_node(const XmlElement& element) {
  const std::string& tag = element.tag;
  return element.space == XmlSpace::bpmn &&
         (tag.ends_with("Task") || tag.ends_with("Event") || tag.ends_with("Gateway") || tag == "task" ||
          tag == "subProcess" || tag == "adHocSubProcess" || tag == "transaction" || tag == "callActivity");
}

FlowNode& ProcessReader::add_node(const XmlElement& element, const FlowNode* parent, std::string id) {
  FlowNode& node = graph_->nodes.emplace_back();
  node.id = std::move(id);
  node.name = element.attribute("name");
  node.type = element.tag;
  node.line = element.line;
  node.parent = parent;
  graph_->by_id.emplace(node.id, &node);
  return node;
}

void ProcessReader::read_scope(const XmlElement& element, FlowNode& scope) {
  const std::string id = current_;
  Siblings siblings;
  std::vector<FlowNode*> starts;
  for (const XmlElement& child : element.children) {
    if (!is_flow_node(child)) continue;
    read_child(child, scope, siblings);
    if (child.is("startEvent") && siblings.nodes.contains(child.id())) starts.push_back(siblings.nodes[child.id()]);
  }
  for (const XmlElement& child : element.children) {
    current_ = child.id();
    if (child.is("sequenceFlow")) read_flow(child, siblings);
    if (child.is("boundaryEvent")) attach_boundary(child, siblings);
  }
  for (const auto& [child, node] : siblings.nodes) {
    current_ = child;
    if (!node->default_flow.empty() && std::ranges::count(node->outgoing, node->default_flow, &SequenceFlow::id) == 0)
      problem(node->line, fmt::format("the default flow \"{}\" does not leave it", printable(node->default_flow, 100)));
    if (node->outgoing.empty() &&
        (node->kind == FlowNode::Kind::exclusive_gateway || node->kind == FlowNode::Kind::event_gateway))
      problem(node->line, "no flow leaves the gateway; add one");
  }
  current_ = id;
  choose_start(scope, starts);
}

void ProcessReader::read_child(const XmlElement& element, FlowNode& scope, Siblings& siblings) {
  current_ = element.id();
  if (current_.empty() || current_.contains('#')) {
    problem(element.line, fmt::format("the {} needs an id, with no # in it", element.tag));
    return;
  }
  const XmlElement* link = element.child("linkEventDefinition");
  if (link != nullptr && element.is("intermediateThrowEvent")) {
    siblings.link_throws[current_] = link->attribute("name");
    return;
  }
  const XmlElement* loop = element.child("multiInstanceLoopCharacteristics");
  FlowNode& outer = add_node(element, &scope, loop != nullptr ? current_ + "#multiInstanceBody" : current_);
  FlowNode& node = loop != nullptr ? add_node(element, &outer, current_) : outer;
  siblings.nodes[current_] = &outer;
  if (link != nullptr && !siblings.link_catches.emplace(link->attribute("name"), &node).second)
    problem(link->line, "another event catches the same link; give each its own name");
  outer.default_flow = element.attribute("default");
  read_job_settings(element, outer);
  if (loop != nullptr) {
    if (element.tag.ends_with("Event") || element.tag.ends_with("Gateway") ||
        is_true_in_xml(element.attribute("triggeredByEvent")))
      problem(loop->line, "only a task, a subprocess or a call activity can be multi-instance");
    node.role = FlowNode::Role::inner;
    outer.first = &node;
    read_loop(*loop, outer);
    read_job_settings(*loop, node);
    if (!node.job_priority.given()) node.job_priority = outer.job_priority;
    if (!node.retry.given()) node.retry = outer.retry;
    node.exclusive = node.exclusive && (outer.exclusive || node.async_before || node.async_after);
  }
  read_mappings(element, node);
  element.tag.ends_with("Event") ? read_event(element, node) : read_activity(element, node);
  if (node.role == FlowNode::Role::event_subprocess && node.first != nullptr) scope.watchers.push_back(node.first);
}

void ProcessReader::read_flow(const XmlElement& element, Siblings& siblings) {
  using enum FlowNode::Role;
  const auto end_at = [&](std::string_view side) -> FlowNode* {
    const std::string id = element.reference(side);
    const auto link = side == "targetRef" ? siblings.link_throws.find(id) : siblings.link_throws.end();
    const bool linked = link != siblings.link_throws.end();
    const auto& known = linked ? siblings.link_catches : siblings.nodes;
    if (const auto found = known.find(linked ? link->second : id); found != known.end()) return found->second;
    problem(element.line, fmt::format("its {} \"{}\" {} in the same process or subprocess", side, printable(id, 100),
                                      linked ? "throws a link that nothing catches" : "is no activity"));
    return nullptr;
  };
  FlowNode* source = end_at("sourceRef");
  FlowNode* target = end_at("targetRef");
  if (current_.empty()) problem(element.line, "the sequenceFlow needs an id");
  if (source == nullptr || target == nullptr) return;
  if (source->role == end || source->role == event_subprocess)
    problem(element.line, "no flow may leave an end event or an event subprocess");
  if (target->role == start || target->role == boundary || target->role == event_subprocess)
    problem(element.line, "no flow may lead to a start event, a boundary event or an event subprocess");
  const bool races = source->kind == FlowNode::Kind::event_gateway;
  SequenceFlow& flow = source->outgoing.emplace_back(current_, target);
  // BPMN has the other gateways ignore conditions.
  const XmlElement* written = element.child("conditionExpression");
  if (written != nullptr && !races && source->kind != FlowNode::Kind::parallel_gateway &&
      source->default_flow != flow.id)
    flow.condition = condition(*written);
  const bool was_raced = target->incoming++ > 0 && target->kind == FlowNode::Kind::pass &&
                         target->event.kind != EventDefinition::Kind::none && target->role == ordinary;
  if (was_raced || (races && target->incoming > 1)) {
    problem(element.line, "an event that follows an event-based gateway may have no other incoming flow");
  } else if (races && (target->kind != FlowNode::Kind::catching || target->type == "receiveTask")) {
    problem(element.line, "an event-based gateway may lead only to intermediate timer and message events");
  } else if (races) {
    target->kind = FlowNode::Kind::pass;
    source->watchers.push_back(target);
  }
}

void ProcessReader::attach_boundary(const XmlElement& element, Siblings& siblings) {
  const auto host = siblings.nodes.find(element.reference("attachedToRef"));
  const auto event = siblings.nodes.find(current_);
  if (event == siblings.nodes.end()) return;
  if (host == siblings.nodes.end() || host->second->role != FlowNode::Role::ordinary ||
      host->second->type.ends_with("Gateway") || host->second->type.starts_with("intermediate")) {
    problem(element.line, "its attachedToRef is no task, subprocess or call activity beside it");
    return;
  }
  host->second->watchers.push_back(event->second);
}

void ProcessReader::choose_start(FlowNode& scope, const std::vector<FlowNode*>& starts) {
  using enum EventDefinition::Kind;
  const bool is_process = scope.kind == FlowNode::Kind::process;
  if (starts.empty()) problem(scope.line, "it has no start event; add one");
  for (FlowNode* start : starts) {
    current_ = start->id;
    const EventDefinition& event = start->event;
    const bool is_plain = event.kind == none && start->type == "startEvent";
    if (!is_process && start != starts.front()) {
      problem(start->line, "a subprocess may have only one start event");
    } else if (scope.role == FlowNode::Role::event_subprocess) {
      if (is_plain) problem(start->line, "an event subprocess starts with a message, a timer or an error");
    } else if (event.kind == error || (!is_process && event.kind != none)) {
      problem(start->line, "only an event subprocess can start with this event; set triggeredByEvent=\"true\" on one");
    } else if (event.kind == message && event.expression.given() && !event.expression.constant()) {
      problem(start->line, "the message that starts a process must have a constant name");
    } else if (is_plain && scope.first != nullptr && scope.first->type == "startEvent") {
      problem(start->line, "a process may have only one start event with no trigger");
    }
    if (is_plain || starts.size() == 1 || (event.kind == timer && scope.first == nullptr)) scope.first = start;
  }
}

}  // namespace pawl::detail
