#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <pawl/result.hpp>
#include <pawl/schema.hpp>

namespace pawl::detail {

// A schema as it was written, with those that it refers to.
struct SchemaText {
  Format format = Format::json;  // Or `avro` or `protobuf`.
  std::string name{};            // As its referrer has it.
  std::string text{};
  std::vector<SchemaText> references{};

  // Each name once, after those that it refers to.
  [[nodiscard]] std::vector<const SchemaText*> all_references() const;
};

inline constexpr int schema_references_max = 500;

// With `automatic`, the schema's file says which it is.
[[nodiscard]] Format format_of(Format given, const Schema& schema);
[[nodiscard]] constexpr bool is_binary(Format format) { return format == Format::avro || format == Format::protobuf; }
[[nodiscard]] std::string_view format_name(Format format);

// Imports and `$ref`s are looked for beside the file, and fetched from nowhere else.
[[nodiscard]] Result<SchemaText> load_schema(Format format, const Schema& schema,
                                             const std::filesystem::path& directory);

}  // namespace pawl::detail
