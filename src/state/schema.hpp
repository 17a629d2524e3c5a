#pragma once

#include <span>
#include <string_view>

namespace pawl::detail {

struct PerStore {
  std::string_view sqlite{};
  std::string_view postgres{};
};

struct Migration {
  std::string_view name{};
  PerStore before{};
  std::string_view sql{};  // With {id}, {own_ids}, {bytes} and {clustered} for what the stores spell differently.
  PerStore after{};
};

// Pawl's tables, as the steps that build them. The first makes version 1.
[[nodiscard]] std::span<const Migration> migrations();

}  // namespace pawl::detail
