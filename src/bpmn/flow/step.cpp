// What each trigger does, and the loop that moves the tokens afterwards.

#include "bpmn/step.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bpmn/flow/interpreter.hpp"
#include "bpmn/limits.hpp"
#include "core/check.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace pawl::detail {
namespace {

Failure wait_is_over(std::int64_t id) { return reject(fmt::format("wait {} is over", id)); }
Failure instance_is_over(const std::string& id) {
  return reject(fmt::format("process instance \"{}\" is not running", printable(id, 100)));
}

}  // namespace

Result<Stepped> step(Family family, const Trigger& trigger, const Surroundings& surroundings) {
  return Interpreter{std::move(family), surroundings}.run(trigger);
}

Failure too_many_tokens() {
  return retry(fmt::format("the instance and those that it has called would have more than {} tokens or {} waits",
                           grouped(bpmn_limits::family_executions), grouped(bpmn_limits::family_waits)));
}

Interpreter::Interpreter(Family family, const Surroundings& surroundings)
    : family_{std::move(family)}, surroundings_{surroundings}, last_old_id_{family_.last_id} {}

Result<Stepped> Interpreter::run(const Trigger& trigger) && {
  PAWL_TRY(load_definitions());
  PAWL_TRY(std::visit([this](const auto& cause) { return apply(cause); }, trigger));
  PAWL_TRY(work_off_agenda());
  if (bytes_written_ > 0) PAWL_TRY(check_variable_bytes());
  for (auto at = family_.open_waits.upper_bound(last_old_id_); at != family_.open_waits.end(); ++at)
    stepped_.opened.push_back(at->second);
  stepped_.family = std::move(family_);
  return std::move(stepped_);
}

// After this, every activity that the family names can be looked up without a check.
Result<> Interpreter::load_definitions() {
  for (const auto& [id, instance] : family_.instances) {
    DefinitionPtr& definition = definitions_[instance.definition];
    if (!definition) definition = PAWL_TRY(surroundings_.definition(instance.definition));
  }
  for (const auto& [id, token] : family_.executions) {
    const ProcessGraph& graph = *definition_of(token).model->graph;
    const auto is_known = [&](std::int64_t wait) { return graph.find(family_.wait(wait)->activity) != nullptr; };
    if (graph.find(token.activity) == nullptr || !std::ranges::all_of(token.waits, is_known))
      return reject(fmt::format("process instance \"{}\" does not fit its definition", token.instance));
  }
  return {};
}

Result<> Interpreter::apply(const Begin& begin) {
  if (!family_.ended()) return reject("the process instance has already begun");
  family_.root = begin.id;
  return blame(*begin.definition->model, "",
               begin_instance(begin.definition,
                              {.id = begin.id, .business_key = begin.business_key, .variables = begin.variables},
                              begin.activity));
}

Result<> Interpreter::apply(const Resume& resume) {
  if (family_.wait(resume.wait) == nullptr) return wait_is_over(resume.wait);
  const Wait wait = *family_.wait(resume.wait);
  Execution& owner = execution(wait.execution);
  const ProcessModel& model = *definition_of(owner).model;
  close(wait.id);
  PAWL_TRY(assign_all(owner, resume.variables));
  for (const auto& [name, variable] : resume.local) PAWL_TRY(assign_local(owner, name, variable));
  switch (wait.kind) {
    case Wait::Kind::async:
      return blame(model, wait.activity, owner.stage == Execution::Stage::before ? enter(owner) : take_flow(owner));
    case Wait::Kind::timer:
    case Wait::Kind::message: return blame(model, wait.activity, occur(owner, wait));
    case Wait::Kind::incident: return blame(model, wait.activity, perform(owner));
    default: plan(Action::leave, owner); return {};
  }
}

Result<> Interpreter::apply(const ThrowError& error) {
  using enum Wait::Kind;
  const Wait* wait = family_.wait(error.wait);
  if (wait == nullptr) return wait_is_over(error.wait);
  if (wait->kind != external && wait->kind != delegate && wait->kind != user)
    return reject("only an external task, a delegate or a user task can throw a BPMN error");
  Execution& thrower = execution(wait->execution);
  const ProcessModel& model = *definition_of(thrower).model;
  const std::string activity = thrower.activity;
  close(error.wait);
  PAWL_TRY(assign_all(thrower, error.variables));
  return blame(model, activity, throw_error(thrower, error.code, error.message));
}

Result<> Interpreter::apply(const Modify& modify) {
  const Instance* instance = family_.instance(modify.instance);
  if (instance == nullptr) return instance_is_over(modify.instance);
  std::vector<Execution*> scopes;
  for (auto& [id, token] : family_.executions) {
    if (token.instance == modify.instance) scopes.push_back(&token);
  }
  for (const auto& [name, variable] : modify.variables) {
    bool found = false;
    for (Execution* scope : scopes) {
      if (!variables_of(*scope).contains(name)) continue;
      found = true;
      PAWL_TRY(assign_local(*scope, name, variable));
    }
    if (!found) PAWL_TRY(assign_local(execution(instance->top), name, variable));
  }
  for (const std::string& name : modify.deletions) {
    for (Execution* scope : scopes) stepped_.variables_changed |= variables_of(*scope).erase(name) > 0;
  }
  return {};
}

Result<> Interpreter::apply(const Cancel& cancel) {
  const Instance* instance = family_.instance(cancel.instance);
  if (instance == nullptr) return instance_is_over(cancel.instance);
  Execution* outermost = &execution(instance->top);
  while (outermost->parent != 0 ? parent_of(*outermost).children.size() == 1 : instance_of(*outermost).caller != 0)
    outermost = &execution(outermost->parent != 0 ? outermost->parent : instance_of(*outermost).caller);
  if (node_of(*outermost).role == FlowNode::Role::inner)
    PAWL_TRY(add_to_counter(parent_of(*outermost), "nrOfActiveInstances", -1));
  this->cancel(*outermost, cancel.reason);
  return {};
}

Result<> Interpreter::work_off_agenda() {
  while (!agenda_.empty()) {
    const AgendaItem item = agenda_.back();
    agenda_.pop_back();
    const auto found = family_.executions.find(item.execution);
    if (found == family_.executions.end()) continue;
    Execution& token = found->second;
    const ProcessModel& model = *definition_of(token).model;
    const std::string& activity = node_of(token).id;
    Result<> result;
    switch (item.action) {
      case Action::arrive: result = arrive(token); break;
      case Action::leave: result = leave(token); break;
      case Action::depart: result = depart(token); break;
    }
    if (result && stepped_.passages.size() > bpmn_limits::step_passages) {
      result = retry(fmt::format("{} activities have run with no wait state; put asyncBefore or a timer in the loop",
                                 grouped(bpmn_limits::step_passages / 2)));
    }
    if (result && (family_.executions.size() > bpmn_limits::family_executions ||
                   family_.open_waits.size() > bpmn_limits::family_waits))
      result = too_many_tokens();
    if (!result) return blame(model, activity, std::move(result));
  }
  return {};
}

Result<> Interpreter::check_variable_bytes() const {
  std::size_t bytes = 0;
  const auto count = [&](const Variables& variables) {
    for (const auto& [name, variable] : variables) bytes += variable_bytes(name, variable);
  };
  for (const auto& [id, instance] : family_.instances) count(instance.variables);
  for (const auto& [id, token] : family_.executions) count(token.variables);
  if (bytes <= bpmn_limits::family_variable_bytes) return {};
  return retry(fmt::format(
      "the variables of the instance and of those that it has called would exceed {}; keep large data elsewhere",
      size_text(bpmn_limits::family_variable_bytes)));
}

Result<> Interpreter::blame(const ProcessModel& model, const std::string& activity, Result<> result) const {
  if (result || surroundings_failed_) return result;
  std::string& message = result.error().message;
  message = activity.empty() ? fmt::format("process \"{}\": {}", model.key, message)
                             : fmt::format(R"(activity "{}" of process "{}": {})", activity, model.key, message);
  return result;
}

}  // namespace pawl::detail
