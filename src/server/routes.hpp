#pragma once

// The API. Each route takes its arguments, calls ops, and gives JSON. openapi.json describes them.

#include <span>
#include <string>
#include <string_view>

#include "ops/monitoring/census.hpp"
#include "server/arguments.hpp"
#include "server/gate.hpp"
#include "state/dead_letters.hpp"

namespace pawl::detail {

struct ApiCall {
  Desk& desk;
  CensusTaker& census;
  Clearance role;
  std::string name;  // What stood for the {} of the path.
  Arguments arguments;

  [[nodiscard]] Result<std::int64_t> id() const;
  [[nodiscard]] std::int64_t limit() const { return arguments.number("limit").value_or(50); }
  // It has one item more than was asked for, which tells whether there is a next.
  [[nodiscard]] Page page() const {
    return {.after_id = arguments.number("after").value_or(0), .size = limit() + 1, .payloads = false};
  }
};

using Answer = Result<std::string>;

struct Route {
  std::string_view method;
  std::string_view path;
  std::string_view arguments;
  Answer (*answer)(const ApiCall&);
  bool may_be_refused = false;  // For now, although nothing is down.
};

[[nodiscard]] std::span<const Route> overview_routes();
[[nodiscard]] std::span<const Route> work_routes();
[[nodiscard]] std::span<const Route> log_routes();
[[nodiscard]] std::span<const Route> process_routes();

struct RouteMatch {
  const Route* route = nullptr;
  std::string name{};
};
// Or else the 404 or the 405.
[[nodiscard]] std::expected<RouteMatch, HttpResponse> find_route(const HttpRequest& head);
[[nodiscard]] HttpResponse answer_call(const HttpRequest& request, const RouteMatch& match, Clearance role, Desk& desk,
                                       CensusTaker& census);

// `next` is the cursor of the next page.
[[nodiscard]] std::string list_json(const std::vector<std::string>& items, std::optional<std::int64_t> next = {});
[[nodiscard]] Answer deed_json(const Result<Deed>& deed);

}  // namespace pawl::detail
