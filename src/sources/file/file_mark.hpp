#pragma once

#include <cstdint>
#include <string>

#include "codec/framer.hpp"
#include "io/file.hpp"
#include "state/checkpoints.hpp"

namespace pawl::detail {

// A file's checkpoint: how far it was read, and how to know it again. Offsets count bytes after decompression.
struct FileMark {
  std::string shard{};  // The file's first name, made unique.
  std::int64_t partition = 0;
  // A hash of its first record, a slash, and its identity when that was read. Pipelines know each other's files by it.
  std::string site{};
  std::int64_t retired_at = 0;  // The offset that it had reached.

  // Where it was last seen. A mark with no path is retired, and only keeps its name and number from being reused.
  std::string path{};
  std::string identity{};
  std::string folder{};  // As `FileOptions::folder_identity` gives it.
  std::int64_t modified_ns = 0;

  std::int64_t offset = 0;
  std::int64_t lines = 0;
  std::string digest{};  // Of all bytes before `offset`.
  Layout layout{};
  bool open_ended = false;  // The last record was taken without a line end, so only that may follow it.
  bool tagged = false;      // All its rows name it in `_file`, so `rewritten: replace` can find them.
  std::string stamp{};      // If it was read to its end: nothing is to be done while its stamp is this.

  [[nodiscard]] static bool is_in(const Checkpoint& checkpoint) { return checkpoint.detail.starts_with("4:path,"); }
  [[nodiscard]] static FileMark from(const Checkpoint& checkpoint);
  [[nodiscard]] Checkpoint checkpoint() const;
  [[nodiscard]] Shard as_shard() const;
  // The same file, yet to be read.
  [[nodiscard]] FileMark restarted() const;
  [[nodiscard]] FileMark retired() const {
    return {.shard = shard, .partition = partition, .site = site, .retired_at = offset};
  }
};

}  // namespace pawl::detail
