#pragma once

// File checkpoints, for operators.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "sources/file/open_file.hpp"

namespace pawl::detail {

// The first record that starts at or after this line or byte. With neither, the file's end.
struct FileTarget {
  std::optional<std::int64_t> line{};
  std::optional<std::int64_t> offset{};
};

// The checkpoints that make the pipeline go on at the target: in one file, or with no `name`, in each.
[[nodiscard]] Result<std::vector<Checkpoint>> seek_files(const FileOptions& options,
                                                         const std::vector<Checkpoint>& stored, const std::string& name,
                                                         const FileTarget& target);

struct FileBacklog {
  std::int64_t files = 0;
  std::int64_t bytes = 0;  // A compressed file counts whole until it is finished.
};

// What is left to read, as far as sizes tell.
[[nodiscard]] Result<FileBacklog> file_backlog(const FileOptions& options, const std::vector<Checkpoint>& stored);

}  // namespace pawl::detail
