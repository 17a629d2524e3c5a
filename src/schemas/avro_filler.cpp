#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "codec/numbers.hpp"
#include "core/number_text.hpp"
#include "core/text.hpp"
#include "schemas/avro_guard.hpp"
#include "schemas/avro_json.hpp"
#include "schemas/avro_scalars.hpp"

namespace pawl::detail {
namespace {

using JsonKind = JsonTree::Kind;

// What a value of the type is printed as.
JsonKind usual_kind(const AvroType& type) {
  if (type.logical != Logical::none) return type.logical == Logical::decimal ? JsonKind::number : JsonKind::string;
  switch (type.kind) {
    case AVRO_NULL: return JsonKind::null;
    case AVRO_BOOLEAN: return JsonKind::boolean;
    case AVRO_INT32:
    case AVRO_INT64:
    case AVRO_FLOAT:
    case AVRO_DOUBLE: return JsonKind::number;
    case AVRO_ARRAY: return JsonKind::array;
    case AVRO_RECORD:
    case AVRO_MAP: return JsonKind::object;
    default: return JsonKind::string;
  }
}

// A CSV row has only text, so text may spell a number or a boolean too.
bool may_spell(const JsonTree& json, const AvroType& type) {
  const JsonKind usual = usual_kind(type);
  return json.kind == usual ||
         (json.kind == JsonKind::string && (usual == JsonKind::number || usual == JsonKind::boolean)) ||
         (json.kind == JsonKind::number && (type.kind == AVRO_INT32 || type.kind == AVRO_INT64));
}

Result<double> real_from(const std::string& text, bool single) {
  if (text == "NaN") return std::nan("");
  if (text == "Infinity" || text == "-Infinity") return text[0] == '-' ? -HUGE_VAL : HUGE_VAL;
  const Result<double> real = is_json_number(text) ? to_real(text) : reject("");
  if (!real || (single && std::isinf(static_cast<float>(*real)))) return misfit_here("it is not a number in range");
  // Rounding twice may miss the nearest float.
  return single ? spelled_number<float>(text).value_or(static_cast<float>(*real)) : *real;
}

class AvroFiller {
 public:
  Result<> fill(avro_value_t& value, const AvroType& type, const JsonTree& json) {
    if (--steps_left_ < 0) return misfit_here("the record has too many values");
    if (type.kind == AVRO_UNION) return fill_union(value, type, json);
    if (!may_spell(json, type))
      return misfit_here(json.kind == JsonKind::null ? "it cannot be null" : "it is no " + type.name);
    if (type.kind == AVRO_RECORD) return fill_record(value, type, json);
    if (type.kind == AVRO_ARRAY || type.kind == AVRO_MAP) return fill_items(value, type, json);
    return PAWL_TRY(set_scalar(value, type, json)) == 0 ? Result<>{} : misfit_here(avro_strerror());
  }

 private:
  // Returns avro-c's code.
  static Result<int> set_scalar(avro_value_t& value, const AvroType& type, const JsonTree& json) {
    const std::string& text = json.text;
    switch (type.kind) {
      case AVRO_NULL: return avro_value_set_null(&value);
      case AVRO_BOOLEAN:
        if (text != "true" && text != "false") return misfit_here("it is not true or false");
        return avro_value_set_boolean(&value, text == "true" ? 1 : 0);
      case AVRO_STRING: return avro_value_set_string_len(&value, text.c_str(), text.size() + 1);
      case AVRO_ENUM: {
        const auto symbol = std::ranges::find(type.symbols, text);
        if (symbol == type.symbols.end())
          return misfit_here("it is none of " + printable(join(type.symbols), 200), printable(text, 80));
        return avro_value_set_enum(&value, static_cast<int>(symbol - type.symbols.begin()));
      }
      case AVRO_INT32:
      case AVRO_INT64: {
        const std::int64_t whole = PAWL_TRY(whole_from(json, type));
        return type.kind == AVRO_INT64 ? avro_value_set_long(&value, whole)
                                       : avro_value_set_int(&value, static_cast<std::int32_t>(whole));
      }
      case AVRO_FLOAT:
      case AVRO_DOUBLE: {
        const double real = PAWL_TRY(real_from(text, type.kind == AVRO_FLOAT));
        return type.kind == AVRO_DOUBLE ? avro_value_set_double(&value, real)
                                        : avro_value_set_float(&value, static_cast<float>(real));
      }
      default: {
        std::string bytes = PAWL_TRY(bytes_from(json, type));
        return type.kind == AVRO_BYTES ? avro_value_set_bytes(&value, bytes.data(), bytes.size())
                                       : avro_value_set_fixed(&value, bytes.data(), bytes.size());
      }
    }
  }

  // The first branch that takes it, with those that are spelled as it is going first.
  Result<> fill_union(avro_value_t& value, const AvroType& type, const JsonTree& json) {
    std::optional<Error> first;
    for (const bool usual : {true, false}) {
      for (std::size_t i = 0; i < type.parts.size(); ++i) {
        if (!may_spell(json, *type.parts[i]) || (usual_kind(*type.parts[i]) == json.kind) != usual) continue;
        avro_value_t branch{};
        if (avro_value_set_branch(&value, static_cast<int>(i), &branch) != 0) return misfit_here(avro_strerror());
        Result<> filled = fill(branch, *type.parts[i], json);
        if (filled) return {};
        if (!first) first = std::move(filled).error();
      }
    }
    return first ? Failure{*first} : misfit_here("it fits no branch of the union");
  }

  Result<> fill_record(avro_value_t& value, const AvroType& type, const JsonTree& json) {
    for (const JsonTree& member : json.children) {
      if (std::ranges::count(type.fields, member.name, &AvroField::name) == 0)
        return inside(member.name, misfit_here("the schema has no such field; leave it out with `transform`").error());
    }
    for (std::size_t i = 0; i < type.fields.size(); ++i) {
      const AvroField& field = type.fields[i];
      const JsonTree* given = json.find(field.name);
      const JsonTree fallback =
          given != nullptr ? JsonTree{} : PAWL_TRY(JsonTree::parse(PAWL_TRY(default_json(field))));
      avro_value_t child{};
      avro_value_get_by_index(&value, i, &child, nullptr);
      if (Result<> filled = fill(child, *field.type, given != nullptr ? *given : fallback); !filled)
        return inside(field.name, std::move(filled).error());
    }
    return {};
  }

  Result<> fill_items(avro_value_t& value, const AvroType& type, const JsonTree& json) {
    avro_value_reset(&value);
    for (std::size_t i = 0; i < json.children.size(); ++i) {
      const JsonTree& item = json.children[i];
      if (item.name.contains('\0')) return misfit_here("a key holds a NUL");
      avro_value_t child{};
      const int code = type.kind == AVRO_MAP ? avro_value_add(&value, item.name.c_str(), &child, nullptr, nullptr)
                                             : avro_value_append(&value, &child, nullptr);
      if (code != 0) return misfit_here(avro_strerror());
      if (Result<> filled = fill(child, *type.parts[0], item); !filled)
        return inside(type.kind == AVRO_MAP ? item.name : std::to_string(i), std::move(filled).error());
    }
    return {};
  }

  std::int64_t steps_left_ = avro_values_max;
};

}  // namespace

Result<> fill_avro(avro_value_t& value, const AvroType& type, const JsonTree& json) {
  return AvroFiller{}.fill(value, type, json);
}

}  // namespace pawl::detail
