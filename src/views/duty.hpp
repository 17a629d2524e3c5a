#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "core/ports.hpp"
#include "core/world.hpp"
#include "views/catalog.hpp"

namespace pawl::detail {

struct DutyOptions {
  std::optional<StoredView> declared{};  // What the settings say, if they name it as a version.
  std::vector<std::string> versions{};   // All that they list.
  Rate rate{};                           // Of its records while it does not serve.
  Batching batch{};
  SourceTraits source{};
  std::filesystem::path directory{};
  // Fails if part of the log is gone.
  std::function<Result<>(Connection&)> require_whole_log{};
};

[[nodiscard]] std::unique_ptr<Duty> make_duty(DutyOptions options, const World& world);

}  // namespace pawl::detail
