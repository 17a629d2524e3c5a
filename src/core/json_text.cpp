#include "core/json_text.hpp"

#include <nlohmann/json.hpp>

#include <charconv>
#include <cmath>

#include "core/json_tree.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

std::string_view take_netstring(std::string_view& packed) {
  std::size_t size = 0;
  const auto digits = std::from_chars(packed.data(), packed.data() + packed.size(), size).ptr - packed.data();
  packed.remove_prefix(std::min<std::size_t>(packed.size(), digits + 1));
  const std::string_view text = packed.substr(0, size);
  packed.remove_prefix(std::min(packed.size(), text.size() + 1));
  return text;
}

}  // namespace

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string replace_invalid_utf8(std::string_view bytes) {
  return nlohmann::json::parse(json_string(bytes)).get<std::string>();
}

std::string json_value(const Value& value) {
  const Value::Variant& variant = value.variant();
  if (value.is_null()) return "null";
  if (const auto* bytes = std::get_if<Bytes>(&variant)) return json_string(hex(bytes->data));
  if (const auto* real = std::get_if<double>(&variant); real != nullptr && std::isfinite(*real)) {
    return nlohmann::json(*real).dump();
  }
  const std::string text = value.text();
  const bool bare = std::holds_alternative<bool>(variant) ||
                    (!std::holds_alternative<std::string>(variant) && !text.empty() && is_digit(text.back()));
  return bare ? text : json_string(text);
}

std::string json_strings(const std::vector<std::string>& texts) {
  return nlohmann::json(texts).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string json_array(const std::vector<std::string>& items) { return "[" + join(items, ",") + "]"; }

std::string headers_to_json(const Headers& headers) {
  JsonObject object;
  for (const auto& [name, value] : headers) object.add(name, value);
  return object.text();
}

Headers headers_from_json(std::string_view json) {
  constexpr int nesting_max = 1000;
  const Result<JsonTree> object = JsonTree::parse(replace_invalid_utf8(json), nesting_max);
  Headers headers;
  if (!object || object->kind != JsonTree::Kind::object) return headers;
  for (const JsonTree& member : object->children) {
    if (member.kind == JsonTree::Kind::null) continue;
    headers.emplace_back(member.name, member.kind == JsonTree::Kind::string ? member.text : member.json());
  }
  return headers;
}

JsonObject& JsonObject::add_json(std::string_view name, std::string_view json) {
  if (!members_.empty()) members_ += ',';
  members_.append(json_string(name)).append(":").append(json);
  return *this;
}

void pack_pair(std::string& packed, std::string_view name, std::string_view value) {
  constexpr std::size_t digits_max = 20;
  const std::size_t before = packed.size();
  const auto write = [&](char* begin, std::size_t /*room*/) {
    char* out = begin + before;
    for (const std::string_view text : {name, value}) {
      out = std::to_chars(out, out + digits_max, text.size()).ptr;
      *out++ = ':';
      out += text.copy(out, text.size());
      *out++ = ',';
    }
    return out - begin;
  };
  packed.resize_and_overwrite(before + name.size() + value.size() + (2 * (digits_max + 2)), write);
}

std::pair<std::string_view, std::string_view> take_pair(std::string_view& packed) {
  const std::string_view name = take_netstring(packed);
  return {name, take_netstring(packed)};
}

std::string pack_pairs(const Headers& pairs) {
  std::string packed;
  for (const auto& [name, value] : pairs) pack_pair(packed, name, value);
  return packed;
}

Headers unpack_pairs(std::string_view packed) {
  Headers pairs;
  while (!packed.empty()) pairs.emplace_back(take_pair(packed));
  return pairs;
}

}  // namespace pawl::detail
