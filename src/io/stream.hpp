#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include <pawl/result.hpp>

namespace pawl::detail {

// What it means that a stream has no bytes to give.
enum class Pause : std::uint8_t {
  caught_up,  // A file's end, which may yet move.
  pending,    // More is on its way through a pipe.
  truncated,  // The end, in the middle of compressed data or of a character.
  closed,     // Nothing will follow.
};

class Stream {
 public:
  virtual ~Stream() = default;
  // Fills the start of `out`, which holds at least 16 bytes, without waiting. It returns 0 at a pause, and may be
  // called again later.
  [[nodiscard]] virtual Result<std::size_t> read(std::span<char> out) = 0;
  [[nodiscard]] virtual Pause pause() const = 0;
};

using StreamPtr = std::unique_ptr<Stream>;

// Unpacks gzip or zstd, which it knows by their first bytes, and passes anything else through.
[[nodiscard]] StreamPtr decompressed(StreamPtr input);
// Converts to UTF-8 if `encoding` is one whose line ends are not single bytes, such as UTF-16. Records in other
// encodings are converted one by one when they are decoded, so that a dead letter keeps the original bytes.
[[nodiscard]] StreamPtr narrowed(StreamPtr input, const std::string& encoding);

}  // namespace pawl::detail
