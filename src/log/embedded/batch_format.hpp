#pragma once

// A batch is one byte, its format's version, and a zstd frame with a checksum. In version 1 the frame holds:
//
//   three varints   the sizes of the directory, the keys and the headers
//   directory       five varints for each record: the offsets skipped before it, its milliseconds less those of the
//                   record before (zigzag), the sizes of its key and value (0 for NULL, else one more), and of its
//                   headers
//   keys, headers, values
//
// Like bytes lie together, so they compress better. No offset is absolute, so a batch is packed before it has a place.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "log/log.hpp"

namespace pawl::detail {

inline constexpr std::size_t batch_size_max = std::size_t{256} << 10U;  // Unless one record is larger.

// A row of pawl_log.
struct PackedBatch {
  std::int64_t first = 0;
  std::int64_t last = 0;
  std::int64_t records = 0;
  std::int64_t latest_time = 0;
  std::int64_t size = 0;
  std::string data{};
};

[[nodiscard]] inline std::size_t size_of(Cell key, Cell value, std::string_view headers) {
  return key.text().size() + value.text().size() + headers.size();
}

// At least one batch. Together they cover the offsets from `first` to `last`, among which the records' rise.
[[nodiscard]] std::vector<PackedBatch> pack(std::span<const LogRecord> records, std::int64_t first, std::int64_t last);

// Decompresses a batch of `partition` into `arena`, and appends its records from the offset `from` on.
[[nodiscard]] Result<> unpack(const PackedBatch& batch, const PartitionId& partition, std::int64_t from, Arena& arena,
                              std::vector<LogRecord>& records);

}  // namespace pawl::detail
