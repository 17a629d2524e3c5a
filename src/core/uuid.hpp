#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace pawl::detail {

// Of 16 bytes.
[[nodiscard]] std::string uuid_text(std::string_view bytes);
// With or without its dashes.
[[nodiscard]] std::optional<std::string> uuid_bytes(std::string text);

}  // namespace pawl::detail
