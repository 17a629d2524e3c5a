// Tasks, gateways, jobs and limits.

#include <gtest/gtest.h>

#include "support/bpmn_driver.hpp"

namespace pawl::detail::bpmn_text {
namespace {

class BpmnFlow : public ::testing::Test, protected ProcessDriver {
 protected:
  std::string run(const std::string& body, std::string_view variables = "{}") {
    const Result<> begun = begin(process(start() + body), variables);
    return begun ? waiting() : begun.error().message;
  }
};

TEST_F(BpmnFlow, BranchesRunDepthFirstInTheOrderOfTheFile) {
  EXPECT_EQ(run(element("parallelGateway", "fork") + element("task", "a") + element("manualTask", "b") +
                element("task", "c") + element("parallelGateway", "join") + element("endEvent", "e") +
                flows("s fork a b join e, fork c join")),
            "");
  EXPECT_EQ(passed(), "s fork a b join c join e");
  EXPECT_EQ(ended.at(0).state, "completed");
}

TEST_F(BpmnFlow, AHundredBranchesJoinOnce) {
  std::string body = element("parallelGateway", "fork") + element("parallelGateway", "join") + tasks("after") +
                     flows("s fork, join after");
  for (int i = 0; i < 100; ++i) body += tasks("t" + std::to_string(i)) + flows("fork t" + std::to_string(i) + " join");
  run(body);
  for (int i = 0; i < 100; ++i) ASSERT_TRUE(apply(Resume{.wait = std::next(open.begin(), i * 37 % (100 - i))->first}));
  EXPECT_EQ(waiting(), "after");
  EXPECT_EQ(family().active_activities("root"), std::vector<std::string>{"after"});
}

TEST_F(BpmnFlow, AnExclusiveGatewayTakesTheFirstTrueFlowOrTheDefault) {
  run(element("exclusiveGateway", "x", "default='x-c'") + tasks("first a b c") + flows("s first x c, a x") +
      flow_if("x", "a", "${n > 1}") + flow_if("x", "b", "${n > 0}"));
  EXPECT_EQ(resume("first", R"({"n": 2})"), "a");
  EXPECT_EQ(resume("a", R"({"n": 0})"), "c");
}

TEST_F(BpmnFlow, ATaskTakesEveryTrueFlow) {
  EXPECT_EQ(run(element("task", "t", "default='t-c'") + tasks("a b c d") + flows("s t a, t c") +
                flow_if("t", "b", "${true}") + flow_if("t", "d", "${false}")),
            "a b");
}

TEST_F(BpmnFlow, AFailedStepNamesItsActivityAndARepairLetsItThrough) {
  run(tasks("a b") + element("exclusiveGateway", "x") + flows("s a x") + flow_if("x", "b", "${ok}"));
  const auto attempt = [&](std::string_view variables) {
    EXPECT_TRUE(apply(Modify{.instance = "root", .variables = plain_variables(variables)}));
    return outcome_text(apply(Resume{.wait = wait_at("a").id}));
  };
  EXPECT_EQ(attempt("{}"), R"(activity "x" of process "p": ${ok}: there is no variable "ok")");
  EXPECT_TRUE(attempt(R"({"ok": "true"})").ends_with("it gives text, not a Boolean"));
  EXPECT_TRUE(attempt(R"({"ok": false})").ends_with("it has no default flow"));
  EXPECT_EQ(attempt(R"({"ok": true})"), "done");
}

TEST_F(BpmnFlow, AsyncMakesAJobBeforeAndOneForEachFlowAfter) {
  run(element("task", "t", "c:asyncBefore='true' c:asyncAfter='true' c:exclusive='false' c:jobPriority='${n * 2}'",
              extensions("<c:failedJobRetryTimeCycle>R${n}/PT1M</c:failedJobRetryTimeCycle>")) +
          tasks("a b") + flows("s t a, t b"),
      R"({"n": 4})");
  const Wait job = wait_at("t");
  EXPECT_EQ(passed(), "s");
  EXPECT_EQ(job.job_configuration + " " + job.retry, "async-before R4/PT1M");
  EXPECT_EQ(job.priority, 8);
  EXPECT_FALSE(job.exclusive);
  EXPECT_EQ(resume("t"), "t t");
  EXPECT_EQ(resume("t"), "t a");
  EXPECT_EQ(apply(Resume{.wait = job.id}).error().outcome, Outcome::reject);
}

TEST_F(BpmnFlow, AnAsyncDelegateIsOneJobUnlessItsInputsFail) {
  const std::string delegate = "c:delegateExpression='${mail}' c:asyncBefore='true'";
  run(element("serviceTask", "a", delegate) +
      element("serviceTask", "b", delegate,
              extensions("<c:inputOutput><c:inputParameter name='to'>${who}</c:inputParameter></c:inputOutput>")) +
      flows("s a b"));
  EXPECT_EQ(wait_at("a").name, "mail");
  resume("a");
  EXPECT_EQ(wait_at("b").kind, Wait::Kind::async);
  resume("b", R"({"who": "Ann"})");
  EXPECT_EQ(wait_at("b").kind, Wait::Kind::delegate);
  EXPECT_EQ(passed(), "s a b");
}

TEST_F(BpmnFlow, InputsAreLocalAndOutputsAreNot) {
  run(task("a", "",
           extensions(
               "<c:inputOutput><c:inputParameter name='n'>${n + 1}</c:inputParameter><c:inputParameter name='none'/>"
               "<c:inputParameter name='map'><c:map><c:entry "
               "key='k${n}'><c:list><c:value>x</c:value><c:value>${n}</c:value></c:list></c:entry></c:map></"
               "c:inputParameter>"
               "<c:outputParameter name='out'>${n}-${map.k1[0]}</c:outputParameter></c:inputOutput>")) +
          flows("s a"),
      R"({"n": 1, "z": "\u0000\"é"})");
  EXPECT_EQ(plain_json(family().local_to(wait_at("a"))), R"({"map":{"k1":["x",1]},"n":2,"none":null})");
  EXPECT_EQ(family().visible_at(wait_at("a")).size(), 4U);
  resume("a", R"({"n": 9, "new": true})");
  EXPECT_EQ(variables(), R"({"n":1,"new":true,"out":"9-x","z":"\u0000\"é"})");
}

TEST_F(BpmnFlow, AUserTaskIsAssignedByExpressions) {
  run(element("userTask", "u",
              "name='Case ${execution.businessKey}' c:assignee='${who}' c:candidateGroups='a, b' "
              "c:candidateUsers='${all}'") +
          flows("s u"),
      R"({"who": "Ann", "all": ["x"]})");
  const Wait wait = wait_at("u");
  EXPECT_EQ(wait.name + " " + wait.assignee + " " + wait.candidate_groups.at(1) + " " + wait.candidate_users.at(0),
            "Case case-7 Ann b x");
  EXPECT_EQ(wait.priority, 50);
}

TEST_F(BpmnFlow, ALinkJoinsTwoFlows) {
  const std::string link = "<linkEventDefinition name='l'/>";
  EXPECT_EQ(run(element("intermediateThrowEvent", "from", "", link) +
                element("intermediateCatchEvent", "to", "", link) + tasks("a") + flows("s from, to a")),
            "a");
}

TEST_F(BpmnFlow, ALoopWithNoWaitStateRunsOnlyIfItEnds) {
  const std::string body = element("serviceTask", "add", "c:expression='${n + 1}' c:resultVariable='n'") +
                           element("exclusiveGateway", "x", "default='x-e'") + element("endEvent", "e") +
                           flows("s add x e") + flow_if("x", "add", "${n != 100}");
  EXPECT_TRUE(run(body, R"({"n": 100})").contains("with no wait state"));
  EXPECT_EQ(run(body, R"({"n": 0})"), "");
  EXPECT_EQ(variables(), R"({"n":100})");
}

TEST_F(BpmnFlow, RunawayGrowthFailsTheStep) {
  EXPECT_TRUE(
      run(element("callActivity", "again", "calledElement='p'") + flows("s again")).contains("nested more than"));
  EXPECT_TRUE(run(task("a", "",
                       "<multiInstanceLoopCharacteristics><loopCardinality>9000000000</loopCardinality></"
                       "multiInstanceLoopCharacteristics>") +
                  flows("s a"))
                  .contains("tokens"));
  EXPECT_TRUE(run(element("serviceTask", "twice", "c:expression='${t}${t}' c:resultVariable='t'") + tasks("a") +
                      flows("s twice twice, twice a"),
                  R"({"t": "t"})")
                  .contains("longer than"));
}

TEST_F(BpmnFlow, DamagedStateIsAnErrorNotACrash) {
  run(tasks("a") + flows("s a"));
  const std::string stored = family().serialised();
  EXPECT_EQ(
      stored,
      R"({"format":1,"root":"root","last_id":3,"instances":[{"id":"root","definition":"p","key":"case-7","top":1}],)"
      R"("executions":[{"id":1,"stage":1},{"id":2,"parent":1,"activity":"a","stage":1}],)"
      R"("waits":[{"id":3,"execution":2,"activity":"a","name":"a","kind":3,"due":1769817600000000}]})");
  for (const std::string_view reference : {R"("top":)", R"("parent":)", R"("execution":)", R"("format":)"}) {
    EXPECT_FALSE(Family::parse(std::string{stored}.insert(stored.find(reference) + reference.size(), "7")))
        << reference;
  }
  EXPECT_FALSE(Family::parse("[]"));
}

}  // namespace
}  // namespace pawl::detail::bpmn_text
