#pragma once

// How Avro's single values are spelled in JSON: a decimal as a number with all its digits, times and dates as ISO-8601
// text, a UUID with its dashes, and other bytes in base64.

#include <cstdint>
#include <string>
#include <string_view>

#include "schemas/avro_schema.hpp"

namespace pawl::detail {

// Whether the bytes are UTF-8 is left to whoever reads the JSON.
void append_quoted(std::string& out, std::string_view text);
void append_real(std::string& out, double value, bool single);
[[nodiscard]] Result<> append_whole(std::string& out, std::int64_t value, const AvroType& type);
[[nodiscard]] Result<> append_bytes(std::string& out, std::string_view bytes, const AvroType& type);

// These take what those give. A time may also be its plain number.
[[nodiscard]] Result<std::int64_t> whole_from(const JsonTree& json, const AvroType& type);
[[nodiscard]] Result<std::string> bytes_from(const JsonTree& json, const AvroType& type);

}  // namespace pawl::detail
