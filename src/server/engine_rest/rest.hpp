#pragma once

// Camunda 7's REST API. An error's outcome gives its status: `fatal` is a wrong request or a thing that is missing,
// `reject` a refusal, and `retry` a failure of the model's.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bpmn/variables.hpp"
#include "io/http_server.hpp"
#include "ops/desk.hpp"

namespace pawl::detail {

inline constexpr std::string_view rest_root = "/engine-rest";

// The members of a body. Those that are null count as missing, and unknown ones are ignored, as clients expect.
class RestBody {
 public:
  explicit RestBody(const JsonTree& tree) : tree_{tree} {}

  [[nodiscard]] bool has(std::string_view name) const { return tree_[name].kind != JsonTree::Kind::null; }
  [[nodiscard]] const std::string& text(std::string_view name) const { return tree_[name].text; }
  [[nodiscard]] bool flag(std::string_view name) const { return text(name) == "true"; }
  [[nodiscard]] std::vector<std::string> texts(std::string_view name) const;
  [[nodiscard]] Result<std::string> required(std::string_view name) const;
  [[nodiscard]] Result<std::int64_t> number(std::string_view name, std::int64_t min,
                                            std::optional<std::int64_t> fallback = {}) const;
  [[nodiscard]] Result<Duration> milliseconds(std::string_view name, std::int64_t min,
                                              std::optional<std::int64_t> fallback = {}) const;
  [[nodiscard]] Result<Variables> variables(std::string_view name) const;
  // For those that would change what a call does, and that Pawl lacks.
  [[nodiscard]] Result<> refuse(std::initializer_list<std::string_view> names) const;

 private:
  const JsonTree& tree_;
};

struct RestCall {
  Desk& desk;
  const HttpRequest& request;
  std::vector<std::string> names;  // What stood for each {} of the path.
  const JsonTree& tree;
  RestBody body{tree};

  [[nodiscard]] std::optional<std::string> query(std::string_view name) const;
};

using RestAnswer = Result<HttpResponse>;

struct RestRoute {
  std::string_view method;
  std::string_view path;
  RestAnswer (*answer)(const RestCall&);
  std::string_view query{};  // The names that it takes, with spaces around each; * if it checks them itself.
};

[[nodiscard]] std::span<const RestRoute> worker_routes();
[[nodiscard]] std::span<const RestRoute> definition_routes();
[[nodiscard]] std::span<const RestRoute> instance_routes();
[[nodiscard]] std::span<const RestRoute> operator_routes();

// Without the root, and without the engine's name.
[[nodiscard]] std::string_view rest_path(const HttpRequest& head);
[[nodiscard]] Result<JsonTree> rest_body(const HttpRequest& request);
[[nodiscard]] HttpResponse answer_rest(const HttpRequest& request, Desk& desk);
[[nodiscard]] HttpResponse rest_error(int status, std::string_view type, const std::string& message);
[[nodiscard]] HttpResponse rest_error(const HttpRequest& request, const Error& error);

[[nodiscard]] inline HttpResponse no_content() { return {.status = 204}; }
template <class T>
[[nodiscard]] RestAnswer no_content_after(const Result<T>& result) {
  return result ? RestAnswer{no_content()} : Failure{result.error()};
}
[[nodiscard]] inline HttpResponse json_reply(std::string json) { return {.body = std::move(json)}; }
[[nodiscard]] inline HttpResponse text_reply(std::string text) {
  return {.body = std::move(text), .type = "text/plain; charset=utf-8"};
}
// With the Objects that hold JSON as that JSON.
[[nodiscard]] Variables deserialised(Variables variables);

}  // namespace pawl::detail
