#pragma once

// A process as the step function walks it.

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "bpmn/juel/expression.hpp"
#include "bpmn/model/timer.hpp"

namespace pawl::detail {

struct FlowNode;

struct SequenceFlow {
  std::string id{};
  const FlowNode* target = nullptr;
  Expression condition{};
};

// A camunda:inputParameter or outputParameter, or a part of one.
struct MappedValue {
  enum class Kind : std::uint8_t { expression, list, map };

  Kind kind = Kind::expression;
  std::string name{};  // Of a parameter.
  Expression key{};    // Of a map's entry.
  Expression expression{};
  std::vector<MappedValue> parts{};
};

// A camunda:in or out. With no `target` it passes all variables.
struct PassedVariable {
  std::string source{};
  Expression expression{};
  std::string target{};
  bool local = false;
};

struct CalledElement {
  Expression key{};
  std::string binding{};
  Expression version{};
  Expression business_key{};
  std::vector<PassedVariable> in{};
  std::vector<PassedVariable> out{};
};

struct EventDefinition {
  enum class Kind : std::uint8_t { none, message, timer, error };

  Kind kind = Kind::none;
  bool interrupting = true;
  TimerKind timer = TimerKind::duration;
  Expression expression{};   // A message's name, a timer's time, or the message of an error that is thrown.
  std::string error_code{};  // Empty catches every error.
  std::string code_variable{};
  std::string message_variable{};
};

struct MultiInstance {
  bool sequential = false;
  Expression cardinality{};
  Expression collection{};  // A constant names a variable.
  std::string element_variable{};
  Expression completion{};
};

struct UserAssignment {
  Expression assignee{};
  Expression groups{};
  Expression users{};
  Expression form_key{};
};

struct FlowNode {
  enum class Kind : std::uint8_t {
    process,
    pass,  // It does nothing, or nothing more once its event has happened.
    evaluate,
    external,
    delegate,
    user,
    catching,
    exclusive_gateway,
    parallel_gateway,
    event_gateway,
    subprocess,
    call,
    body,  // It holds the instances of a multi-instance activity.
    error_end,
    terminate,
  };
  enum class Role : std::uint8_t { ordinary, start, end, boundary, event_subprocess, inner };

  Kind kind = Kind::pass;
  Role role = Role::ordinary;
  std::string id{};
  std::string name{};
  std::string type{};  // Camunda's activityType.
  int line = 0;

  const FlowNode* parent = nullptr;
  const FlowNode* first = nullptr;  // The default start event of a scope, or the inner activity of a body.
  std::vector<SequenceFlow> outgoing{};
  std::string default_flow{};
  std::size_t incoming = 0;
  // The events that may happen while it is active: the starts of its event subprocesses and then its boundary events,
  // or those that follow an event-based gateway.
  std::vector<const FlowNode*> watchers{};

  bool async_before = false;
  bool async_after = false;
  bool exclusive = true;
  Expression job_priority{};
  Expression task_priority{};
  Expression retry{};

  Expression work{};  // By kind: the expression, the topic, or the user task's name.
  std::string delegate{};
  std::string result_variable{};  // Of a start event, its initiator.
  std::vector<MappedValue> inputs{};
  std::vector<MappedValue> outputs{};
  EventDefinition event{};
  CalledElement call{};
  MultiInstance loop{};
  UserAssignment assignment{};

  // The type and configuration of its timer's job, in Camunda's words.
  [[nodiscard]] std::string timer_job_type() const;
  [[nodiscard]] std::string timer_job_configuration() const;
};

struct ProcessGraph {
  std::deque<FlowNode> nodes{};  // In the order of the file. The first is the process, whose id is empty.
  std::unordered_map<std::string, FlowNode*> by_id{};

  [[nodiscard]] const FlowNode* find(const std::string& id) const {
    const auto found = by_id.find(id);
    return found == by_id.end() ? nullptr : found->second;
  }
};

inline constexpr std::string_view continuation_job_type = "async-continuation";

}  // namespace pawl::detail
