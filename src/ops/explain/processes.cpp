#include "ops/explain/processes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "bpmn/stored/definitions.hpp"
#include "core/text.hpp"
#include "jobs/job_control.hpp"
#include "ops/explain/sinks.hpp"

namespace pawl::detail {

Result<Explanation> explain_processes(const Settings& settings) {
  std::vector<std::string> keys;
  std::set<std::string> called;
  std::set<std::string> delegates;
  for (const Deployment& deployment : PAWL_TRY(read_deployments(settings.directory, settings.processes))) {
    for (const auto& model : parse_bpmn(deployment.resources.front().content).processes) {
      keys.push_back(model->key);
      called.insert(model->called.begin(), model->called.end());
      delegates.insert(model->delegates.begin(), model->delegates.end());
    }
  }
  Explanation explanation{
      .name = std::string{bpmn_type},
      .facts = {{"processes", join(keys)},
                {"guarantee", "exactly once: all between two wait states commits with its job"},
                {"retry", describe_retry(find_job_type(settings, bpmn_type)->retry.value_or(settings.retry)) +
                              ", unless the activity has a cycle"}}};
  for (const std::string& key : called) {
    if (std::ranges::count(keys, key) == 0)
      explanation.warnings.push_back(fmt::format("the process \"{}\" is called, and is in none of these files", key));
  }
  for (const std::string& name : delegates) {
    if (find_job_type(settings, name) == nullptr) {
      explanation.warnings.push_back(
          fmt::format("the delegate \"{}\" is not under `jobs`, so another node must have it", name));
    }
  }
  return explanation;
}

}  // namespace pawl::detail
