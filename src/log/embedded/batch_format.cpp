#include "log/embedded/batch_format.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>
#include <chrono>

#include "core/check.hpp"
#include "core/varint.hpp"
#include "log/embedded/embedded.hpp"

namespace pawl::detail {
namespace {

constexpr char format_version = 1;
constexpr int compression_level = -1;
constexpr std::size_t entry_size_min = 5;
constexpr std::size_t frame_size_max = embedded_record_max + batch_size_max;

// Reads bytes that may be anything. Past their end it gives nothing, and is no longer `sound`.
struct Section {
  std::string_view rest;
  bool sound = true;

  std::uint64_t number() {
    std::uint64_t result = 0;
    if (!take_varint(rest, result)) sound = false;
    return result;
  }

  std::int64_t signed_number() {
    std::int64_t result = 0;
    if (!take_zigzag(rest, result)) sound = false;
    return result;
  }

  std::string_view bytes(std::uint64_t size) {
    if (size > rest.size()) {
      sound = false;
      return {};
    }
    const std::string_view taken = rest.substr(0, size);
    rest.remove_prefix(size);
    return taken;
  }

  Cell cell(std::uint64_t code) { return code == 0 ? Cell{} : Cell{bytes(code - 1)}; }
  [[nodiscard]] bool used_up() const { return sound && rest.empty(); }
};

std::string compressed(std::string_view raw) {
  thread_local const Owned<ZSTD_CCtx, ZSTD_freeCCtx> context{ZSTD_createCCtx()};
  PAWL_CHECK(context != nullptr);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, compression_level);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::string data(1 + ZSTD_compressBound(raw.size()), format_version);
  const std::size_t size = ZSTD_compress2(context.get(), data.data() + 1, data.size() - 1, raw.data(), raw.size());
  PAWL_CHECK(ZSTD_isError(size) == 0);
  return data.substr(0, 1 + size);
}

// Takes as many off `records` as fit.
PackedBatch pack_one(std::span<const LogRecord>& records, std::int64_t first) {
  PackedBatch batch{.first = first, .last = first - 1, .latest_time = INT64_MIN};
  std::string directory;
  std::string keys;
  std::string headers;
  std::size_t values_size = 0;
  std::int64_t previous_ms = 0;
  for (const LogRecord& record : records) {
    const std::size_t size = directory.size() + keys.size() + headers.size() + values_size;
    if (size > 0 && size + size_of(record.key, record.value, record.headers) > batch_size_max) break;
    const std::int64_t ms = std::chrono::floor<std::chrono::milliseconds>(Duration{record.time.integer()}).count();
    append_varint(directory, record.offset - std::exchange(batch.last, record.offset) - 1);
    append_zigzag(directory, ms - std::exchange(previous_ms, ms));
    for (const Cell cell : {record.key, record.value})
      append_varint(directory, cell.is_null() ? 0 : cell.text().size() + 1);
    append_varint(directory, record.headers.size());
    keys += record.key.text();
    headers += record.headers;
    values_size += record.value.text().size();
    batch.latest_time = std::max(batch.latest_time, record.time.integer());
    ++batch.records;
  }
  std::string raw;
  for (const std::string* section : {&directory, &keys, &headers}) append_varint(raw, section->size());
  raw.reserve(raw.size() + directory.size() + keys.size() + headers.size() + values_size);
  raw.append(directory).append(keys).append(headers);
  for (const LogRecord& record : records.first(batch.records)) raw += record.value.text();
  records = records.subspan(batch.records);
  batch.size = std::ssize(raw);
  batch.data = compressed(raw);
  return batch;
}

bool parse(const PackedBatch& batch, Section values, std::int64_t from, std::vector<LogRecord>& records) {
  const std::uint64_t directory_size = values.number();
  const std::uint64_t keys_size = values.number();
  const std::uint64_t headers_size = values.number();
  Section directory{values.bytes(directory_size)};
  Section keys{values.bytes(keys_size)};
  Section headers{values.bytes(headers_size)};
  if (static_cast<std::uint64_t>(batch.records) > directory.rest.size() / entry_size_min) return false;
  std::int64_t offset = batch.first - 1;
  std::uint64_t ms = 0;
  for (std::int64_t i = 0; i < batch.records; ++i) {
    const std::uint64_t skipped = directory.number();
    if (skipped >= static_cast<std::uint64_t>(batch.last - offset)) return false;
    offset += static_cast<std::int64_t>(skipped) + 1;
    ms += directory.signed_number();
    const LogRecord record{.offset = offset,
                           .key = keys.cell(directory.number()),
                           .value = values.cell(directory.number()),
                           .headers = headers.bytes(directory.number()),
                           .time = Cell{static_cast<std::int64_t>(ms * 1000)}};
    if (offset >= from) records.push_back(record);
  }
  return directory.used_up() && keys.used_up() && headers.used_up() && values.used_up();
}

}  // namespace

std::vector<PackedBatch> pack(std::span<const LogRecord> records, std::int64_t first, std::int64_t last) {
  std::vector<PackedBatch> batches{pack_one(records, first)};
  while (!records.empty()) batches.push_back(pack_one(records, batches.back().last + 1));
  batches.back().last = last;
  return batches;
}

Result<> unpack(const PackedBatch& batch, const PartitionId& partition, std::int64_t from, Arena& arena,
                std::vector<LogRecord>& records) {
  const auto corrupt = [&](std::string_view why) {
    return fatal(fmt::format("{}: the batch of offsets {} to {} is corrupt ({}); restore the store, or seek past it",
                             partition.name(), batch.first, batch.last, why));
  };
  if (!batch.data.starts_with(format_version)) return corrupt("its format is unknown");
  const std::string_view frame = std::string_view{batch.data}.substr(1);
  const std::size_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > frame_size_max || std::cmp_not_equal(size, batch.size)) return corrupt("its size is wrong");
  if (batch.first < 0 || batch.last < batch.first || batch.last == INT64_MAX) return corrupt("its offsets are wrong");

  thread_local const Owned<ZSTD_DCtx, ZSTD_freeDCtx> context{ZSTD_createDCtx()};
  PAWL_CHECK(context != nullptr);
  char* raw = arena.allocate(size);
  const std::size_t written = ZSTD_decompressDCtx(context.get(), raw, size, frame.data(), frame.size());
  if (written != size) return corrupt(ZSTD_getErrorName(written));
  if (!parse(batch, {{raw, size}}, from, records)) return corrupt("its records do not add up");
  return {};
}

}  // namespace pawl::detail
