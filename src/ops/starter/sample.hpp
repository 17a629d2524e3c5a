#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ops/starter/type_guess.hpp"
#include "sources/file/open_file.hpp"

namespace pawl::detail {

struct Sample {
  std::vector<GuessedField> fields{};
  std::int64_t records = 0;
  std::int64_t unreadable = 0;
  std::string first_problem{};
  std::vector<std::string> left_out{};  // Columns that no field can name, and lines above the header.
};

// Reads the files to their ends, and finds fields that load them whole.
[[nodiscard]] Result<Sample> study_sample(const FileOptions& options);

}  // namespace pawl::detail
