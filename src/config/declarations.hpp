#pragma once

#include <pawl/engine.hpp>

#include "config/setting.hpp"

namespace pawl::detail {

// Every key of pawl.yaml, bound to `settings`.
[[nodiscard]] Group declare_settings(Settings& settings);

}  // namespace pawl::detail
