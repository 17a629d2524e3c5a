#pragma once

#include "core/world.hpp"

namespace pawl::test {

class QuietLog final : public detail::Log {
 public:
  void write(LogLevel /*level*/, std::string_view /*pipeline*/, const detail::Event& /*event*/) override {}
};

}  // namespace pawl::test
