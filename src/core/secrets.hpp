#pragma once

// The texts that this process must not repeat. They are the process's, since a message does not know whose settings it
// came from.

#include <string>
#include <string_view>

namespace pawl::detail {

// One of under 4 bytes is passed over: it would turn up by chance, and the gaps would give it away.
void keep_secret(std::string_view text);
// With *** for each. Call it before cutting a text short.
[[nodiscard]] std::string without_secrets(std::string text);

}  // namespace pawl::detail
