#pragma once

// One run of a pipeline's real runner and sink, on a scratch store.

#include <string>
#include <vector>

#include <pawl/engine.hpp>

#include "verify/contents.hpp"

namespace pawl::detail {

struct Subject {
  const Settings& settings;  // Every `setup` of these runs first, since one may use another's tables.
  const Pipeline& pipeline;
  const Batch& records;
  Sql fixture{};  // Runs before any of them.
  std::vector<std::string> ignored{};
};

struct Trial {
  std::vector<Row> order{};  // Of the records, any of which may come again.
  std::size_t batch_size = SIZE_MAX;
  bool crashes = false;  // Each batch meets one just before its commit, and at its second try one just after.
};

struct TrialResult {
  Contents contents{};
  Counts counts{};
  std::string first_dead_letter{};
  std::string failure{};  // Why the pipeline stopped, if it did.
};

// It fails if the trial could not be made.
[[nodiscard]] Result<TrialResult> run_trial(const Subject& subject, const Trial& trial);

}  // namespace pawl::detail
