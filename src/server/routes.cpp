#include "server/routes.hpp"

#include <fmt/core.h>

#include "config/scalar.hpp"
#include "core/json_text.hpp"
#include "core/secrets.hpp"
#include "core/text.hpp"
#include "server/paths.hpp"

namespace pawl::detail {

Result<std::int64_t> ApiCall::id() const {
  if (const std::optional<std::int64_t> number = parse_number<std::int64_t>(name)) return *number;
  return missing(fmt::format("\"{}\" here; an id is a whole number", printable(name, 100)));
}

std::expected<RouteMatch, HttpResponse> find_route(const HttpRequest& head) {
  RouteMatch found;
  for (const std::span<const Route> routes : {overview_routes(), work_routes(), log_routes(), process_routes()}) {
    for (const Route& route : routes) {
      const auto names = match_path(route.path, head.path);
      if (names && (found.route == nullptr || names->empty())) found = {&route, join(*names)};
    }
  }
  if (found.route == nullptr)
    return std::unexpected{HttpResponse::error(404, "there is no such route; see /api/openapi.json")};
  if (found.route->method == head.method) return found;
  HttpResponse refusal = HttpResponse::error(405, fmt::format("this route takes {}", found.route->method));
  refusal.headers.emplace_back("Allow", found.route->method);
  return std::unexpected{std::move(refusal)};
}

HttpResponse answer_call(const HttpRequest& request, const RouteMatch& match, Clearance role, Desk& desk,
                         CensusTaker& census) {
  const Route& route = *match.route;
  Answer answer = [&]() -> Answer {
    const ApiCall call{desk, census, role, match.name, PAWL_TRY(Arguments::of(request, route.arguments))};
    desk.act_as({.name = desk.settings().admin_token.empty() ? "api" : "api (admin_token)",
                 .note = call.arguments.text("note")});
    return route.answer(call);
  }();
  if (answer && route.method == "POST" && !route.path.ends_with("/payload")) census.outdate();
  if (answer) return {.body = *std::move(answer)};
  const Error& error = answer.error();
  const bool refused = route.may_be_refused && error.kind != Error::Kind::store_down;
  const int status = error.outcome == Outcome::unavailable ? (refused ? 409 : 503) : is_missing(error) ? 404 : 400;
  return HttpResponse::error(status, without_secrets(error.message));
}

std::string list_json(const std::vector<std::string>& items, std::optional<std::int64_t> next) {
  return JsonObject{}.add_json("items", json_array(items)).add("next", next).text();
}

Answer deed_json(const Result<Deed>& deed) {
  if (!deed) return Failure{deed.error()};
  return JsonObject{}.add("action", deed->action).add("target", deed->target).add("detail", deed->detail).text();
}

}  // namespace pawl::detail
