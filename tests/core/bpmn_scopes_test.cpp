// Events, subprocesses, calls and multi-instance activities.

#include <gtest/gtest.h>

#include "core/units.hpp"
#include "support/bpmn_driver.hpp"

namespace pawl::detail::bpmn_text {
namespace {

class BpmnScopes : public ::testing::Test, protected ProcessDriver {
 protected:
  std::string run(const std::string& body, std::string_view variables = "{}", const std::string& called = "") {
    const Result<> begun = begin(process(start() + body) + process(start("qs") + called, "q"), variables);
    return begun ? waiting() : begun.error().message;
  }

  static std::string boundary(const std::string& id, const std::string& host, const std::string& definition,
                              bool interrupts = true) {
    return element("boundaryEvent", id, "attachedToRef='" + host + (interrupts ? "'" : "' cancelActivity='false'"),
                   definition);
  }
  static std::string handler(const std::string& id, const std::string& definition, const std::string& attributes = "") {
    return element("subProcess", id, "triggeredByEvent='true'",
                   element("startEvent", id + "_start", attributes, definition) + tasks(id + "_task") +
                       flows(id + "_start " + id + "_task"));
  }
  static std::string many(const std::string& attributes, const std::string& inside = "") {
    return "<multiInstanceLoopCharacteristics " + attributes + ">" + inside + "</multiInstanceLoopCharacteristics>";
  }

  const std::string message = "<messageEventDefinition messageRef='m'/>";
  const std::string any_error = "<errorEventDefinition c:errorCodeVariable='code' c:errorMessageVariable='text'/>";
  const std::string error_a = "<errorEventDefinition errorRef='A'/>";
};

TEST_F(BpmnScopes, ABoundaryTimerCancelsEverythingInsideItsActivity) {
  EXPECT_EQ(run(element("subProcess", "sub", "",
                        start("i") + element("callActivity", "k", "calledElement='q'") + flows("i k")) +
                    boundary("late", "sub", timer("Duration", "P1M")) + tasks("after") + flows("s sub, late after"),
                "{}", tasks("a") + flows("qs a")),
            "late a");
  EXPECT_EQ(timestamp_text(wait_at("late").due), "2026-02-28T00:00:00.000000Z");
  EXPECT_EQ(resume("late"), "after");
  EXPECT_EQ(passed("cancel"), "a k sub");
  EXPECT_EQ(ended.at(0).instance.id + " " + ended.at(0).state, "root-1 cancelled");
}

TEST_F(BpmnScopes, EventsThatDoNotInterruptRepeatUntilTheirActivityEnds) {
  run(tasks("a nag note") + boundary("t", "a", timer("Cycle", "R2/PT1H"), false) +
      boundary("msg", "a", message, false) + flows("s a, t nag, msg note"));
  now += std::chrono::hours{1};
  EXPECT_EQ(resume("t"), "msg a t nag");
  EXPECT_EQ(wait_at("t").due, now + std::chrono::hours{1});
  EXPECT_EQ(resume("t"), "msg a nag nag");
  EXPECT_EQ(resume("msg"), "a nag nag msg note");
  EXPECT_EQ(resume("a"), "nag nag note");
}

TEST_F(BpmnScopes, TheFirstEventAfterAGatewayWins) {
  EXPECT_EQ(run(element("eventBasedGateway", "g") + element("intermediateCatchEvent", "msg", "", message) +
                    element("intermediateCatchEvent", "t", "", timer("Date", "${when}")) +
                    element("receiveTask", "r", "messageRef='n'") + flows("s g msg r, g t"),
                R"({"when": "2026-02-01T01:00:00+01:00"})"),
            "msg t");
  EXPECT_EQ(wait_at("t").due, now + std::chrono::days{1});
  EXPECT_EQ(resume("msg"), "r");
  EXPECT_EQ(resume("r"), "");
  EXPECT_EQ(passed(), "s g msg r");
}

TEST_F(BpmnScopes, TheCatcherThatNamesTheCodeGoesFirst) {
  run(tasks("a b c") + boundary("any", "a", any_error) + boundary("named", "a", error_a) +
      flows("s a, named b a, any c"));
  EXPECT_EQ(throw_error("a", "A"), "b");
  resume("b");
  EXPECT_EQ(throw_error("a", "other"), "c");
  EXPECT_EQ(variables(), R"({"code":"other","text":"why"})");
}

TEST_F(BpmnScopes, AnErrorClimbsToTheCallerWithItsOutputs) {
  EXPECT_EQ(run(element("callActivity", "k", "calledElement='q'", extensions("<c:out source='n' target='got'/>")) +
                    boundary("caught", "k", any_error) + tasks("after") + flows("s k, caught after"),
                "{}", tasks("a") + element("endEvent", "e", "", error_a) + flows("qs a e")),
            "a");
  EXPECT_EQ(resume("a", R"({"n": 1})"), "after");
  EXPECT_EQ(variables(), R"({"code":"A","got":1,"text":"it is 2"})");
}

TEST_F(BpmnScopes, AnUncaughtErrorIsAnIncidentThatRunsTheTaskAgain) {
  run(tasks("a") + boundary("named", "a", error_a) + flows("s a"));
  throw_error("a", "B");
  EXPECT_EQ(wait_at("a").kind, Wait::Kind::incident);
  EXPECT_EQ(wait_at("a").name, R"(nothing catches the BPMN error "B": why)");
  resume("a");
  EXPECT_EQ(wait_at("a").kind, Wait::Kind::external);
}

TEST_F(BpmnScopes, AnEventSubprocessCatchesBeforeABoundaryButNotItsOwnError) {
  run(element("subProcess", "sub", "", start("i") + tasks("a") + handler("h", any_error) + flows("i a")) +
      boundary("out", "sub", error_a) + tasks("after") + flows("s sub, out after"));
  EXPECT_EQ(throw_error("a", "A"), "h_task");
  EXPECT_EQ(throw_error("h_task", "A"), "after");
}

TEST_F(BpmnScopes, AScopeWaitsForItsEventSubprocesses) {
  EXPECT_EQ(run(tasks("a") + handler("side", message, "isInterrupting='false'") +
                handler("stop", timer("Duration", "PT0S")) + flows("s a")),
            "side_start stop_start a");
  resume("side_start");
  EXPECT_EQ(resume("a"), "stop_start side_start side_task");
  EXPECT_EQ(resume("stop_start"), "stop_task");
  EXPECT_EQ(resume("stop_task"), "");
  EXPECT_EQ(ended.at(0).state, "completed");
}

TEST_F(BpmnScopes, TerminateEndsOnlyItsOwnScope) {
  EXPECT_EQ(run(element("subProcess", "sub", "",
                        start("i") + tasks("a b") + element("endEvent", "e", "", "<terminateEventDefinition/>") +
                            flows("i a, i e, i b")) +
                tasks("beside after") + flows("s beside, s sub after")),
            "beside after");
  EXPECT_EQ(passed("cancel"), "a");
}

TEST_F(BpmnScopes, ACallPassesOnlyWhatItsMappingsName) {
  run(element("callActivity", "k", "calledElement='${key}' c:calledElementBinding='version' c:calledElementVersion='2'",
              extensions("<c:inputOutput><c:inputParameter name='own'>1</c:inputParameter></c:inputOutput><c:in "
                         "variables='all' local='true'/>"
                         "<c:in source='n' target='m'/><c:in sourceExpression='${n + 1}' target='o'/><c:in "
                         "businessKey='#{execution.processBusinessKey}'/>"
                         "<c:out variables='all'/><c:out source='m' target='hidden' local='true'/>")) +
          flows("s k"),
      R"({"key": "q", "n": 1})", tasks("a") + flows("qs a"));
  EXPECT_EQ(calls.at(0).binding + " " + calls.at(0).version, "version 2");
  EXPECT_EQ(family().instance("root-1")->business_key, "case-7");
  EXPECT_EQ(plain_json(family().visible_at(wait_at("a"))), R"({"m":1,"o":2,"own":"1"})");
  resume("a");
  EXPECT_EQ(variables(), R"({"key":"q","m":1,"n":1,"o":2})");
}

TEST_F(BpmnScopes, AnErrorOfTheSurroundingsPassesThroughUnchanged) {
  EXPECT_EQ(run(element("callActivity", "k", "calledElement='gone'") + flows("s k")), "no gone");
}

TEST_F(BpmnScopes, CancellingACalledInstanceCancelsWhatItLeavesEmpty) {
  run(element("callActivity", "k", "calledElement='q'") + element("callActivity", "l", "calledElement='q'") +
          tasks("after") + flows("s k after, s l"),
      "{}", tasks("a") + flows("qs a"));
  ASSERT_TRUE(apply(Cancel{.instance = "root-1"}));
  EXPECT_EQ(family().active_activities("root"), std::vector<std::string>{"l"});
  ASSERT_TRUE(apply(Cancel{.instance = "root-2", .reason = "withdrawn"}));
  EXPECT_EQ(ended.back().instance.id + " " + ended.back().state + " " + ended.back().reason,
            "root cancelled withdrawn");
}

TEST_F(BpmnScopes, ParallelInstancesStopAtTheCompletionCondition) {
  EXPECT_EQ(run(task("a", "",
                     many("c:collection='all' c:elementVariable='one'",
                          "<completionCondition>${nrOfCompletedInstances == 2}</completionCondition>")) +
                    tasks("after") + flows("s a after"),
                R"({"all": ["x", {"y": 1}, 3]})"),
            "a a a");
  resume("a");
  EXPECT_EQ(plain_json(family().visible_at(wait_at("a"))),
            R"({"all":["x",{"y":1},3],"loopCounter":1,"nrOfActiveInstances":2,"nrOfCompletedInstances":1,)"
            R"("nrOfInstances":3,"one":{"y":1}})");
  EXPECT_EQ(resume("a"), "after");
  EXPECT_EQ(passed(), "s a#multiInstanceBody a a a after");
  EXPECT_EQ(passed("cancel"), "a");
}

TEST_F(BpmnScopes, SequentialInstancesShareOneBoundaryTimerAndHaveAJobEach) {
  EXPECT_EQ(run(element("task", "a", "c:asyncBefore='true'",
                        many("isSequential='true' c:asyncBefore='true'", "<loopCardinality>${2}</loopCardinality>")) +
                    boundary("t", "a", timer("Duration", "PT1H")) + task("none", "", many("c:collection='${all}'")) +
                    flows("s a none"),
                R"({"all": []})"),
            "a#multiInstanceBody");
  EXPECT_EQ(resume("a#multiInstanceBody"), "t a");
  EXPECT_EQ(resume("a"), "t a");
  EXPECT_EQ(resume("a"), "");
}

}  // namespace
}  // namespace pawl::detail::bpmn_text
