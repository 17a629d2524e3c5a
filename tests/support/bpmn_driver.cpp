#include "support/bpmn_driver.hpp"

#include <fmt/core.h>

#include <sstream>

#include "core/check.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace bpmn_text {

std::string file(const std::string& processes) {
  return "<definitions xmlns='http://www.omg.org/spec/BPMN/20100524/MODEL' "
         "xmlns:c='http://camunda.org/schema/1.0/bpmn'>" +
         processes +
         "<message id='m' name='m'/><message id='n' name='n'/><error id='A' errorCode='A' c:errorMessage='it is "
         "${1+1}'/>"
         "<error id='B' errorCode='B'/></definitions>";
}

std::string process(const std::string& body, const std::string& key) {
  return element("process", key, "isExecutable='true'", body);
}

std::string element(const std::string& tag, const std::string& id, const std::string& attributes,
                    const std::string& inside) {
  return fmt::format("<{0} id='{1}' {2}>{3}</{0}>", tag, id, attributes, inside);
}

std::string flows(std::string_view chains) {
  std::string text;
  std::istringstream all{std::string{chains}};
  for (std::string chain; std::getline(all, chain, ',');) {
    std::istringstream ids{chain};
    std::string from;
    ids >> from;
    for (std::string to; ids >> to; from = to) text += flow_if(from, to, "");
  }
  return text;
}

std::string flow_if(const std::string& from, const std::string& to, const std::string& condition) {
  return element("sequenceFlow", from + "-" + to, fmt::format("sourceRef='{}' targetRef='{}'", from, to),
                 condition.empty() ? "" : "<conditionExpression><![CDATA[" + condition + "]]></conditionExpression>");
}

std::string tasks(std::string_view ids) {
  std::string text;
  std::istringstream all{std::string{ids}};
  for (std::string id; all >> id;) text += task(id, "");
  return text;
}

std::string task(const std::string& id, const std::string& attributes, const std::string& inside) {
  return element("serviceTask", id, fmt::format("c:type='external' c:topic='{}' {}", id, attributes), inside);
}

std::string start(const std::string& id) { return element("startEvent", id); }

std::string extensions(const std::string& inside) { return "<extensionElements>" + inside + "</extensionElements>"; }

std::string timer(const std::string& kind, const std::string& time) {
  return fmt::format("<timerEventDefinition><time{0}>{1}</time{0}></timerEventDefinition>", kind, time);
}

}  // namespace bpmn_text

Variables plain_variables(std::string_view json) { return variables_from_plain(JsonTree::parse(json).value()).value(); }

Result<> ProcessDriver::begin(const std::string& processes, std::string_view variables) {
  const ParsedBpmn parsed = parse_bpmn(bpmn_text::file(processes));
  if (!parsed.problems.empty()) return reject(parsed.problems[0].element + ": " + parsed.problems[0].message);
  for (const auto& model : parsed.processes)
    definitions_[model->key] = std::make_shared<Definition>(Definition{model->key, model->key, 1, "deployment", model});
  return apply(Begin{.definition = definitions_.at("p"),
                     .id = "root",
                     .business_key = "case-7",
                     .variables = plain_variables(variables)});
}

Result<> ProcessDriver::apply(const Trigger& trigger) {
  const auto find = [&](const std::string& key) -> Result<DefinitionPtr> {
    if (!definitions_.contains(key)) return unavailable("no " + key);
    return definitions_[key];
  };
  const auto call = [&](const CallTarget& target) { return find(calls.emplace_back(target).key); };
  const Stepped stepped = PAWL_TRY(step(family(), trigger, {.now = now, .definition = find, .called = call}));
  for (const Wait& wait : stepped.closed) EXPECT_EQ(open.erase(wait.id), 1U) << wait.activity;
  for (const Wait& wait : stepped.opened) EXPECT_TRUE(open.emplace(wait.id, wait).second) << wait.activity;
  passages.insert(passages.end(), stepped.passages.begin(), stepped.passages.end());
  ended.insert(ended.end(), stepped.ended.begin(), stepped.ended.end());
  begun_ += stepped.begun.size();
  stored_ = stepped.family.serialised();
  check_against_family(family());
  return {};
}

void ProcessDriver::check_against_family(const Family& next) const {
  EXPECT_EQ(next.serialised(), stored_);
  EXPECT_EQ(next.waits().size(), open.size());
  for (const Wait* wait : next.waits()) EXPECT_TRUE(open.contains(wait->id)) << wait->activity;
  EXPECT_EQ(next.instances.size() + ended.size(), begun_);
  EXPECT_EQ(next.ended(), next.executions.empty());
}

std::string ProcessDriver::resume(const std::string& activity, std::string_view variables) {
  EXPECT_EQ(outcome_text(apply(Resume{.wait = wait_at(activity).id, .variables = plain_variables(variables)})), "done");
  return waiting();
}

std::string ProcessDriver::throw_error(const std::string& activity, const std::string& code) {
  EXPECT_EQ(outcome_text(apply(ThrowError{.wait = wait_at(activity).id, .code = code, .message = "why"})), "done");
  return waiting();
}

Family ProcessDriver::family() const { return Family::parse(stored_).value(); }

Wait ProcessDriver::wait_at(const std::string& activity) const {
  const Family current = family();
  for (const Wait* wait : current.waits()) {
    if (wait->activity == activity) return *wait;
  }
  ADD_FAILURE() << "nothing waits at " << activity << ", only at: " << waiting();
  return {};
}

std::string ProcessDriver::waiting() const {
  std::vector<std::string> activities;
  for (const auto& [id, wait] : open) activities.push_back(wait.activity);
  return join(activities, " ");
}

std::string ProcessDriver::passed(std::string_view event) const {
  std::vector<std::string> activities;
  for (const Passage& passage : passages) {
    if (passage.event == event) activities.push_back(passage.activity);
  }
  return join(activities, " ");
}

std::string ProcessDriver::variables() const {
  const Family current = family();
  return plain_json(current.ended() ? ended.back().instance.variables : current.instance("root")->variables);
}

}  // namespace pawl::detail
