#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace pawl::detail {

[[nodiscard]] std::string hmac_sha256(std::string_view secret, std::string_view bytes);
// Its time tells nothing of where they differ, nor of the secret's length.
[[nodiscard]] bool is_same_secret(std::string_view given, std::string_view secret);

[[nodiscard]] std::string base64(std::string_view bytes);
[[nodiscard]] std::optional<std::string> from_base64(std::string_view text);

}  // namespace pawl::detail
