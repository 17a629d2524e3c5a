// Random structured models, resumed in random orders.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "support/bpmn_driver.hpp"

namespace pawl::detail::bpmn_text {
namespace {

// Builds blocks with one way in and one way out, and knows how often each task must run if nothing interrupts it.
class ModelMaker {
 public:
  ModelMaker(std::mt19937& random, bool interruptions) : random_{random}, interruptions_{interruptions} {}

  std::string processes() {
    const std::string root = process(start() + tasks("last") + between("s", "last", 3, 1));
    return root + called_;
  }

  std::map<std::string, int> runs{{"last", 1}};

 private:
  int below(int count) { return static_cast<int>(random_() % count); }
  std::string fresh_id() { return fmt::format("n{}", ++ids_); }
  std::string asynchrony() {
    const bool before = below(4) == 0;
    return fmt::format("c:asyncBefore='{}' c:asyncAfter='{}'", before, below(4) == 0);
  }

  std::string between(const std::string& from, const std::string& to, int depth, int times) {
    const std::string id = fresh_id();
    const std::string out = fresh_id();
    const int shape = depth == 0 ? 0 : below(6);
    std::string text;
    if (shape == 0 || shape > 3) return activity(from, to, shape, depth, times);
    if (shape == 1) {
      text = element("task", id) + between(from, id, depth - 1, times);
      return text + between(id, to, depth - 1, times);
    }
    const std::string tag = shape == 2 ? "parallelGateway" : "exclusiveGateway";
    text = element(tag, id, asynchrony());
    text += element(tag, out, asynchrony()) + flows(fmt::format("{} {}, {} {}", from, id, out, to));
    for (int branch = 0, count = 2 + below(2); branch < count; ++branch)
      text += between(id, out, depth - 1, shape == 2 || branch == 0 ? times : 0);
    return text;
  }

  std::string activity(const std::string& from, const std::string& to, int shape, int depth, int times) {
    const std::string id = fresh_id();
    std::string loop;
    if (below(3) == 0) {
      const int count = below(3);
      times *= count;
      const std::string inner = asynchrony();
      loop = fmt::format(
          "<multiInstanceLoopCharacteristics isSequential='{}' "
          "{}><loopCardinality>{}</loopCardinality></multiInstanceLoopCharacteristics>",
          below(2) == 0, inner, count);
    }
    const std::string settings = asynchrony();
    std::string text =
        element("exclusiveGateway", id + "merge") + flows(fmt::format("{} {} {}merge {}", from, id, id, to));
    if (interruptions_ && below(2) == 0) {
      const std::string definition = below(2) == 0 ? timer("Duration", "PT1H") : "<errorEventDefinition/>";
      text += element("boundaryEvent", id + "edge", "attachedToRef='" + id + "'", definition) +
              flows(fmt::format("{0}edge {0}merge", id));
    }
    if (shape == 0) {
      if (times > 0) runs[id] = times;
      return text +
             (below(2) == 0 ? task(id, settings, loop) : element("serviceTask", id, "c:class='d' " + settings, loop));
    }
    const std::string ending = interruptions_ && below(2) == 0 ? "<terminateEventDefinition/>" : "";
    std::string inside = start(id + "start") + element("endEvent", id + "end", "", ending) +
                         between(id + "start", id + "end", depth - 1, times);
    if (below(2) == 0) inside += between(id + "start", id + "end", depth - 1, times);
    if (shape == 4) return text + element("subProcess", id, settings, loop + inside);
    called_ += process(inside, id + "process");
    return text + element("callActivity", id, fmt::format("calledElement='{}process' {}", id, settings), loop);
  }

  std::mt19937& random_;
  bool interruptions_;
  int ids_ = 0;
  std::string called_;
};

void run_random_model(unsigned seed, bool interruptions) {
  SCOPED_TRACE(seed);
  std::mt19937 random{seed};
  ModelMaker maker{random, interruptions};
  ProcessDriver driver;
  ASSERT_EQ(outcome_text(driver.begin(maker.processes())), "done");
  std::map<std::string, int> runs;
  for (int steps = 0; !driver.open.empty(); ++steps) {
    ASSERT_LT(steps, 10'000);
    const Wait wait = std::next(driver.open.begin(), static_cast<int>(random() % driver.open.size()))->second;
    const bool is_task = wait.kind == Wait::Kind::external || wait.kind == Wait::Kind::delegate;
    const bool throws = interruptions && is_task && random() % 5 == 0;
    if (is_task && !throws) ++runs[wait.activity];
    ASSERT_EQ(outcome_text(
                  driver.apply(throws ? Trigger{ThrowError{.wait = wait.id, .code = "A"}} : Resume{.wait = wait.id})),
              "done");
  }
  EXPECT_TRUE(driver.family().ended());
  EXPECT_EQ(runs["last"], 1);
  EXPECT_TRUE(interruptions || runs == maker.runs);
  std::map<std::string, int> inside;
  for (const Passage& passage : driver.passages) inside[passage.activity] += passage.event == "start" ? 1 : -1;
  for (const auto& [activity, count] : inside) EXPECT_EQ(count, 0) << activity;
}

TEST(BpmnProperties, EveryTaskRunsAsOftenAsItsModelSays) {
  for (unsigned seed = 0; seed < 60; ++seed) run_random_model(seed, false);
}

TEST(BpmnProperties, InterruptionsLoseNoTokenAndDoubleNone) {
  for (unsigned seed = 0; seed < 60; ++seed) run_random_model(seed, true);
}

}  // namespace
}  // namespace pawl::detail::bpmn_text
