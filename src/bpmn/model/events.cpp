// Events and their definitions.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "bpmn/model/reader.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

struct EventVariety {
  std::string_view tag;
  std::string_view definition;
  std::string_view type;
  FlowNode::Kind kind = FlowNode::Kind::pass;
};

constexpr std::array<EventVariety, 16> event_varieties{{
    {"startEvent", "", "startEvent"},
    {"startEvent", "message", "messageStartEvent"},
    {"startEvent", "timer", "startTimerEvent"},
    {"startEvent", "error", "errorStartEvent"},
    {"endEvent", "", "noneEndEvent"},
    {"endEvent", "message", "messageEndEvent"},
    {"endEvent", "error", "errorEndEvent", FlowNode::Kind::error_end},
    {"endEvent", "terminate", "terminateEndEvent", FlowNode::Kind::terminate},
    {"intermediateThrowEvent", "", "intermediateNoneThrowEvent"},
    {"intermediateThrowEvent", "message", "intermediateMessageThrowEvent"},
    {"intermediateCatchEvent", "message", "intermediateMessageCatch", FlowNode::Kind::catching},
    {"intermediateCatchEvent", "timer", "intermediateTimer", FlowNode::Kind::catching},
    {"intermediateCatchEvent", "link", "intermediateLinkCatch"},
    {"boundaryEvent", "message", "boundaryMessage"},
    {"boundaryEvent", "timer", "boundaryTimer"},
    {"boundaryEvent", "error", "boundaryError"},
}};

constexpr std::string_view event_definition_suffix = "EventDefinition";

std::string_view advice_on_event(std::string_view definition) {
  if (definition == "signal") return "use a message";
  if (definition == "escalation") return "use an error, or a message";
  if (definition == "conditional") return "use a message, or a timer and a gateway";
  if (definition == "compensate" || definition == "cancel")
    return "undo the work in tasks behind an error boundary event";
  return "use a timer, a message or an error where BPMN allows one";
}

}  // namespace

void ProcessReader::read_event(const XmlElement& element, FlowNode& node) {
  if (element.is("startEvent")) node.role = FlowNode::Role::start;
  if (element.is("endEvent")) node.role = FlowNode::Role::end;
  if (element.is("boundaryEvent")) node.role = FlowNode::Role::boundary;
  const XmlElement* definition = nullptr;
  std::string_view name;
  for (const XmlElement& child : element.children) {
    if (child.space != XmlSpace::bpmn || !child.tag.ends_with(event_definition_suffix)) continue;
    if (definition != nullptr) problem(child.line, "an event may have only one definition; use one event for each");
    definition = &child;
    name = std::string_view{child.tag}.substr(0, child.tag.size() - event_definition_suffix.size());
  }
  const auto variety = std::ranges::find_if(
      event_varieties, [&](const EventVariety& known) { return known.tag == element.tag && known.definition == name; });
  if (variety == event_varieties.end()) {
    problem((definition != nullptr ? *definition : element).line,
            fmt::format("<{}> with {} is not supported; {}", element.tag,
                        definition != nullptr ? "<" + definition->tag + ">" : "no definition", advice_on_event(name)));
    // So that what is around it has no problems on its account.
    node.kind = FlowNode::Kind::catching;
    node.type = "unsupported";
    return;
  }
  node.kind = variety->kind;
  node.type = variety->type;
  node.result_variable = element.camunda("initiator");
  const std::string& interrupts = element.attribute(element.is("startEvent") ? "isInterrupting" : "cancelActivity");
  node.event.interrupting = interrupts.empty() || is_true_in_xml(interrupts) || name == "error";
  if (name == "timer") read_timer(*definition, node);
  if (name == "error") read_error(*definition, node);
  if (name != "message") return;
  if (!element.is("endEvent") && !element.is("intermediateThrowEvent")) {
    read_message(*definition, node);
  } else if (!read_implementation(*definition, node)) {
    read_implementation(element, node);  // With none, Camunda sends nothing either.
  }
}

void ProcessReader::read_message(const XmlElement& element, FlowNode& node) {
  node.event.kind = EventDefinition::Kind::message;
  const std::string id = element.reference("messageRef");
  const auto found = declared_.find(id);
  if (id.empty()) {
    problem(element.line, "it waits for no message; give it a messageRef");
  } else if (found == declared_.end() || !found->second->is("message")) {
    problem(element.line, fmt::format("its messageRef \"{}\" is no <message> of this file", printable(id, 100)));
  } else if (found->second->attribute("name").empty()) {
    problem(found->second->line, fmt::format("the message \"{}\" needs a name", printable(id, 100)));
  } else {
    node.event.expression = expression(*found->second, found->second->attribute("name"));
  }
}

void ProcessReader::read_timer(const XmlElement& definition, FlowNode& node) {
  EventDefinition& event = node.event;
  event.kind = EventDefinition::Kind::timer;
  for (const auto& [tag, kind] : {std::pair{"timeDate", TimerKind::date}, std::pair{"timeCycle", TimerKind::cycle},
                                  std::pair{"timeDuration", TimerKind::duration}}) {
    const XmlElement* time = definition.child(tag);
    if (time == nullptr || time->text.empty()) continue;
    event.timer = kind;
    event.expression = expression(*time, time->text);
    const bool starts_process = node.role == FlowNode::Role::start && node.parent->kind == FlowNode::Kind::process;
    if (!event.expression.given() || (!event.expression.constant() && !starts_process)) return;
    // No variable can bear on it, so any time shows whether it is readable.
    JuelScope outside{Instant{}};
    const Result<std::string> text = event.expression.text(outside);
    const auto due = text ? timer_due(kind, *text, 0, std::nullopt, outside.now()) : Failure{text.error()};
    if (!due) problem(time->line, due.error().text());
    return;
  }
  problem(definition.line, "the timer needs a timeDate, a timeDuration or a timeCycle");
}

void ProcessReader::read_error(const XmlElement& definition, FlowNode& node) {
  EventDefinition& event = node.event;
  event.kind = EventDefinition::Kind::error;
  event.code_variable = definition.camunda("errorCodeVariable");
  event.message_variable = definition.camunda("errorMessageVariable");
  const bool throws = node.kind == FlowNode::Kind::error_end;
  if (const std::string id = definition.reference("errorRef"); !id.empty()) {
    const auto found = declared_.find(id);
    if (found == declared_.end() || !found->second->is("error")) {
      problem(definition.line,
              fmt::format("its errorRef \"{}\" is no <error> of this file; declare one, with an errorCode",
                          printable(id, 100)));
      return;
    }
    event.error_code = found->second->attribute("errorCode");
    if (throws) event.expression = expression(*found->second, found->second->camunda("errorMessage"));
  }
  if (throws && event.error_code.empty())
    problem(definition.line, "an error end event needs an error with an errorCode");
}

}  // namespace pawl::detail
