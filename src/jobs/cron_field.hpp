#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <pawl/result.hpp>

namespace pawl::detail {

// One column of a cron expression. All text is in lower case.
struct CronField {
  std::string_view name;
  int least;
  int most;
  int cycle;                                  // After how many values it begins again; 0 if it never does.
  std::span<const std::string_view> words{};  // The names of `least` and those after it.
  std::string_view more{};                    // What else it takes, for messages.

  // A number or a name.
  [[nodiscard]] std::optional<int> value(std::string_view text) const;
  // What one item of a list stands for: `*`, `5`, `5-9` or `22-2`, each perhaps with a `/step`.
  [[nodiscard]] Result<std::vector<int>> values(std::string_view item) const;
  [[nodiscard]] Failure wrong(std::string_view item) const;
};

// Digits alone, from `least` to `most`.
[[nodiscard]] std::optional<int> cron_number(std::string_view text, int least, int most);

}  // namespace pawl::detail
