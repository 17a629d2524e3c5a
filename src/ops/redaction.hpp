#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/json_tree.hpp"

namespace pawl::detail {

// Applies `redact` to the parts of one record. It remembers what it has hidden, since a reason may quote that.
class Redaction {
 public:
  static constexpr std::string_view mask = "***";

  // `rules` must outlive it.
  explicit Redaction(std::span<const std::string> rules) : rules_{rules} {}

  // Whether a header or a column of this name is hidden.
  [[nodiscard]] bool hides(std::string_view name) const;
  // The same bytes if nothing has to be hidden. None if there are rules and it is not JSON: then all of it is.
  [[nodiscard]] std::optional<std::string> payload(const std::string& bytes);
  [[nodiscard]] Headers headers(Headers all);
  // Without the words of what was hidden so far.
  [[nodiscard]] std::string text(std::string_view words) const;

 private:
  void hide_in(JsonTree& tree, const std::string& pointer);
  void remember(const JsonTree& tree);

  std::span<const std::string> rules_;
  std::string hidden_;
};

}  // namespace pawl::detail
