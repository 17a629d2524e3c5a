#pragma once

// What topics and the outbox add to a pipeline's explanation.

#include "ops/explain/explain.hpp"

namespace pawl::detail {

// For a pipeline that reads a topic or an outbox.
[[nodiscard]] std::string describe_log_source(const Settings& settings, const Pipeline& pipeline);
// Adds what there is to say, if anything.
void explain_topics(const Settings& settings, const Pipeline& pipeline, Explanation& explanation);

}  // namespace pawl::detail
