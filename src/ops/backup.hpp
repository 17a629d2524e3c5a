#pragma once

#include <cstdint>
#include <filesystem>

#include "ops/desk.hpp"

namespace pawl::detail {

// Copies a SQLite store as it was at one instant, the user's tables included, beside any run. The file appears whole or
// not at all. Returns its size.
[[nodiscard]] Result<std::int64_t> back_up(Desk& desk, const std::filesystem::path& file, bool overwrite);

// Fails unless `restore` could go ahead: the file is a store that this Pawl can read, and nothing runs.
[[nodiscard]] Result<> vet_restore(Desk& desk, const std::filesystem::path& file);
// Replaces all of the store with it.
[[nodiscard]] Result<> restore(Desk& desk, const std::filesystem::path& file);

}  // namespace pawl::detail
