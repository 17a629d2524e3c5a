#pragma once

// Which file is which: pairs the files on disk with the marks in the store.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sources/file/open_file.hpp"

namespace pawl::detail {

using FileMarks = std::map<std::int64_t, FileMark>;  // By partition.

enum class Kinship : std::uint8_t {
  stranger,   // No mark is this file's.
  continued,  // It begins with the bytes that its mark stands for.
  rewritten,  // It has taken the place of its mark's file, and begins otherwise.
};

struct Match {
  FoundFile file{};
  Kinship kinship = Kinship::stranger;
  std::int64_t partition = -1;          // Of its mark.
  std::unique_ptr<OpenFile> at_mark{};  // For some of those that continue: a reader that already stands there.
  // For one that continues by another's mark: the mark that it seemed to have, whose file is gone.
  std::optional<std::int64_t> displaced{};
};

// Whether `name` is what a rotation or a compression makes of `original`: app.log.1, app.log-0101, app-0101.log.gz.
[[nodiscard]] bool is_named_after(std::string_view name, std::string_view original);

// Matches the files that have `changed`, or answers `retry` if they were renamed meanwhile. The marks in `settled`
// belong to files that have not.
//
// A file continues a mark only if it holds all the bytes that the mark has consumed. Since two files may well begin
// alike, it must also have the mark's inode or path, or show a sign of being a copy of a file that is no longer
// there: its folder was copied, the original was truncated, it has the original's time, or its name and a suffix.
[[nodiscard]] Result<std::vector<Match>> match_files(const FileOptions& options, std::vector<FoundFile> changed,
                                                     const FileMarks& marks, std::set<std::int64_t> settled);

}  // namespace pawl::detail
