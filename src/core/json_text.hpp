#pragma once

// Small JSON texts, off the hot path. Bytes that are not UTF-8 become U+FFFD.

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <pawl/source.hpp>
#include <pawl/value.hpp>

namespace pawl::detail {

[[nodiscard]] std::string replace_invalid_utf8(std::string_view bytes);
[[nodiscard]] std::string json_string(std::string_view text);
// A decimal keeps every digit; bytes are hexadecimal text.
[[nodiscard]] std::string json_value(const Value& value);
[[nodiscard]] std::string json_strings(const std::vector<std::string>& texts);
// Of items that are JSON already.
[[nodiscard]] std::string json_array(const std::vector<std::string>& items);
[[nodiscard]] std::string headers_to_json(const Headers& headers);
// The members of an object, in order. A value that is not a string is given as JSON.
[[nodiscard]] Headers headers_from_json(std::string_view json);

// Builds an object, with its members in the order given.
class JsonObject {
 public:
  JsonObject& add(std::string_view name, const Value& value) { return add_json(name, json_value(value)); }
  JsonObject& add_json(std::string_view name, std::string_view json);
  [[nodiscard]] std::string text() const { return "{" + members_ + "}"; }

 private:
  std::string members_;
};

// Names and values that may be any bytes, packed without loss as netstrings ("2:id,1:7,").
[[nodiscard]] std::string pack_pairs(const Headers& pairs);
void pack_pair(std::string& packed, std::string_view name, std::string_view value);
// Takes the first pair off `packed`, which is not empty.
[[nodiscard]] std::pair<std::string_view, std::string_view> take_pair(std::string_view& packed);
[[nodiscard]] Headers unpack_pairs(std::string_view packed);

}  // namespace pawl::detail
