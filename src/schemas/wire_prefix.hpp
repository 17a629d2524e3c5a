#pragma once

// With a registry, a value begins with a tag: a zero, and its schema's id in four bytes. Or the tag is in the header
// `__value_schema_id`, where it may also be a one and a GUID. Protobuf's message indexes follow it.

#include <cstdint>
#include <string>
#include <string_view>

#include "schemas/translator.hpp"

namespace pawl::detail {

// Empty if `bytes` begin with none.
[[nodiscard]] std::string_view take_schema_tag(std::string_view& bytes, bool in_header);
// As `Registry::find` takes it.
[[nodiscard]] std::string registry_id(std::string_view tag);
[[nodiscard]] Result<MessageIndexes> take_message_indexes(std::string_view& bytes);

[[nodiscard]] std::string wire_prefix(std::int64_t id, const MessageIndexes& indexes);

}  // namespace pawl::detail
