#pragma once

// BPMN files, as a deployment sees them.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <pawl/clock.hpp>
#include <pawl/result.hpp>
#include <pawl/source.hpp>

namespace pawl::detail {

struct ProcessGraph;

struct ModelProblem {
  int line = 0;
  std::string element{};  // Its id.
  std::string message{};
};

// A process's own start event.
struct StartTrigger {
  enum class Kind : std::uint8_t { none, message, timer };

  Kind kind = Kind::none;
  std::string activity{};
  std::string message{};
};

// As Camunda lists them.
struct JobDefinition {
  std::string activity{};
  std::string type{};  // async-continuation, timer-transition, timer-start-event, ...
  std::string configuration{};
};

// Immutable once parsed.
struct ProcessModel {
  std::string key{};
  std::string name{};
  std::string version_tag{};
  std::string category{};
  std::vector<StartTrigger> starts{};
  std::vector<JobDefinition> job_definitions{};
  std::vector<std::string> delegates{};         // The job types that it calls.
  std::vector<std::string> called{};            // Keys of called processes, where they are constants.
  std::map<std::string, Headers> properties{};  // The camunda:properties of each activity that has any, by its id.
  std::shared_ptr<const ProcessGraph> graph{};
};

struct ParsedBpmn {
  std::vector<std::shared_ptr<const ProcessModel>> processes{};  // The executable ones.
  std::vector<ModelProblem> problems{};  // All of them, by line. With any, the file may not be deployed.
};

[[nodiscard]] ParsedBpmn parse_bpmn(std::string_view xml);

// The next time of a timer start event that has fired `fired` times, last due at `last`. None if it is over. An overdue
// cycle goes on from `now`; a date in the past is due at once.
[[nodiscard]] Result<std::optional<Instant>> next_start(const ProcessModel& model, const std::string& activity,
                                                        std::int64_t fired, std::optional<Instant> last, Instant now);

// The drawing of the process `key`, from the file's BPMNDI, or in a simple layout if it has none:
//   {"shapes": [{"id", "kind", "event", "name", "x", "y", "width", "height", "label", "expanded", "interrupting",
//                "loop"}],
//    "edges": [{"id", "kind", "name", "points": [[x, y], ...], "label"}]}
// `kind` is the element's tag, `event` its definition (timer, message, error, terminate) or null, `label` is
// {"x", "y", "width", "height"} or null, and `loop` is "parallel", "sequential" or null.
[[nodiscard]] std::string diagram_json(std::string_view xml, const std::string& key);

}  // namespace pawl::detail
