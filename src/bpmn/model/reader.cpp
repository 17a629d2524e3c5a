#include "bpmn/model/reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/text.hpp"

namespace pawl::detail {
namespace {

void sort_and_deduplicate(std::vector<std::string>& names) {
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
}

void summarise_node(const FlowNode& node, ProcessModel& model) {
  if (node.role == FlowNode::Role::start && node.parent->kind == FlowNode::Kind::process) {
    StartTrigger& start = model.starts.emplace_back(StartTrigger::Kind::none, node.id);
    if (node.event.kind == EventDefinition::Kind::timer) start.kind = StartTrigger::Kind::timer;
    if (node.event.kind == EventDefinition::Kind::message) {
      start.kind = StartTrigger::Kind::message;
      start.message = node.event.expression.constant().value_or("");
    }
  }
  if (node.event.kind == EventDefinition::Kind::timer)
    model.job_definitions.push_back({node.id, node.timer_job_type(), node.timer_job_configuration()});
  if (node.async_before) model.job_definitions.push_back({node.id, std::string{continuation_job_type}, "async-before"});
  if (node.async_after) model.job_definitions.push_back({node.id, std::string{continuation_job_type}, "async-after"});
  if (node.kind == FlowNode::Kind::delegate) model.delegates.push_back(node.delegate);
  if (const std::optional<std::string> key = node.call.key.constant()) model.called.push_back(*key);
}

void collect_extension_properties(const XmlElement& scope, ProcessModel& model) {
  for (const XmlElement& element : scope.children) {
    if (!is_flow_node(element)) continue;
    for (const XmlElement* properties : element.extensions("properties")) {
      for (const XmlElement& property : properties->children)
        model.properties[element.id()].emplace_back(property.attribute("name"), property.attribute("value"));
    }
    collect_extension_properties(element, model);
  }
}

void find_repeated_ids(const XmlElement& element, std::set<std::string_view>& seen,
                       std::vector<ModelProblem>& problems) {
  if (element.space != XmlSpace::bpmn) return;
  if (!element.id().empty() && !seen.insert(element.id()).second)
    problems.push_back({element.line, element.id(), "another element has the same id; give each its own"});
  for (const XmlElement& child : element.children) find_repeated_ids(child, seen, problems);
}

void read_definitions(const XmlElement& root, ParsedBpmn& parsed) {
  std::set<std::string_view> ids;
  find_repeated_ids(root, ids, parsed.problems);
  ElementsById declared;
  for (const XmlElement& child : root.children) declared.emplace(child.id(), &child);
  std::set<std::string> start_messages;
  for (const XmlElement& process : root.children) {
    if (!process.is("process") || !is_true_in_xml(process.attribute("isExecutable"))) continue;
    ProcessModel model{.key = process.id(),
                       .name = process.attribute("name"),
                       .version_tag = process.camunda("versionTag"),
                       .category = root.attribute("targetNamespace"),
                       .graph = ProcessReader{declared, parsed.problems}.read(process)};
    for (const FlowNode& node : model.graph->nodes) summarise_node(node, model);
    collect_extension_properties(process, model);
    sort_and_deduplicate(model.delegates);
    sort_and_deduplicate(model.called);
    for (const StartTrigger& start : model.starts) {
      if (start.message.empty() || start_messages.insert(start.message).second) continue;
      parsed.problems.push_back({model.graph->find(start.activity)->line, start.activity,
                                 fmt::format("another start event has the message \"{}\"; give each its own",
                                             printable(start.message, 100))});
    }
    parsed.processes.push_back(std::make_shared<const ProcessModel>(std::move(model)));
  }
}

}  // namespace

bool is_true_in_xml(std::string_view value) { return same_letters(trim(value), "true") || value == "1"; }

ParsedBpmn parse_bpmn(std::string_view xml) {
  const std::expected<XmlElement, ModelProblem> root = read_xml(xml);
  if (!root) return {.problems = {root.error()}};
  if (!root->is("definitions")) {
    return {
        .problems = {{root->line, "", "this is not BPMN 2.0: the root must be <definitions>, in BPMN's namespace"}}};
  }
  ParsedBpmn parsed;
  read_definitions(*root, parsed);
  std::ranges::stable_sort(parsed.problems, {}, &ModelProblem::line);
  return parsed;
}

std::shared_ptr<const ProcessGraph> ProcessReader::read(const XmlElement& process) {
  current_ = process.id();
  if (current_.empty()) problem(process.line, "the process has no id; give it one, which is its key");
  FlowNode& top = add_node(process, nullptr, "");
  top.kind = FlowNode::Kind::process;
  top.job_priority = read_priority(process, "jobPriority");
  top.task_priority = read_priority(process, "taskPriority");
  read_scope(process, top);
  find_unsupported(process, problems_);
  find_endless_cycles(*graph_, problems_);
  return graph_;
}

Expression ProcessReader::expression(const XmlElement& at, std::string_view text) {
  if (text.empty()) return {};
  Result<Expression> parsed = Expression::parse(text);
  if (!parsed) problem(at.line, parsed.error().message);
  return std::move(parsed).value_or(Expression{});
}

Expression ProcessReader::condition(const XmlElement& element) {
  if (!element.attribute("language").empty()) {
    problem(element.line, "a script is not supported as a condition; write an expression such as ${amount > 10}");
    return {};
  }
  Expression parsed = expression(element, element.text);
  if (element.text.empty() || parsed.constant())
    problem(element.line, "the condition can never give a Boolean; write an expression such as ${amount > 10}");
  return parsed;
}

void ProcessReader::problem(int line, std::string message) {
  problems_.push_back({line, current_, std::move(message)});
}

}  // namespace pawl::detail
