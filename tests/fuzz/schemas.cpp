// Schemas, their values, and the registry's prefix.

#include <array>

#include "codec/json.hpp"
#include "fuzz/fuzz.hpp"
#include "schemas/translator.hpp"
#include "schemas/wire_prefix.hpp"

namespace pawl::detail::fuzz {
namespace {

constexpr const char* every_avro_type = R"([
  "null", "boolean", "double", "string",
  {"type": "record", "name": "Numbers", "fields": [
    {"name": "int", "type": "int"}, {"name": "long", "type": "long", "default": 7}, {"name": "float", "type": "float"},
    {"name": "decimal", "type": {"type": "bytes", "logicalType": "decimal", "precision": 40, "scale": 2}},
    {"name": "cents", "type": {"type": "fixed", "name": "Cents", "size": 2, "logicalType": "decimal", "precision": 4}}]},
  {"type": "record", "name": "Times", "fields": [
    {"name": "date", "type": {"type": "int", "logicalType": "date"}},
    {"name": "time", "type": {"type": "int", "logicalType": "time-millis"}},
    {"name": "micros", "type": {"type": "long", "logicalType": "local-timestamp-micros"}},
    {"name": "nanos", "type": {"type": "long", "logicalType": "timestamp-nanos"}}]},
  {"type": "record", "name": "Tree", "fields": [
    {"name": "id", "type": ["null", {"type": "fixed", "name": "Id", "size": 16, "logicalType": "uuid"}]},
    {"name": "kind", "type": {"type": "enum", "name": "Kind", "symbols": ["A", "B"]}},
    {"name": "notes", "type": {"type": "map", "values": "bytes"}},
    {"name": "children", "type": {"type": "array", "items": "Tree"}}]}])";

// Empty if the bytes do not fit.
std::string json_of(Translator& translator, std::string_view bytes) {
  std::string json;
  if (!translator.to_json(bytes, json)) return "";
  PAWL_CHECK(is_valid_json(json));
  return json;
}

// The input is tried as Avro and as JSON.
void avro(Input input) {
  static const std::unique_ptr<Translator> translator =
      compile_avro({.writer = {.format = Format::avro, .text = every_avro_type}}).value();
  std::string bytes;
  const bool was_json = translator->from_json(input.rest, bytes).has_value();
  const std::string json = json_of(*translator, was_json ? bytes : input.rest);
  if (json.empty()) return;
  bytes.clear();
  const Result<> written = translator->from_json(json, bytes);
  // A decimal is read even if it has more digits than its schema says.
  if (!written) return PAWL_CHECK(!was_json && written.error().message.ends_with(" digits"));
  PAWL_CHECK(json_of(*translator, bytes) == json);
}

// A line each: the writer's schema, the reader's, and a value as JSON.
void avro_schema(Input input) {
  const SchemaText writer{.format = Format::avro, .text = std::string{input.until('\n')}};
  const SchemaText reader{.format = Format::avro, .text = std::string{input.until('\n')}};
  const Compiled translator = compile_avro({.writer = writer, .reader = reader.text.empty() ? nullptr : &reader});
  std::string bytes;
  if (translator && (*translator)->from_json(input.rest, bytes)) json_of(**translator, bytes);
}

// A line with the schema, and then a value.
void json_schema(Input input) {
  const Compiled translator = compile_json_schema({.writer = {.text = std::string{input.until('\n')}}});
  std::string out;
  if (translator && is_valid_json(input.rest) && (*translator)->to_json(input.rest, out)) PAWL_CHECK(out == input.rest);
}

void prefix(Input input) {
  std::string_view bytes = input.rest;
  const std::string_view tag = take_schema_tag(bytes, true);
  if (tag.empty()) return PAWL_CHECK(bytes == input.rest);
  const std::string id = registry_id(tag);
  const Result<MessageIndexes> indexes = take_message_indexes(bytes);
  if (id.starts_with("guids/")) return PAWL_CHECK(id.size() == std::size("guids/") + 35);
  if (!indexes) return;

  // No indexes mean the first message.
  const MessageIndexes way = indexes->empty() ? MessageIndexes{0} : *indexes;
  const std::string written = wire_prefix(std::stoll(id.substr(id.find('/') + 1)), way);
  bytes = written;
  PAWL_CHECK(take_schema_tag(bytes, false) == tag);
  const MessageIndexes again = take_message_indexes(bytes).value();
  PAWL_CHECK(bytes.empty() && (again.empty() ? MessageIndexes{0} : again) == way);
}

const std::array schema_targets{Target{"avro", avro}, Target{"avro_schema", avro_schema},
                                Target{"json_schema", json_schema}, Target{"wire_prefix", prefix}};

}  // namespace
}  // namespace pawl::detail::fuzz
