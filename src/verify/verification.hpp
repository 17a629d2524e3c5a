#pragma once

#include <string>
#include <vector>

#include "verify/probes.hpp"
#include "verify/records.hpp"

namespace pawl::detail {

struct VerifyChoice {
  SampleChoice sample{};
  std::vector<std::string> only{};
  std::string setup_file{};
  std::vector<std::string> ignored{};
  std::string store{};  // By default that of the settings.
};

struct SampleLine {
  std::string origin{};
  std::string text{};
};

struct Verification {
  std::string pipeline{};
  std::string skipped{};  // Why, if it was.
  std::int64_t records = 0;
  std::vector<std::string> tried{};
  std::vector<std::string> notes{};
  std::optional<Flaw> finding{};
  std::vector<SampleLine> smallest{};  // The finding's records.
};

// One for each pipeline. It fails if none could be verified.
[[nodiscard]] Result<std::vector<Verification>> verify_pipelines(const Settings& settings, const VerifyChoice& choice);

}  // namespace pawl::detail
