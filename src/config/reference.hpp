#pragma once

#include <string>

namespace pawl::detail {

// docs/settings.md.
[[nodiscard]] std::string settings_page();
// The JSON Schema of pawl.yaml, for editors.
[[nodiscard]] std::string settings_schema();

}  // namespace pawl::detail
