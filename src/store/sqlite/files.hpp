#pragma once

// A SQLite database as files.

#include <cstdint>
#include <filesystem>
#include <optional>

#include <pawl/result.hpp>

namespace pawl::detail {

// Makes `to` what `from` was at one instant, in one transaction, without keeping a writer of `from` waiting. It fails
// before changing anything if `from` is damaged.
[[nodiscard]] Result<> copy_sqlite(const std::filesystem::path& from, const std::filesystem::path& to);

// The process that is in a write transaction, if Linux shows it to this one.
[[nodiscard]] std::optional<std::int64_t> sqlite_writer(const std::filesystem::path& database);

}  // namespace pawl::detail
