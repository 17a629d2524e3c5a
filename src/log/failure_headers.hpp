#pragma once

// What the headers of a dead-letter topic tell, be they Pawl's, Spring Kafka's or Kafka Connect's.

#include "log/headers.hpp"

namespace pawl::detail {

// Removes those headers, which leaves the record's own. What they do not tell, or tell in a wrong form, is empty.
[[nodiscard]] Provenance take_failure_headers(Headers& headers);

}  // namespace pawl::detail
