#pragma once

#include <string>
#include <vector>

#include <pawl/pipeline.hpp>

namespace pawl::detail {

// "R5/PT5M", or waits such as "PT10M,PT17M". Its errors go on from the name of the setting.
[[nodiscard]] Result<Retry> parse_retry_cycle(std::string text);
[[nodiscard]] Result<Duration> parse_retry_wait(std::string text);
// One attempt more than there are waits.
[[nodiscard]] Retry with_waits(std::vector<Duration> waits);

}  // namespace pawl::detail
