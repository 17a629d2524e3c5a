#pragma once

#include <pawl/engine.hpp>

#include "core/json_text.hpp"

namespace pawl::detail {

// What feeds what, as `nodes` and `edges`. What SQL feeds is judged by the names that it mentions.
[[nodiscard]] JsonObject topology_of(const Settings& settings);

}  // namespace pawl::detail
