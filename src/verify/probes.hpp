#pragma once

// The ways in which a pipeline's tables can depend on more than its records.

#include <optional>
#include <string>
#include <vector>

#include "verify/trial.hpp"

namespace pawl::detail {

struct Flaw {
  std::string kind{};  // clock, batches, crashes, redelivery, null, expected or failure.
  std::string problem{};
  std::string advice{};
  RowList records{};  // That show it.
  std::string first_label{};
  std::string second_label{};
  std::vector<Mismatch> mismatches{};
};

struct Probed {
  TrialResult plain{};  // Of all records in one batch.
  std::vector<std::string> tried{};
  std::optional<Flaw> finding{};  // The first, with records of which none can be left out.
};

[[nodiscard]] Result<Probed> probe_pipeline(const Subject& subject);

}  // namespace pawl::detail
