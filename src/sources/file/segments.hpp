#pragma once

// What a batch of files carries, so that it can be committed up to any of its records.

#include <string>
#include <string_view>
#include <vector>

#include "core/hash.hpp"
#include "sources/file/file_mark.hpp"

namespace pawl::detail {

// A run of one file's bytes, and the rows that came of it. With no rows, it only changes the mark.
struct Segment {
  FileMark after{};
  Row first = 0;
  Row end = 0;

  // For a mark in its middle.
  std::string_view bytes{};
  std::int64_t lines_before = 0;
  RunningHash hash_before{};

  // The mark just past one of its rows.
  [[nodiscard]] FileMark mark_after(const Batch& batch, Row row) const;
};

using Segments = std::vector<Segment>;

[[nodiscard]] Segments& segments_of(Batch& batch);
// Adds a segment with no rows.
void add_mark(Batch& batch, FileMark mark);
// The marks that change when `rows`, which are the batch's next, commit.
[[nodiscard]] std::vector<FileMark> marks_after(const Batch& batch, Rows rows);

}  // namespace pawl::detail
