#include "sources/file/segments.hpp"

namespace pawl::detail {

FileMark Segment::mark_after(const Batch& batch, Row row) const {
  if (row + 1 == end) return after;
  FileMark mark = after;
  mark.offset = batch.entries[row].next;
  const std::string_view consumed = bytes.substr(0, bytes.size() - (after.offset - mark.offset));
  RunningHash hash = hash_before;
  hash.add(consumed);
  mark.digest = hash.digest();
  mark.lines = lines_before + count_lines(consumed, mark.layout.framing);
  mark.open_ended = false;
  mark.stamp.clear();
  return mark;
}

Segments& segments_of(Batch& batch) {
  auto* segments = std::any_cast<Segments>(&batch.position);
  return segments != nullptr ? *segments : batch.position.emplace<Segments>();
}

void add_mark(Batch& batch, FileMark mark) {
  segments_of(batch).push_back({.after = std::move(mark), .first = batch.size(), .end = batch.size()});
}

std::vector<FileMark> marks_after(const Batch& batch, Rows rows) {
  const Row first = rows.empty() ? 0 : rows.front();
  const Row end = rows.empty() ? 0 : rows.back() + 1;
  std::vector<FileMark> marks;
  const auto* segments = std::any_cast<Segments>(&batch.position);
  if (segments == nullptr) return marks;
  for (const Segment& segment : *segments) {
    if (segment.first == segment.end) {
      if (segment.first >= first && segment.first <= end) marks.push_back(segment.after);
    } else if (segment.end > first && segment.first < end) {
      marks.push_back(segment.mark_after(batch, std::min(end, segment.end) - 1));
    }
  }
  return marks;
}

}  // namespace pawl::detail
