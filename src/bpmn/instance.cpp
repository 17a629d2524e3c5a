#include "bpmn/instance.hpp"

namespace pawl::detail {

const Instance* Family::instance(const std::string& id) const {
  const auto found = instances.find(id);
  return found == instances.end() ? nullptr : &found->second;
}

const Wait* Family::wait(std::int64_t id) const {
  const auto found = open_waits.find(id);
  return found == open_waits.end() ? nullptr : &found->second;
}

std::vector<const Wait*> Family::waits() const {
  std::vector<const Wait*> all;
  all.reserve(open_waits.size());
  for (const auto& [id, open] : open_waits) all.push_back(&open);
  return all;
}

Variables Family::visible_at(const Wait& wait) const {
  Variables visible;
  // An insertion never replaces, so the innermost wins.
  for (auto at = executions.find(wait.execution); at != executions.end(); at = executions.find(at->second.parent))
    visible.insert(at->second.variables.begin(), at->second.variables.end());
  if (const Instance* owner = instance(wait.instance)) visible.insert(owner->variables.begin(), owner->variables.end());
  return visible;
}

Variables Family::local_to(const Wait& wait) const {
  const auto found = executions.find(wait.execution);
  return found == executions.end() ? Variables{} : found->second.variables;
}

std::vector<std::string> Family::active_activities(const std::string& instance) const {
  std::vector<std::string> active;
  for (const auto& [id, execution] : executions) {
    if (execution.instance == instance && execution.parent != 0) active.push_back(execution.activity);
  }
  return active;
}

}  // namespace pawl::detail
