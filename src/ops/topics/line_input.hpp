#pragma once

#include <memory>
#include <string>

#include "io/transcoder.hpp"
#include "sources/file/record_reader.hpp"

namespace pawl::detail {

// The lines of a file or of standard input, framed as a file source frames them. So a file that is named as JSON may
// also be an array, or indented. It takes standard input over.
class LineInput {
 public:
  // `path` may be "-", and `encoding` empty.
  [[nodiscard]] static Result<std::unique_ptr<LineInput>> open(const std::string& path, const std::string& encoding);

  // Clears `batch` and adds the lines that are there, whose `raw` is as it was saved and whose `text` is in UTF-8 if an
  // encoding was given. Those that are too long, or not in that encoding, have a fault. Returns false at the end.
  [[nodiscard]] Result<bool> read(Batch& batch, Duration wait);

 private:
  LineInput(const std::string& path, const std::string& encoding);
  void convert(Batch& batch);

  ReadOptions options_;
  RecordReader reader_;
  std::optional<Transcoder> transcoder_;
  Reading state_ = Reading::more;
};

}  // namespace pawl::detail
