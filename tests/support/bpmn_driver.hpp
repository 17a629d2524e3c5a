#pragma once

// Runs processes in memory. Between steps the family exists only as its stored text.

#include <gtest/gtest.h>

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "bpmn/step.hpp"

namespace pawl::detail {

// Models as text, with ' for the quotes of attributes and c: for Camunda's prefix.
namespace bpmn_text {

// It declares the messages "m" and "n", and the errors "A" and "B", each by that id.
[[nodiscard]] std::string file(const std::string& processes);
[[nodiscard]] std::string process(const std::string& body, const std::string& key = "p");
[[nodiscard]] std::string element(const std::string& tag, const std::string& id, const std::string& attributes = "",
                                  const std::string& inside = "");
// Flows along each chain of "a b c, b d".
[[nodiscard]] std::string flows(std::string_view chains);
[[nodiscard]] std::string flow_if(const std::string& from, const std::string& to, const std::string& condition);
// An external task for each of "a b c".
[[nodiscard]] std::string tasks(std::string_view ids);
[[nodiscard]] std::string task(const std::string& id, const std::string& attributes, const std::string& inside = "");
[[nodiscard]] std::string start(const std::string& id = "s");
[[nodiscard]] std::string extensions(const std::string& inside);
[[nodiscard]] std::string timer(const std::string& kind, const std::string& time);

}  // namespace bpmn_text

class ProcessDriver {
 public:
  // Deploys the processes, and begins "p". Variables are plain JSON.
  Result<> begin(const std::string& processes, std::string_view variables = "{}");
  Result<> apply(const Trigger& trigger);
  // These take the oldest wait at `activity`, and fail the test if the step fails. They give `waiting()`.
  std::string resume(const std::string& activity, std::string_view variables = "{}");
  std::string throw_error(const std::string& activity, const std::string& code);

  [[nodiscard]] Family family() const;
  [[nodiscard]] Wait wait_at(const std::string& activity) const;
  // The activities of the open waits, oldest first, with spaces between them.
  [[nodiscard]] std::string waiting() const;
  // Likewise, those of the passages so far with that event.
  [[nodiscard]] std::string passed(std::string_view event = "start") const;
  // The root's, as plain JSON; also once it has ended.
  [[nodiscard]] std::string variables() const;

  Instant now = std::chrono::sys_days{std::chrono::year{2026} / 1 / 31};
  std::map<std::int64_t, Wait> open;  // Kept from `opened` and `closed` alone.
  std::vector<Passage> passages;
  std::vector<EndedInstance> ended;
  std::vector<CallTarget> calls;

 private:
  void check_against_family(const Family& next) const;

  std::map<std::string, DefinitionPtr> definitions_;
  std::string stored_ = Family{}.serialised();
  std::size_t begun_ = 0;
};

[[nodiscard]] Variables plain_variables(std::string_view json);
// The message of its error, or "done".
[[nodiscard]] inline std::string outcome_text(const Result<>& result) {
  return result ? "done" : result.error().message;
}

}  // namespace pawl::detail
