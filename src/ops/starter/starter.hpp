#pragma once

#include <filesystem>
#include <string>

#include "ops/starter/sample.hpp"

namespace pawl::detail {

struct StarterRequest {
  std::filesystem::path settings_file{};
  std::string sample{};  // Relative to the working directory. With none, the pipeline is an example to edit.
  std::string store{};
  std::string encoding{};
  bool overwrite = false;
};

struct Starter {
  std::string name{};  // Of the pipeline and its table.
  Sample sample{};
};

// Writes a settings file whose one pipeline loads the sample into a table.
[[nodiscard]] Result<Starter> write_starter(const StarterRequest& request);

}  // namespace pawl::detail
