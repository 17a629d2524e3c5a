#include <fmt/core.h>
#include <gtest/gtest.h>

#include "core/units.hpp"
#include "support/bpmn_driver.hpp"

namespace pawl::detail::bpmn_text {
namespace {

// "LINE ELEMENT: MESSAGE" for each.
std::string problems_of(std::string_view xml) {
  std::string text;
  for (const ModelProblem& problem : parse_bpmn(xml).problems)
    text += fmt::format("{} {}: {}\n", problem.line, problem.element, problem.message);
  return text;
}

void expect_one_problem(const std::string& body, std::string_view beginning) {
  const std::string problems = problems_of(file(process(start() + "\n" + body)));
  EXPECT_TRUE(problems.starts_with("2 " + std::string{beginning})) << body << "\n" << problems;
  EXPECT_EQ(problems.find('\n'), problems.size() - 1) << problems;
}

TEST(BpmnModel, EachUnsupportedThingIsNamedWithItsLine) {
  expect_one_problem(element("scriptTask", "x", "", "<script>1</script>"), "x: scriptTask is not supported; use");
  expect_one_problem(element("inclusiveGateway", "x"), "x: inclusiveGateway is not");
  expect_one_problem(element("businessRuleTask", "x", "c:decisionRef='d'"), "x: camunda:decisionRef is not");
  expect_one_problem(element("serviceTask", "x", "", extensions("<c:connector/>")), "x: camunda:connector is not");
  expect_one_problem(element("serviceTask", "x", "c:expression='${a.run(execution)}'"),
                     "x: ${a.run(execution)}: run() is a call into Java");
  expect_one_problem(element("serviceTask", "x", "c:delegateExpression='${a.b}'"), "x: the delegateExpression must be");
  expect_one_problem(task("x", "", extensions("<c:executionListener/>")), "x: camunda:executionListener is not");
  expect_one_problem(task("x", "c:somethingNew='1'"), "x: camunda:somethingNew is not");
  expect_one_problem(task("x", "isForCompensation='true'"), "x: isForCompensation is not");
  expect_one_problem(
      task("x", "",
           extensions("<c:inputOutput><c:inputParameter name='a'><c:script/></c:inputParameter></c:inputOutput>")),
      "x: camunda:script is not");
  expect_one_problem(element("endEvent", "x", "", "<signalEventDefinition/>"),
                     "x: <endEvent> with <signalEventDefinition> is not");
}

TEST(BpmnModel, BrokenReferencesAndSettingsAreProblems) {
  expect_one_problem(flows("s gone"), "s-gone: its targetRef \"gone\" is no activity");
  expect_one_problem(element("task", "s"), "s: another element has the same id");
  expect_one_problem(element("receiveTask", "x", "messageRef='gone'"), "x: its messageRef");
  expect_one_problem(element("endEvent", "x", "", "<errorEventDefinition errorRef='gone'/>"), "x: its errorRef");
  expect_one_problem(element("boundaryEvent", "x", "attachedToRef='s'", "<errorEventDefinition/>"),
                     "x: its attachedToRef");
  expect_one_problem(element("task", "x", "default='gone'"), "x: the default flow");
  expect_one_problem(element("subProcess", "x"), "x: it has no start event");
  expect_one_problem(element("intermediateCatchEvent", "x", "", timer("Duration", "5 minutes")),
                     "x: the timeDuration is not");
  expect_one_problem(task("x", "c:jobPriority='high'"), "x: camunda:jobPriority must be");
  expect_one_problem(task("x", "", extensions("<c:failedJobRetryTimeCycle>R5</c:failedJobRetryTimeCycle>")),
                     "x: the failedJobRetryTimeCycle");
  expect_one_problem(tasks("x") + flow_if("s", "x", "n > 1"), "s-x: the condition can never");
}

TEST(BpmnModel, ACycleWithNoWaitAndNoExitIsRefused) {
  expect_one_problem(element("task", "a") + element("task", "b") + flows("s a b a"), "a: it is on a loop");
  EXPECT_EQ(problems_of(file(process(start() + element("task", "a", "c:asyncBefore='true'") + flows("s a a")))), "");
}

TEST(BpmnModel, DoctypesAndOversizedFilesAreRefused) {
  const std::string model = file(process(start()));
  for (const char* doctype :
       {"<!DOCTYPE d [<!ENTITY e SYSTEM 'other.xml'>]>", "<!DOCTYPE d [<!ENTITY a 'aa'><!ENTITY b '&a;&a;'>]>"})
    EXPECT_EQ(problems_of(doctype + model), "1 : a DOCTYPE is not allowed; remove it\n");
  std::string deep;
  for (int i = 0; i < 10'000; ++i) deep += "<a>";
  for (int i = 0; i < 10'000; ++i) deep += "</a>";
  EXPECT_TRUE(problems_of(file(deep)).contains("nested more than"));
  EXPECT_TRUE(problems_of(model + std::string(9 << 20, ' ')).contains("larger than"));
  EXPECT_TRUE(problems_of("\n" + model.substr(0, 150)).starts_with("2 : the file is not well-formed"));
  EXPECT_TRUE(problems_of("").contains("not well-formed"));
  EXPECT_TRUE(problems_of("<definitions/>").contains("not BPMN"));
}

TEST(BpmnModel, NamesAndLinesSurviveEveryEncoding) {
  const auto model = [](const std::string& name) {
    return file(element("process", "p", "isExecutable='true' name='" + name + "'",
                        start() + "\r\n<scriptTask id='x'/>\r\n\r\n"));
  };
  const std::string latin = model(std::string(30, '\xE9'));
  std::string name;
  for (int i = 0; i < 30; ++i) name += "é";
  std::string little = "\xFF\xFE";
  std::string big = "\xFE\xFF";
  for (const char c : latin) {
    little += {c, '\0'};
    big += {'\0', c};
  }
  for (const std::string& xml :
       {"\xEF\xBB\xBF" + model(name), "<?xml version='1.0' encoding='ISO-8859-1'?>" + latin, little, big}) {
    EXPECT_TRUE(problems_of(xml).starts_with("2 x:")) << problems_of(xml);
    EXPECT_EQ(parse_bpmn(xml).processes.at(0)->name, name);
  }
  EXPECT_TRUE(problems_of(latin).contains("not UTF-8"));
}

TEST(BpmnModel, ItListsWhatADeploymentNeeds) {
  const ParsedBpmn parsed =
      parse_bpmn(file(element("process", "sketch", "", element("scriptTask", "ignored")) +
                      process(element("startEvent", "s", "", "<messageEventDefinition messageRef='m'/>") +
                              element("startEvent", "t", "", timer("Cycle", "R2/PT1H")) +
                              element("serviceTask", "d", "c:class='com.acme.Mail' c:async='true'",
                                      extensions("<c:properties><c:property name='a' value='b'/></c:properties>")) +
                              element("callActivity", "k", "calledElement='q'"))));
  ASSERT_EQ(parsed.problems.size(), 0U);
  ASSERT_EQ(parsed.processes.size(), 1U);
  const ProcessModel& model = *parsed.processes[0];
  EXPECT_EQ(model.starts.at(0).message, "m");
  EXPECT_EQ(model.job_definitions.at(0).type + " " + model.job_definitions.at(0).configuration,
            "timer-start-event CYCLE: R2/PT1H");
  EXPECT_EQ(model.job_definitions.at(1).configuration, "async-before");
  EXPECT_EQ(model.delegates, std::vector<std::string>{"com.acme.Mail"});
  EXPECT_EQ(model.properties.at("d"), (Headers{{"a", "b"}}));
  EXPECT_EQ(model.called, std::vector<std::string>{"q"});
}

TEST(BpmnModel, AnOverdueStartCycleGoesOnFromNow) {
  using std::chrono::minutes;
  const Instant midnight = std::chrono::sys_days{std::chrono::year{2026} / 1 / 1};
  const auto next = [&](const std::string& cycle, std::int64_t fired, minutes now) -> std::string {
    const auto model = parse_bpmn(file(process(element("startEvent", "t", "", timer("Cycle", cycle))))).processes.at(0);
    const auto due =
        next_start(*model, "t", fired, fired > 0 ? std::optional{midnight} : std::nullopt, midnight + now).value();
    return due ? timestamp_text(*due).substr(11, 5) : "over";
  };
  EXPECT_EQ(next("R2/PT1H", 0, minutes{5}), "01:05");
  EXPECT_EQ(next("R2/PT1H", 1, minutes{5}), "01:00");
  EXPECT_EQ(next("R2/PT1H", 1, minutes{200}), "04:20");
  EXPECT_EQ(next("R2/PT1H", 2, minutes{5}), "over");
  EXPECT_EQ(next("R/2026-01-01T02:00:00Z/PT1H", 0, minutes{5}), "02:00");
  EXPECT_EQ(next("0 0 0,12 ? * * *", 1, minutes{0}), "12:00");
}

TEST(BpmnModel, TheDiagramIsTheFilesOrElseLaidOut) {
  const std::string body = process(start() + tasks("a") + flows("s a"));
  const JsonTree laid_out = JsonTree::parse(diagram_json(file(body), "p")).value();
  EXPECT_EQ(laid_out["shapes"].children.size(), 2U);
  EXPECT_EQ(laid_out["edges"].children.at(0)["points"].json(), "[[98,80],[190,80]]");
  const std::string drawn =
      "<BPMNDiagram xmlns='http://www.omg.org/spec/BPMN/20100524/DI'><BPMNPlane><BPMNShape bpmnElement='a'>"
      "<Bounds xmlns='http://www.omg.org/spec/DD/20100524/DC' x='1.5' y='2' width='3' "
      "height='4'/></BPMNShape></BPMNPlane></BPMNDiagram>";
  const JsonTree copied = JsonTree::parse(diagram_json(file(body + drawn), "p")).value();
  EXPECT_EQ(copied["shapes"].children.at(0)["kind"].text, "serviceTask");
  EXPECT_EQ(copied["shapes"].children.at(0)["x"].text, "1.5");
}

}  // namespace
}  // namespace pawl::detail::bpmn_text
