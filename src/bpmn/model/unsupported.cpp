// Whatever of BPMN's or Camunda's is not listed here as known is a problem, so nothing new is ignored by accident.

#include <fmt/core.h>

#include <array>

#include "bpmn/model/reader.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

constexpr std::string_view known_bpmn_elements =
    " process subProcess callActivity task manualTask serviceTask sendTask receiveTask userTask businessRuleTask"
    " startEvent endEvent boundaryEvent intermediateCatchEvent intermediateThrowEvent exclusiveGateway parallelGateway"
    " eventBasedGateway sequenceFlow conditionExpression incoming outgoing extensionElements timeDate timeDuration"
    " timeCycle multiInstanceLoopCharacteristics loopCardinality completionCondition loopDataInputRef inputDataItem"
    " messageEventDefinition timerEventDefinition errorEventDefinition terminateEventDefinition ";
// These have no bearing on how a process runs, nor has anything inside them.
constexpr std::string_view inert_bpmn_elements =
    " documentation laneSet textAnnotation association group dataObject dataObjectReference dataStoreReference property"
    " dataInputAssociation dataOutputAssociation ioSpecification dataInput dataOutput inputSet outputSet auditing"
    " monitoring categoryValueRef operationRef rendering ";
constexpr std::string_view known_camunda_elements =
    " inputOutput inputParameter outputParameter list map entry value in out failedJobRetryTimeCycle ";
constexpr std::string_view inert_camunda_elements = " properties formData formProperty ";
constexpr std::string_view known_camunda_attributes =
    " async asyncBefore asyncAfter exclusive jobPriority taskPriority type topic class delegateExpression expression"
    " resultVariable resultVariableName assignee candidateGroups candidateUsers priority formKey initiator collection"
    " elementVariable calledElementBinding calledElementVersion calledElementVersionTag errorCodeVariable"
    " errorMessageVariable versionTag"
    // Those that follow are inert, or come only with one that is refused.
    " historyTimeToLive isStartableInTasklist candidateStarterGroups candidateStarterUsers modelerTemplate"
    " modelerTemplateVersion modelerTemplateIcon diagramRelationId dueDate followUpDate formRef formRefBinding"
    " formRefVersion decisionRefBinding decisionRefVersion decisionRefVersionTag decisionRefTenantId mapDecisionResult"
    " caseBinding caseVersion caseTenantId resource ";

constexpr std::array<std::pair<std::string_view, std::string_view>, 12> advice_on_unsupported{{
    {" scriptTask script ", "use an expression, an external task or a delegate"},
    {" executionListener taskListener ", "do its work in a task of its own, or in an inputOutput mapping"},
    {" decisionRef ", "DMN needs an external task or a delegate that evaluates it"},
    {" connector ", "use an external task, or a delegate with an http handler"},
    {" inclusiveGateway complexGateway ", "use a parallel gateway with an exclusive gateway on each branch"},
    {" transaction adHocSubProcess ", "use a plain subprocess"},
    {" field ", "pass the value as a camunda:inputParameter"},
    {" errorEventDefinition ", "have the worker report a BPMN error"},
    {" standardLoopCharacteristics ", "draw the loop with a gateway, or use multi-instance"},
    {" humanPerformer potentialOwner ", "use camunda:assignee, camunda:candidateUsers or camunda:candidateGroups"},
    {" variableMappingClass variableMappingDelegateExpression ", "use camunda:in and camunda:out"},
    {" isForCompensation ", "undo the work in tasks behind an error boundary event"},
}};

bool is_listed_in(std::string_view list, std::string_view name) { return list.contains(fmt::format(" {} ", name)); }

ModelProblem unsupported_problem(int line, const std::string& id, std::string_view prefix, std::string_view name) {
  std::string_view advice = "remove it";
  for (const auto& [names, what_to_do] : advice_on_unsupported) {
    if (is_listed_in(names, name)) advice = what_to_do;
  }
  return {line, id, fmt::format("{}{} is not supported; {}", prefix, printable(name, 100), advice)};
}

void find_unsupported_under(const XmlElement& element, const std::string& around, std::vector<ModelProblem>& problems) {
  const bool is_named = is_flow_node(element) || element.is("sequenceFlow");
  const std::string& id = is_named ? element.id() : around;
  if (element.space == XmlSpace::zeebe) {
    problems.push_back(
        {element.line, id,
         fmt::format("zeebe:{} is of Camunda 8; model the process for Camunda 7", printable(element.tag, 100))});
    return;
  }
  const bool is_bpmn = element.space == XmlSpace::bpmn;
  if (!is_bpmn && element.space != XmlSpace::camunda) return;
  if (is_listed_in(is_bpmn ? inert_bpmn_elements : inert_camunda_elements, element.tag)) return;
  if (!is_listed_in(is_bpmn ? known_bpmn_elements : known_camunda_elements, element.tag)) {
    // The reader of events judges their definitions.
    if (!is_bpmn || !element.tag.ends_with("EventDefinition"))
      problems.push_back(unsupported_problem(element.line, id, is_bpmn ? "" : "camunda:", element.tag));
    if (!element.is("transaction")) return;
  }
  for (const auto& [space, name, value] : element.attributes) {
    if (space == XmlSpace::camunda && !value.empty() && !is_listed_in(known_camunda_attributes, name))
      problems.push_back(unsupported_problem(element.line, id, "camunda:", name));
    if (space == XmlSpace::none && (name == "isForCompensation" || name == "instantiate") && is_true_in_xml(value))
      problems.push_back(unsupported_problem(element.line, id, "", name));
  }
  for (const XmlElement& child : element.children) find_unsupported_under(child, id, problems);
}

}  // namespace

void find_unsupported(const XmlElement& process, std::vector<ModelProblem>& problems) {
  find_unsupported_under(process, process.id(), problems);
}

}  // namespace pawl::detail
