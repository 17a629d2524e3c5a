#include "ops/selection.hpp"

#include <algorithm>

#include "ops/work/job_actions.hpp"

namespace pawl::detail {

Result<Settings> only(Settings settings, std::span<const std::string> names) {
  if (names.empty()) return settings;
  std::vector<std::string> known;
  std::ranges::transform(settings.pipelines, std::back_inserter(known), &Pipeline::name);
  std::ranges::transform(settings.jobs, std::back_inserter(known), &JobType::name);
  std::ranges::transform(settings.schedules, std::back_inserter(known), &Schedule::name);
  const bool only_pipelines = known.size() == settings.pipelines.size();
  for (const std::string& name : names) {
    if (std::ranges::count(known, name) == 0 && name != bpmn_type)
      return unknown_name(only_pipelines ? "pipeline" : "pipeline, job type or schedule", name, known);
  }
  const auto left_out = [names](const auto& part) { return std::ranges::count(names, part.name) == 0; };
  if (std::ranges::any_of(settings.jobs, left_out)) {
    // The run admits their jobs too. If the store is down, it is for the run to say so and to wait.
    Desk desk{settings, Actor{}};
    static_cast<void>(publish_priorities(desk));
  }
  for (View& view : settings.views) {
    std::ranges::copy_if(view.versions, std::back_inserter(view.elsewhere),
                         [names](const std::string& version) { return std::ranges::count(names, version) == 0; });
  }
  settings.runs_processes = std::ranges::count(names, bpmn_type) > 0;
  std::erase_if(settings.pipelines, left_out);
  std::erase_if(settings.jobs, left_out);
  std::erase_if(settings.schedules, [&](const Schedule& schedule) {
    return left_out(schedule) && find_job_type(settings, schedule.job) == nullptr;
  });
  return settings;
}

}  // namespace pawl::detail
