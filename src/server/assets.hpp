#pragma once

#include <string_view>

namespace pawl::detail {

// One of the files that cmake/console.cmake builds in, by its name. Empty if there is none.
[[nodiscard]] std::string_view embedded_file(std::string_view name);

}  // namespace pawl::detail
