#include "server/engine_rest/rest.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/scalar.hpp"
#include "core/json_text.hpp"
#include "core/secrets.hpp"
#include "core/text.hpp"
#include "server/paths.hpp"

namespace pawl::detail {
namespace {

constexpr std::int64_t milliseconds_max = std::int64_t{100} * 365 * 86'400'000;

RestAnswer call_route(const RestRoute& route, std::vector<std::string> names, const HttpRequest& request, Desk& desk) {
  for (const auto& [name, value] : request.query) {
    if (route.query != "*" && !route.query.contains(" " + name + " "))
      return fatal(fmt::format("Pawl does not support the parameter \"{}\" on this route", printable(name, 100)));
  }
  const JsonTree tree = request.form ? JsonTree{} : PAWL_TRY(rest_body(request));
  desk.act_as({.name = "engine-rest"});
  return route.answer({.desk = desk, .request = request, .names = std::move(names), .tree = tree});
}

}  // namespace

std::vector<std::string> RestBody::texts(std::string_view name) const {
  std::vector<std::string> all;
  if (!text(name).empty()) all.push_back(text(name));
  for (const JsonTree& item : tree_[name].children) all.push_back(item.text);
  return all;
}

Result<std::string> RestBody::required(std::string_view name) const {
  if (text(name).empty()) return fatal(fmt::format("\"{}\" is required", name));
  return text(name);
}

Result<std::int64_t> RestBody::number(std::string_view name, std::int64_t min,
                                      std::optional<std::int64_t> fallback) const {
  // Some clients compute them as floats.
  const std::string& given = text(name);
  const std::optional<std::int64_t> number =
      has(name) ? parse_number<std::int64_t>(given.ends_with(".0") ? given.substr(0, given.size() - 2) : given)
                : fallback;
  if (number && *number >= min) return *number;
  return fatal(fmt::format("\"{}\" must be a whole number{}", name,
                           min == INT64_MIN ? "" : fmt::format(", and at least {}", min)));
}

Result<Duration> RestBody::milliseconds(std::string_view name, std::int64_t min,
                                        std::optional<std::int64_t> fallback) const {
  return std::chrono::milliseconds{std::min(PAWL_TRY(number(name, min, fallback)), milliseconds_max)};
}

Result<Variables> RestBody::variables(std::string_view name) const {
  Result<Variables> read = variables_from_rest(tree_[name]);
  return read ? std::move(read) : fatal(read.error().text());
}

Result<> RestBody::refuse(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    if (!texts(name).empty() && text(name) != "false") return fatal(fmt::format("Pawl does not support \"{}\"", name));
  }
  return {};
}

std::optional<std::string> RestCall::query(std::string_view name) const {
  const auto found = std::ranges::find(request.query, name, &Headers::value_type::first);
  return found == request.query.end() ? std::nullopt : std::optional{found->second};
}

std::string_view rest_path(const HttpRequest& head) {
  constexpr std::string_view engine = "/engine/default";
  std::string_view path = std::string_view{head.path}.substr(rest_root.size());
  if (path.starts_with(engine)) path.remove_prefix(engine.size());
  return path.ends_with('/') ? path.substr(0, path.size() - 1) : path;
}

Result<JsonTree> rest_body(const HttpRequest& request) {
  if (trim(request.body).empty()) return JsonTree{};
  Result<JsonTree> tree = JsonTree::parse(request.body);
  if (tree && (tree->kind == JsonTree::Kind::object || tree->kind == JsonTree::Kind::null)) return tree;
  return fatal("the body must be a JSON object" + (tree ? "" : ": " + tree.error().message));
}

HttpResponse answer_rest(const HttpRequest& request, Desk& desk) {
  for (const std::span<const RestRoute> routes :
       {worker_routes(), definition_routes(), instance_routes(), operator_routes()}) {
    for (const RestRoute& route : routes) {
      std::optional<std::vector<std::string>> names = match_path(route.path, rest_path(request));
      if (!names || route.method != request.method) continue;
      RestAnswer answer = call_route(route, *std::move(names), request, desk);
      return answer ? *std::move(answer) : rest_error(request, answer.error());
    }
  }
  return rest_error(404, "NotFoundException",
                    printable(fmt::format("Pawl does not support {} {}", request.method, request.path), 300));
}

HttpResponse rest_error(int status, std::string_view type, const std::string& message) {
  HttpResponse response = HttpResponse::error(status, "");
  response.body = JsonObject{}.add("type", type).add("message", without_secrets(message)).add("code", 0).text();
  return response;
}

HttpResponse rest_error(const HttpRequest& request, const Error& error) {
  const std::string_view path = rest_path(request);
  const bool of_worker = path.starts_with("/external-task");
  if (error.outcome == Outcome::unavailable) return rest_error(503, "ProcessEnginePersistenceException", error.message);
  if (error.outcome == Outcome::retry)
    return rest_error(500, of_worker ? "ProcessEngineException" : "RestException", error.text());
  if (error.outcome != Outcome::fatal) return rest_error(400, "RestException", error.text());
  if (!is_missing(error)) return rest_error(400, "InvalidRequestException", error.text());
  return rest_error(
      404, of_worker || path.starts_with("/process-definition/key") ? "RestException" : "InvalidRequestException",
      error.text());
}

Variables deserialised(Variables variables) {
  for (auto& [name, variable] : variables) {
    if (variable.type == "Object" && holds_json(variable))
      variable.value = JsonTree::parse(variable.value.text).value_or(variable.value);
  }
  return variables;
}

}  // namespace pawl::detail
