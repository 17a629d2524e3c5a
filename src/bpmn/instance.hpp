#pragma once

// The state of running process instances.

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <pawl/clock.hpp>
#include <pawl/result.hpp>

#include "bpmn/model.hpp"
#include "bpmn/variables.hpp"

namespace pawl::detail {

struct Definition {
  std::string id{};
  std::string key{};
  std::int64_t version = 0;
  std::string deployment{};
  std::shared_ptr<const ProcessModel> model{};
};
using DefinitionPtr = std::shared_ptr<const Definition>;

// Where a token rests. The driver makes a job or a row for each, and says when it is over.
struct Wait {
  // The numbers are stored.
  enum class Kind : std::uint8_t {
    async,  // asyncBefore or asyncAfter.
    timer,
    delegate,  // `name` is the job type. With asyncBefore it is still just this one wait.
    external,  // `name` is the topic.
    user,      // `name` is the task's.
    message,   // `name` is the message's.
    incident,  // A BPMN error that nothing catches; `name` is the reason. Resuming it runs the activity again.
  };

  std::int64_t id = 0;  // Unique in its family for ever.
  Kind kind = Kind::async;
  std::string instance{};
  std::string activity{};  // Of a boundary event, the event's own id.
  std::string name{};
  std::string job_type{};  // With `job_configuration`, those of its JobDefinition, if it has one.
  std::string job_configuration{};
  Instant due{};              // Of a timer. Otherwise its creation.
  std::int64_t priority = 0;  // jobPriority (activity, else process), or taskPriority, or a user task's priority.
  bool exclusive = true;
  std::string retry{};  // Its failedJobRetryTimeCycle, evaluated; or empty.
  std::string assignee{};
  std::string form_key{};
  std::vector<std::string> candidate_groups{};
  std::vector<std::string> candidate_users{};

  std::int64_t execution = 0;  // Its owner.
  std::string cycle{};         // Of a timer that repeats: its timeCycle, evaluated,
  std::int64_t fired = 0;      // and how often it has fired before.
};

// A token, or a scope that holds tokens. Those of an instance make a tree.
struct Execution {
  // The numbers are stored.
  enum class Stage : std::uint8_t {
    before,   // It has not entered its activity.
    active,   // It is in its activity.
    joining,  // It waits at a parallel gateway for others.
    after,    // It has left its activity, and is about to take `flow`, or to end if that is empty.
  };

  std::int64_t id = 0;
  std::int64_t parent = 0;  // 0 at the top of an instance.
  std::string instance{};
  std::string activity{};  // Empty at the top of an instance.
  Stage stage = Stage::before;
  std::string flow{};
  std::string called{};   // The live instance that a call activity waits for.
  Variables variables{};  // Those of the top are the instance's.
  // These two follow from the rest, and are not stored.
  std::vector<std::int64_t> children{};
  std::vector<std::int64_t> waits{};
};

struct Instance {
  std::string id{};          // The root's is given; a called one's is ROOT-N.
  std::string definition{};  // Its id.
  std::string parent{};      // The calling instance, or empty.
  std::string business_key{};
  Variables variables{};    // Of its top scope.
  std::int64_t top = 0;     // Its outermost execution.
  std::int64_t caller = 0;  // The execution of the call activity, or 0.
};

// A root instance with all the live instances that it has called, at any depth: one row, one lock, one step.
struct Family {
  std::string root{};
  std::int64_t last_id = 0;    // Of executions and waits.
  std::int64_t last_call = 0;  // The N of the latest ROOT-N.
  std::map<std::string, Instance> instances{};
  std::map<std::int64_t, Execution> executions{};
  std::map<std::int64_t, Wait> open_waits{};

  [[nodiscard]] bool ended() const { return instances.empty(); }
  // Null unless it is live.
  [[nodiscard]] const Instance* instance(const std::string& id) const;
  [[nodiscard]] const Wait* wait(std::int64_t id) const;
  // Oldest first.
  [[nodiscard]] std::vector<const Wait*> waits() const;
  // Those of all scopes from the instance's down to the wait's,
  [[nodiscard]] Variables visible_at(const Wait& wait) const;
  // and only those of its own activity, such as its inputs.
  [[nodiscard]] Variables local_to(const Wait& wait) const;
  // Each activity that is active, once for each token, including subprocesses, call activities, tokens that wait at a
  // join or for an async job, and the bodies of multi-instance activities, as ID#multiInstanceBody.
  [[nodiscard]] std::vector<std::string> active_activities(const std::string& instance) const;

  // UTF-8 JSON without NUL. It is a stored format.
  [[nodiscard]] std::string serialised() const;
  [[nodiscard]] static Result<Family> parse(std::string_view text);
};

}  // namespace pawl::detail
