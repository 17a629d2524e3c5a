// Tasks, gateways and subprocesses, and the settings of their jobs.

#include <fmt/core.h>

#include <algorithm>

#include "bpmn/model/reader.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace pawl::detail {
namespace {

bool is_retry_time_cycle(std::string_view text) {
  if (text.starts_with('R')) {
    const std::string_view count = text.substr(1, text.find('/') - 1);
    return !count.empty() && std::ranges::all_of(count, is_digit) &&
           parse_iso_duration(text.substr(text.find('/') + 1));
  }
  for (; text.contains(','); text.remove_prefix(text.find(',') + 1)) {
    if (!parse_iso_duration(text.substr(0, text.find(',')))) return false;
  }
  return parse_iso_duration(text).has_value();
}

}  // namespace

void ProcessReader::read_activity(const XmlElement& element, FlowNode& node) {
  using enum FlowNode::Kind;
  const std::string& tag = element.tag;
  if (tag == "exclusiveGateway") node.kind = exclusive_gateway;
  if (tag == "parallelGateway") node.kind = parallel_gateway;
  if (tag == "eventBasedGateway") {
    node.kind = event_gateway;
    if (node.async_after) problem(element.line, "an event-based gateway cannot be asyncAfter; put that on its events");
  } else if (tag == "serviceTask" || tag == "sendTask" || tag == "businessRuleTask") {
    if (!read_implementation(element, node) && element.camunda("decisionRef").empty() &&
        element.extensions("connector").empty()) {
      problem(element.line,
              "it has no implementation; give it camunda:type=\"external\" and a topic, or a delegateExpression");
    }
  } else if (tag == "receiveTask") {
    node.kind = catching;
    read_message(element, node);
  } else if (tag == "userTask") {
    node.kind = user;
    node.work = expression(element, node.name);
    node.task_priority = read_priority(element, "priority");
    node.assignment = {.assignee = expression(element, element.camunda("assignee")),
                       .groups = expression(element, element.camunda("candidateGroups")),
                       .users = expression(element, element.camunda("candidateUsers")),
                       .form_key = expression(element, element.camunda("formKey"))};
  } else if (tag == "callActivity") {
    node.kind = call;
    read_call(element, node.call);
  } else if (tag == "subProcess" || tag == "transaction") {
    node.kind = subprocess;
    if (is_true_in_xml(element.attribute("triggeredByEvent"))) node.role = FlowNode::Role::event_subprocess;
    read_scope(element, node);
  } else if (tag == "scriptTask" || tag == "adHocSubProcess") {
    node.kind = external;  // What replaces it may wait, so a cycle through it is not a second problem.
  }
}

// False if it names none.
bool ProcessReader::read_implementation(const XmlElement& element, FlowNode& node) {
  if (const std::string& type = element.camunda("type"); !type.empty()) {
    node.kind = FlowNode::Kind::external;
    node.work = expression(element, element.camunda("topic"));
    node.task_priority = read_priority(element, "taskPriority");
    if (!same_letters(type, "external")) {
      problem(element.line, fmt::format(R"(camunda:type="{}" is not supported; use "external")", printable(type, 60)));
    } else if (element.camunda("topic").empty()) {
      problem(element.line, "an external task needs a camunda:topic");
    }
  } else if (const std::string_view name = trim(element.camunda("class")); !name.empty()) {
    node.kind = FlowNode::Kind::delegate;
    node.delegate = name;
  } else if (const std::string_view bean = trim(element.camunda("delegateExpression")); !bean.empty()) {
    node.kind = FlowNode::Kind::delegate;
    node.delegate = Expression::parse(bean).value_or(Expression{}).identifier().value_or("");
    if (node.delegate.empty()) problem(element.line, "the delegateExpression must be ${name}, the name of a job type");
  } else if (!element.camunda("expression").empty()) {
    node.kind = FlowNode::Kind::evaluate;
    node.work = expression(element, element.camunda("expression"));
    node.result_variable = element.camunda("resultVariable");
    if (node.result_variable.empty()) node.result_variable = element.camunda("resultVariableName");
  } else {
    return false;
  }
  return true;
}

void ProcessReader::read_job_settings(const XmlElement& element, FlowNode& node) {
  node.async_before = is_true_in_xml(element.camunda("asyncBefore")) || is_true_in_xml(element.camunda("async"));
  node.async_after = is_true_in_xml(element.camunda("asyncAfter"));
  node.exclusive = element.camunda("exclusive").empty() || is_true_in_xml(element.camunda("exclusive"));
  node.job_priority = read_priority(element, "jobPriority");
  for (const XmlElement* cycle : element.extensions("failedJobRetryTimeCycle")) {
    node.retry = expression(*cycle, cycle->text);
    if (node.retry.constant() && !is_retry_time_cycle(cycle->text))
      problem(cycle->line, "the failedJobRetryTimeCycle must be written as R5/PT5M or as PT1M,PT10M,PT1H");
  }
}

Expression ProcessReader::read_priority(const XmlElement& element, std::string_view attribute) {
  Expression priority = expression(element, trim(element.camunda(attribute)));
  if (const std::optional<std::string> constant = priority.constant();
      constant && !JuelValue::of_text(*constant).to_whole())
    problem(element.line, fmt::format("camunda:{} must be a whole number or an expression", attribute));
  return priority;
}

void ProcessReader::read_loop(const XmlElement& element, FlowNode& body) {
  body.kind = FlowNode::Kind::body;
  body.type = "multiInstanceBody";
  MultiInstance& loop = body.loop;
  loop.sequential = is_true_in_xml(element.attribute("isSequential"));
  std::string_view collection = trim(element.camunda("collection"));
  if (const XmlElement* input = element.child("loopDataInputRef")) collection = input->text;
  loop.collection = expression(element, collection);
  loop.element_variable = element.camunda("elementVariable");
  if (const XmlElement* item = element.child("inputDataItem")) loop.element_variable = item->attribute("name");
  if (const XmlElement* completion = element.child("completionCondition");
      completion != nullptr && !completion->text.empty())
    loop.completion = condition(*completion);
  if (const XmlElement* cardinality = element.child("loopCardinality");
      cardinality != nullptr && !cardinality->text.empty()) {
    loop.cardinality = expression(*cardinality, cardinality->text);
    if (loop.cardinality.constant() && !std::ranges::all_of(cardinality->text, is_digit))
      problem(cardinality->line, "the loopCardinality must be a whole number or an expression");
  } else if (collection.empty()) {
    problem(element.line, "a multi-instance activity needs a loopCardinality or a camunda:collection");
  }
  if (collection.empty() && !loop.element_variable.empty())
    problem(element.line, "a camunda:elementVariable needs a camunda:collection");
}

}  // namespace pawl::detail
