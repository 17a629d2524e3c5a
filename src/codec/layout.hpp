#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <pawl/pipeline.hpp>

#include "codec/framer.hpp"

namespace pawl::detail {

// What is needed to turn bytes into columns.
struct ReadOptions {
  std::vector<Field> fields{};
  Decoding decoding{};
  Limits limits{};
  std::string key{};
  std::vector<std::string> table_key{};  // What a tombstone's key stands for, if there is no `key`.
  std::vector<std::string> dedupe{};
  bool opaque = false;  // Nothing is read from a value, so it may be any bytes.

  [[nodiscard]] static ReadOptions of(const Pipeline& pipeline);
};

// `automatic` if its name says nothing.
[[nodiscard]] Format format_by_name(std::string_view file);

struct Preamble {
  Layout layout{};
  std::size_t size = 0;  // The bytes before the first record: a BOM, a "[", a title and a header.
};

// Works out a file's format and header from its name and first bytes. There is no answer while more bytes
// may yet bring one.
[[nodiscard]] Result<std::optional<Preamble>> read_preamble(std::string_view name, std::string_view head, Ending ending,
                                                            const ReadOptions& options);

// The column names in a Shard's header.
[[nodiscard]] Result<std::vector<std::string>> header_names(std::string_view header, const ReadOptions& options);

}  // namespace pawl::detail
