#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "codec/layout.hpp"
#include "sources/file/segments.hpp"

namespace pawl::detail {

enum class Reading : std::uint8_t {
  more,       // The budget is spent.
  pending,    // Bytes are on their way.
  caught_up,  // All records that there are now were taken.
  closed,
};

// Cuts one stream into records, from its start or from a mark. After a failure it is of no more use.
class RecordReader {
 public:
  // `stream` is at the first byte, and decompressed. `options` must outlive the reader.
  RecordReader(StreamPtr stream, const ReadOptions& options) : stream_{std::move(stream)}, options_{options} {}

  // Reads on to the mark, and returns whether the bytes before it are those that it stands for. Marks must come in
  // the order of their offsets.
  [[nodiscard]] Result<bool> holds(const FileMark& mark);
  // Goes on from a mark that `holds` has just confirmed, or that the stream is known to stand at.
  [[nodiscard]] Result<> adopt(FileMark mark);

  // Adds at most one segment. At the end of the bytes, `at_end` decides about a last record with no line end.
  [[nodiscard]] Result<Reading> read(Batch& batch, const Budget& budget, Ending at_end);

  [[nodiscard]] FileMark& mark() { return mark_; }
  // Whether the mark should be stored: a file that has given no record may change freely.
  [[nodiscard]] bool has_records() const { return has_records_; }
  // Once caught up: why what is left is no record, with file and line, if it is anything.
  [[nodiscard]] std::optional<std::string> unfinished() const;
  // Whether it has read past its mark in a way that it cannot go on from.
  [[nodiscard]] bool spent() const { return spent_; }

 private:
  [[nodiscard]] std::string_view pending() const { return {buffer_.data() + begin_, end_ - begin_}; }
  [[nodiscard]] Result<bool> refill();
  [[nodiscard]] Ending ending(bool refilled, Ending at_end) const;
  [[nodiscard]] Reading paused() const;
  [[nodiscard]] Result<bool> read_head(Ending at_end);
  [[nodiscard]] Result<Reading> read_records(Batch& batch, const Budget& budget, Ending at_end);
  [[nodiscard]] Result<Reading> skip_outsize(Batch& batch, Ending at_end);
  void consume(std::size_t size, std::int64_t lines);
  void note_record(std::string_view raw);
  void take_segment(Batch& batch, Row first, std::size_t size, std::int64_t lines);
  [[nodiscard]] Failure located(Error error, std::int64_t line) const;

  StreamPtr stream_;
  const ReadOptions& options_;
  FileMark mark_;
  RunningHash hash_;
  std::optional<Framer> framer_;
  std::vector<char> buffer_;
  std::size_t begin_ = 0;  // Where in the buffer the mark is.
  std::size_t end_ = 0;
  std::vector<std::size_t> starts_;  // Of the records of the segment at hand.
  bool has_records_ = false;
  bool spent_ = false;
};

}  // namespace pawl::detail
