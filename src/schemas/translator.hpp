#pragma once

// A compiled schema, between its own bytes and JSON. One thread uses it at a time. A value that does not fit fails as
// `reject`, and the message names its path.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "schemas/schema_text.hpp"

namespace pawl::detail {

using MessageIndexes = std::vector<int>;  // The way to a Protobuf message through those that it is nested in.

class Translator {
 public:
  virtual ~Translator() = default;
  // Both append.
  [[nodiscard]] virtual Result<> to_json(std::string_view bytes, std::string& out) = 0;
  [[nodiscard]] virtual Result<> from_json(std::string_view json, std::string& out) = 0;
  // The full name of its record or message, or its title.
  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual MessageIndexes indexes() const { return {}; }
};

struct Translation {
  const SchemaText& writer;
  const SchemaText* reader = nullptr;  // What the JSON should look like, if not as it was written.
  std::string message{};               // Of the reader, or else of the writer. It goes before `indexes`.
  MessageIndexes indexes{};            // In the writer's schema.
  int nesting_max = 128;
};

using Compiled = Result<std::unique_ptr<Translator>>;

// A schema that is wrong fails as `fatal`.
[[nodiscard]] Compiled compile_avro(const Translation& translation);
[[nodiscard]] Compiled compile_protobuf(const Translation& translation);
// It leaves the bytes as they are, and takes no reader.
[[nodiscard]] Compiled compile_json_schema(const Translation& translation);

[[nodiscard]] inline Compiled compile_schema(const Translation& translation) {
  const Format format = translation.writer.format;
  return format == Format::avro       ? compile_avro(translation)
         : format == Format::protobuf ? compile_protobuf(translation)
                                      : compile_json_schema(translation);
}

[[nodiscard]] std::vector<std::string> protobuf_imports(const std::string& text);

}  // namespace pawl::detail
