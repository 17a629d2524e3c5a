#include <fmt/core.h>

#include <algorithm>

#include <pawl/value.hpp>

#include "core/text.hpp"
#include "schemas/avro_json.hpp"
#include "schemas/avro_scalars.hpp"

namespace pawl::detail {
namespace {

std::string_view short_name(std::string_view name) { return name.substr(name.rfind('.') + 1); }

bool is_same_type(const AvroType& writer, const AvroType& reader) {
  const auto names_it = [&writer](const std::string& name) { return short_name(name) == short_name(writer.name); };
  return writer.kind == reader.kind && writer.size == reader.size &&
         (names_it(reader.name) || std::ranges::any_of(reader.aliases, names_it));
}

bool is_promoted(const AvroType& writer, const AvroType& reader) {
  switch (reader.kind) {
    case AVRO_INT64: return writer.kind == AVRO_INT32;
    case AVRO_FLOAT:
    case AVRO_DOUBLE: return writer.kind == AVRO_INT32 || writer.kind == AVRO_INT64 || writer.kind == AVRO_FLOAT;
    case AVRO_STRING: return writer.kind == AVRO_BYTES;
    case AVRO_BYTES: return writer.kind == AVRO_STRING;
    default: return false;
  }
}

// Null if the reader has no place for it.
const AvroType* resolved(const AvroType& writer, const AvroType& reader) {
  if (&writer == &reader) return &reader;
  if (reader.kind != AVRO_UNION) return is_same_type(writer, reader) || is_promoted(writer, reader) ? &reader : nullptr;
  const auto is_namesake = +[](const AvroType& a, const AvroType& b) { return a.name == b.name && a.size == b.size; };
  for (const auto fits : {is_namesake, &is_same_type, &is_promoted}) {
    for (const AvroType* branch : reader.parts) {
      if (fits(writer, *branch)) return branch;
    }
  }
  return nullptr;
}

Result<> print_symbol(avro_value_t& value, const AvroType& writer, const AvroType& reader, std::string& out) {
  int index = 0;
  avro_value_get_enum(&value, &index);
  const std::string& symbol = writer.symbols.at(index);
  const bool known = &writer == &reader || std::ranges::count(reader.symbols, symbol) > 0;
  if (!known && reader.default_symbol.empty())
    return misfit_here("the reader's enum lacks its symbol, and has no default", symbol);
  append_quoted(out, known ? symbol : reader.default_symbol);
  return {};
}

// The writer's logical type says what a number means: its milliseconds are not the reader's microseconds.
Result<> print_scalar(avro_value_t& value, const AvroType& writer, const AvroType& reader, std::string& out) {
  const AvroType& meaning = writer.logical != Logical::none && reader.logical != Logical::none ? writer : reader;
  std::int32_t small = 0;
  std::int64_t whole = 0;
  float single = 0;
  double real = 0;
  const char* text = nullptr;
  const void* bytes = nullptr;
  std::size_t size = 0;
  switch (writer.kind) {
    case AVRO_BOOLEAN:
      avro_value_get_boolean(&value, &small);
      out += small != 0 ? "true" : "false";
      return {};
    case AVRO_INT32: avro_value_get_int(&value, &small); return append_whole(out, small, meaning);
    case AVRO_INT64: avro_value_get_long(&value, &whole); return append_whole(out, whole, meaning);
    case AVRO_FLOAT:
      avro_value_get_float(&value, &single);
      append_real(out, single, true);
      return {};
    case AVRO_DOUBLE:
      avro_value_get_double(&value, &real);
      append_real(out, real, false);
      return {};
    case AVRO_STRING:  // Its size counts a NUL.
      avro_value_get_string(&value, &text, &size);
      return append_bytes(out, {text, size - 1}, meaning);
    case AVRO_BYTES: avro_value_get_bytes(&value, &bytes, &size); break;
    case AVRO_FIXED: avro_value_get_fixed(&value, &bytes, &size); break;
    case AVRO_ENUM: return print_symbol(value, writer, reader, out);
    default: out += "null"; return {};
  }
  return append_bytes(out, {static_cast<const char*>(bytes), size}, meaning);
}

// A schema spells bytes as the characters U+0000 to U+00FF.
std::string latin1_bytes(std::string_view text) {
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned code = static_cast<unsigned char>(text[at]);
    if (code >= 0x80 && at + 1 < text.size()) code = (code << 6U) | (static_cast<unsigned char>(text[++at]) & 0x3FU);
    bytes += static_cast<char>(code);
  }
  return bytes;
}

Result<> print_default(const JsonTree& json, const AvroType& type, std::string& out, int depth) {
  if (depth > 100) return misfit_here("its default has no end");
  if (type.kind == AVRO_UNION && !type.parts.empty() && json.kind != JsonTree::Kind::null) {
    const bool skips_null = type.parts.size() > 1 && type.parts[0]->kind == AVRO_NULL;
    return print_default(json, *type.parts[skips_null ? 1 : 0], out, depth);
  }
  if (type.kind == AVRO_BYTES || type.kind == AVRO_FIXED) return append_bytes(out, latin1_bytes(json.text), type);
  if (type.logical != Logical::none) return append_whole(out, Value{json.text}.integer(), type);
  if (type.kind != AVRO_RECORD && type.kind != AVRO_ARRAY && type.kind != AVRO_MAP) {
    out += json.json();
    return {};
  }
  const char* comma = "";
  const auto add = [&](const std::string& name, const JsonTree& member, const AvroType& its_type) {
    out += std::exchange(comma, ",");
    if (type.kind != AVRO_ARRAY) append_quoted(out, name);
    if (type.kind != AVRO_ARRAY) out += ':';
    return print_default(member, its_type, out, depth + 1);
  };
  out += type.kind == AVRO_ARRAY ? '[' : '{';
  for (const AvroField& field : type.fields) {
    PAWL_TRY(add(field.name, json.find(field.name) == nullptr && field.fallback ? *field.fallback : json[field.name],
                 *field.type));
  }
  for (std::size_t i = 0; type.kind != AVRO_RECORD && i < json.children.size(); ++i)
    PAWL_TRY(add(json.children[i].name, json.children[i], *type.parts[0]));
  out += type.kind == AVRO_ARRAY ? ']' : '}';
  return {};
}

}  // namespace

Result<std::string> default_json(const AvroField& field) {
  if (!field.fallback) return inside(field.name, misfit_here("it is missing, and has no default").error());
  std::string out;
  if (const Result<> printed = print_default(*field.fallback, *field.type, out, 0); !printed)
    return inside(field.name, printed.error());
  return out;
}

Result<const std::vector<AvroPrinter::Step>*> AvroPrinter::steps_for(const AvroType& writer, const AvroType& reader) {
  if (const auto known = steps_.find({&writer, &reader}); known != steps_.end()) return &known->second;
  std::vector<Step> steps;
  for (const AvroField& field : reader.fields) {
    Step step{.lead = steps.empty() ? "" : ","};
    append_quoted(step.lead, field.name);
    step.lead += ':';
    auto written = std::ranges::find(writer.fields, field.name, &AvroField::name);
    if (written == writer.fields.end())
      written = std::ranges::find_first_of(writer.fields, field.aliases, {}, &AvroField::name);
    if (written != writer.fields.end()) step.from = written - writer.fields.begin();
    if (!step.from) step.lead += PAWL_TRY(default_json(field));
    steps.push_back(std::move(step));
  }
  return &(steps_[{&writer, &reader}] = std::move(steps));
}

Result<> AvroPrinter::print_record(avro_value_t& value, const AvroType& writer, const AvroType& reader,
                                   std::string& out) {
  const std::vector<Step>& steps = *PAWL_TRY(steps_for(writer, reader));
  out += '{';
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const auto& [lead, from] = steps[i];
    out += lead;
    if (!from) continue;
    avro_value_t field{};
    avro_value_get_by_index(&value, *from, &field, nullptr);
    if (Result<> printed = print(field, *writer.fields[*from].type, *reader.fields[i].type, out); !printed)
      return inside(reader.fields[i].name, std::move(printed).error());
  }
  out += '}';
  return {};
}

Result<> AvroPrinter::print_items(avro_value_t& value, const AvroType& writer, const AvroType& reader,
                                  std::string& out) {
  const bool map = writer.kind == AVRO_MAP;
  std::size_t size = 0;
  avro_value_get_size(&value, &size);
  out += map ? '{' : '[';
  for (std::size_t i = 0; i < size; ++i) {
    avro_value_t item{};
    const char* key = nullptr;
    avro_value_get_by_index(&value, i, &item, &key);
    if (i > 0) out += ',';
    if (map) append_quoted(out, key);
    if (map) out += ':';
    if (Result<> printed = print(item, *writer.parts[0], *reader.parts[0], out); !printed)
      return inside(std::to_string(i), std::move(printed).error());
  }
  out += map ? '}' : ']';
  return {};
}

Result<> AvroPrinter::print(avro_value_t& value, const AvroType& writer, const AvroType& reader, std::string& out) {
  if (writer.kind == AVRO_UNION) {
    int index = 0;
    avro_value_t branch{};
    avro_value_get_discriminant(&value, &index);
    avro_value_get_current_branch(&value, &branch);
    const AvroType& written = *writer.parts.at(index);
    return print(branch, written, &writer == &reader ? written : reader, out);
  }
  const AvroType* wanted = resolved(writer, reader);
  if (wanted == nullptr) {
    return misfit_here(
        fmt::format("it was written as {}, which the reader's {} cannot take", writer.name, reader.name));
  }
  if (writer.kind == AVRO_RECORD) return print_record(value, writer, *wanted, out);
  if (writer.kind == AVRO_ARRAY || writer.kind == AVRO_MAP) return print_items(value, writer, *wanted, out);
  return print_scalar(value, writer, *wanted, out);
}

}  // namespace pawl::detail
