#include "cli/job_choice.hpp"

#include <fmt/core.h>

#include "codec/json.hpp"
#include "codec/times.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace pawl::detail {

Result<Duration> duration_in(std::string_view option, const std::string& text) {
  if (const std::optional<Duration> duration = parse_duration(text)) return *duration;
  return fatal(fmt::format("{} must be a duration such as 30s or 5m, not \"{}\"", option, printable(text, 100)));
}

Result<Headers> pairs_in(std::string_view option, const std::vector<std::string>& texts) {
  Headers pairs;
  for (const std::string& text : texts) {
    const std::size_t split = text.find('=');
    if (split == 0 || split == std::string::npos) return fatal(fmt::format("{} must be NAME=VALUE", option));
    if (!is_utf8(text)) return fatal(fmt::format("{} must be UTF-8 text", option));
    pairs.emplace_back(text.substr(0, split), text.substr(split + 1));
  }
  return pairs;
}

Result<JobFilter> job_filter_of(const Invocation& invocation) {
  const JobArguments& given = invocation.job;
  JobFilter filter{.ids = invocation.ids,
                   .type = given.type,
                   .key = given.key,
                   .unique_key = given.unique_key,
                   .state = given.state,
                   .reason = invocation.reason,
                   .cause = invocation.cause,
                   .failed = given.failed,
                   .incident = given.incidents};
  if (given.due) filter.due_for = Duration{};
  if (given.overdue) filter.due_for = std::chrono::minutes{1};
  if (given.due_for) {
    filter.due_for = std::min<Duration>(PAWL_TRY(duration_in("--due-for", *given.due_for)), std::chrono::years{10'000});
  }
  return filter;
}

Result<JobFilter> jobs_chosen_by(const Invocation& invocation) {
  JobFilter filter = PAWL_TRY(job_filter_of(invocation));
  const bool only_incidents = invocation.job.incident_command;
  if (!invocation.all && filter == JobFilter{.incident = only_incidents}) {
    return fatal(fmt::format("say which {}: their ids, a filter such as --type or --key, or --all",
                             only_incidents ? "incidents" : "jobs"));
  }
  return filter;
}

Result<std::optional<Instant>> due_time_of(const Invocation& invocation, Instant now) {
  const JobArguments& given = invocation.job;
  if (given.in) return after(now, PAWL_TRY(duration_in("--in", *given.in)));
  if (!given.at) return std::nullopt;
  if (same_letters(*given.at, "now")) return now;
  if (const Result<std::int64_t> time = TimeReader{"", ""}.timestamp(*given.at)) return instant_of(*time);
  return fatal(fmt::format("--at must be now, or a time such as 2026-03-04T09:30:00+01:00, not \"{}\"",
                           printable(*given.at, 100)));
}

}  // namespace pawl::detail
