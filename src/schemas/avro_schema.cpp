#include "schemas/avro_schema.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include <pawl/value.hpp>

#include "core/text.hpp"

namespace pawl::detail {
namespace {

constexpr std::array<std::pair<std::string_view, avro_type_t>, 13> avro_kinds{{{"null", AVRO_NULL},
                                                                               {"boolean", AVRO_BOOLEAN},
                                                                               {"int", AVRO_INT32},
                                                                               {"long", AVRO_INT64},
                                                                               {"float", AVRO_FLOAT},
                                                                               {"double", AVRO_DOUBLE},
                                                                               {"bytes", AVRO_BYTES},
                                                                               {"string", AVRO_STRING},
                                                                               {"record", AVRO_RECORD},
                                                                               {"enum", AVRO_ENUM},
                                                                               {"array", AVRO_ARRAY},
                                                                               {"map", AVRO_MAP},
                                                                               {"fixed", AVRO_FIXED}}};

constexpr std::int64_t decimal_digits_max = 1000;
constexpr std::int64_t avro_fields_max = 100'000;
constexpr std::size_t fixed_size_max = 1'000'000;

std::vector<std::string> texts_in(const JsonTree& list) {
  std::vector<std::string> texts;
  std::ranges::transform(list.children, std::back_inserter(texts), &JsonTree::text);
  return texts;
}

// avro-c makes all the fields of a record at once, and those of the records in them.
bool has_an_end(const AvroType& type, int depth, std::int64_t& values_left) {
  --values_left;
  return depth < 200 && values_left >= 0 &&
         std::ranges::all_of(
             type.fields, [&](const AvroField& field) { return has_an_end(*field.type, depth + 1, values_left); });
}

// One that does not suit its type is passed over, as the specification demands.
void add_logical_type(AvroType& type, const JsonTree& tree) {
  const std::string& name = tree["logicalType"].text;
  const int digits = name.ends_with("-millis") ? 3 : name.ends_with("-micros") ? 6 : name.ends_with("-nanos") ? 9 : 0;
  const std::int64_t precision = Value{tree["precision"].text}.integer();
  const std::int64_t scale = Value{tree["scale"].text}.integer();
  type.scale = digits;
  if (name == "decimal" && (type.kind == AVRO_BYTES || type.kind == AVRO_FIXED) && precision > 0 &&
      precision <= decimal_digits_max && scale >= 0 && scale <= precision) {
    type.logical = Logical::decimal;
    type.precision = static_cast<int>(precision);
    type.scale = static_cast<int>(scale);
  }
  if (name == "uuid" && type.size == 16) type.logical = Logical::uuid;
  if (name == "date" && type.kind == AVRO_INT32) type.logical = Logical::date;
  if (name == (type.kind == AVRO_INT32 ? "time-millis" : type.kind == AVRO_INT64 ? "time-micros" : "?"))
    type.logical = Logical::time;
  if (type.kind == AVRO_INT64 && digits > 0 && name.starts_with("timestamp-")) type.logical = Logical::timestamp;
  if (type.kind == AVRO_INT64 && digits > 0 && name.starts_with("local-timestamp-"))
    type.logical = Logical::local_timestamp;
}

}  // namespace

std::string avro_full_name(const JsonTree& definition, const std::string& space) {
  const std::string& name = definition["name"].text;
  const std::string& own = definition.find("namespace") != nullptr ? definition["namespace"].text : space;
  return name.contains('.') || own.empty() ? name : own + "." + name;
}

Failure inside(std::string_view step, Error error) {
  error.message = fmt::format("/{}{}", printable(step, 100), error.message);
  return Failure{std::move(error)};
}

Failure misfit_here(std::string_view why, std::string detail) {
  return reject(fmt::format(": {}", why), std::move(detail));
}

Result<> AvroSchema::define_named(AvroType& type, const JsonTree& tree, const std::string& space) {
  type.name = avro_full_name(tree, space);
  type.aliases = texts_in(tree["aliases"]);
  type.symbols = texts_in(tree["symbols"]);
  type.default_symbol = tree["default"].text;
  type.size = static_cast<std::size_t>(std::clamp<std::int64_t>(Value{tree["size"].text}.integer(), -1, INT32_MAX));
  if (type.size > fixed_size_max) return fatal("the size of a fixed must be from 0 to a million");
  named_[type.name] = &type;
  const std::string own_space = type.name.substr(0, type.name.contains('.') ? type.name.rfind('.') : 0);
  for (const JsonTree& member : tree["fields"].children) {
    AvroField field{.name = member["name"].text, .aliases = texts_in(member["aliases"])};
    field.type = PAWL_TRY(add(member["type"], own_space));
    if (const JsonTree* fallback = member.find("default")) field.fallback = *fallback;
    type.fields.push_back(std::move(field));
  }
  return {};
}

Result<const AvroType*> AvroSchema::add(const JsonTree& tree, const std::string& space) {
  if (tree.kind == JsonTree::Kind::array) {
    AvroType& type = types_.emplace_back(AvroType{.kind = AVRO_UNION, .name = "union"});
    for (const JsonTree& branch : tree.children) type.parts.push_back(PAWL_TRY(add(branch, space)));
    return &type;
  }
  const std::string& name = tree.kind == JsonTree::Kind::object ? tree["type"].text : tree.text;
  const auto* kind = std::ranges::find(avro_kinds, name, &decltype(avro_kinds)::value_type::first);
  if (kind == avro_kinds.end()) {
    const auto known = named_.find(name.contains('.') || space.empty() ? name : space + "." + name);
    if (known != named_.end()) return known->second;
    return fatal(
        fmt::format("there is no type \"{}\"; if another file defines it, list that in `references`", printable(name)));
  }
  AvroType& type = types_.emplace_back(AvroType{.kind = kind->second, .name = name});
  if (type.kind == AVRO_ARRAY || type.kind == AVRO_MAP)
    type.parts.push_back(PAWL_TRY(add(tree[type.kind == AVRO_ARRAY ? "items" : "values"], space)));
  if (type.kind == AVRO_RECORD || type.kind == AVRO_ENUM || type.kind == AVRO_FIXED)
    PAWL_TRY(define_named(type, tree, space));
  add_logical_type(type, tree);
  return &type;
}

Result<std::unique_ptr<AvroSchema>> AvroSchema::parse(const SchemaText& text) {
  // avro-c knows no references, so all are the fields of one record, with the schema itself as the last.
  std::vector<const SchemaText*> parts = text.all_references();
  parts.push_back(&text);
  auto schema = std::make_unique<AvroSchema>();
  std::vector<std::string> fields;
  for (const SchemaText* part : parts) {
    const Result<JsonTree> tree = JsonTree::parse(part->text);
    if (!tree) return fatal(tree.error().message);
    schema->root_ = PAWL_TRY(schema->add(*tree, ""));
    fields.push_back(fmt::format(R"({{"name":"part{}","type":{}}})", fields.size(), tree->json()));
  }
  for (const AvroType& type : schema->types_) {
    if (std::int64_t values_left = avro_fields_max; !has_an_end(type, 0, values_left)) {
      return fatal(fmt::format("the record {} holds itself, or more than {}", printable(type.name),
                               counted(avro_fields_max, "field")));
    }
  }
  const std::string whole = fmt::format(R"({{"type":"record","name":"pawl_parts","fields":[{}]}})", join(fields));
  avro_schema_t parsed = nullptr;
  if (avro_schema_from_json_length(whole.data(), whole.size(), &parsed) != 0) return fatal(printable(avro_strerror()));
  schema->schema_.reset(parsed);
  schema->class_ = avro_generic_class_from_schema(parsed);
  avro_value_t value{};
  if (schema->class_ == nullptr || avro_generic_value_new(schema->class_, &value) != 0)
    return fatal(printable(avro_strerror()));
  schema->whole_ = value;
  avro_value_get_by_index(&value, fields.size() - 1, &schema->value_, nullptr);
  return schema;
}

AvroSchema::~AvroSchema() {
  if (whole_.self != nullptr) avro_value_decref(&whole_);
  if (class_ != nullptr) avro_value_iface_decref(class_);
}

}  // namespace pawl::detail
