#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/json_tree.hpp"
#include "io/http_server.hpp"
#include "jobs/staged_retry.hpp"

namespace pawl::detail {

// The query of a GET or the body of a POST. A name has the same type on every route, so they are checked all at once.
class Arguments {
 public:
  // `allowed` are names, with a space between them.
  [[nodiscard]] static Result<Arguments> of(const HttpRequest& request, std::string_view allowed);

  [[nodiscard]] const std::string& text(std::string_view name) const { return given_[name].text; }
  [[nodiscard]] const JsonTree& tree(std::string_view name) const { return given_[name]; }
  [[nodiscard]] bool flag(std::string_view name) const { return text(name) == "true"; }
  [[nodiscard]] std::optional<std::int64_t> number(std::string_view name) const;
  [[nodiscard]] std::optional<Duration> duration(std::string_view name) const;
  [[nodiscard]] std::vector<std::int64_t> ids() const;
  // None unless it is to be staged.
  [[nodiscard]] std::optional<Staging> staging() const;

 private:
  explicit Arguments(JsonTree given) : given_{std::move(given)} {}

  JsonTree given_;
};

}  // namespace pawl::detail
