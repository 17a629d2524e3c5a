#pragma once

#include <pawl/report.hpp>

namespace pawl::detail {

// What a run did, on standard output.
void print_summary(const Summary& summary, Duration took, bool json);
// Why parts of it failed, on standard error, for when there was no log to say so.
void print_failures(const Summary& summary);

}  // namespace pawl::detail
