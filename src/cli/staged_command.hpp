#pragma once

// What `incident retry --staged` and `dlq replay --staged` share.

#include <optional>

#include "cli/invocation.hpp"
#include "ops/work/staging.hpp"

namespace pawl::detail {

[[nodiscard]] Result<Staging> staging_of(const Invocation& invocation);

// Tells of each stage for as long as a run is carrying the retry out, and then how it stands.
[[nodiscard]] Result<Exit> follow(const Invocation& invocation, Desk& desk, std::optional<StagedProgress> progress);

}  // namespace pawl::detail
