#pragma once

// Reading which jobs the command line means, and when it wants them.

#include <optional>
#include <string>
#include <string_view>

#include "cli/invocation.hpp"
#include "jobs/job_queries.hpp"

namespace pawl::detail {

// `option` names the source of `text` in the error.
[[nodiscard]] Result<Duration> duration_in(std::string_view option, const std::string& text);
// Of options that are NAME=VALUE.
[[nodiscard]] Result<Headers> pairs_in(std::string_view option, const std::vector<std::string>& texts);

[[nodiscard]] Result<JobFilter> job_filter_of(const Invocation& invocation);
// The same, but it takes --all to mean every one.
[[nodiscard]] Result<JobFilter> jobs_chosen_by(const Invocation& invocation);

// From --at or --in, or none if neither was given.
[[nodiscard]] Result<std::optional<Instant>> due_time_of(const Invocation& invocation, Instant now);

}  // namespace pawl::detail
