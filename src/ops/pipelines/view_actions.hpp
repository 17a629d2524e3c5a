#pragma once

#include <string>

#include "ops/desk.hpp"
#include "views/comparison.hpp"

namespace pawl::detail {

// The view as the store has it, once that has caught up with the settings.
[[nodiscard]] Result<StoredView> open_view(Desk& desk, const std::string& name);

struct DiffChoice {
  std::string view{};
  std::string version{};  // By default the last one that does not serve.
  std::string against{};  // By default the serving one.
  std::int64_t samples = 0;
  Duration wait{};
};

struct ViewDiff {
  std::string old{};
  std::string next{};
  std::int64_t position = 0;  // The records that the new version had read.
  std::int64_t old_dead_letters = 0;
  std::int64_t new_dead_letters = 0;
  Comparison tables{};
};

// Compares two versions as they were at one position.
[[nodiscard]] Result<ViewDiff> diff_view(Desk& desk, const DiffChoice& choice);

struct SwitchChoice {
  std::string view{};
  std::string version{};
  bool force = false;
  bool change_columns = false;
  Duration wait{};
};

// It fails as `unavailable` if the version is not ready.
[[nodiscard]] Result<Deed> switch_view(Desk& desk, const SwitchChoice& choice);
// Drops the database view of one that has left the settings. Its versions go on as pipelines like any other.
[[nodiscard]] Result<Deed> drop_view(Desk& desk, const std::string& name);

}  // namespace pawl::detail
