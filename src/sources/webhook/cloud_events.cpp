#include "sources/webhook/cloud_events.hpp"

#include <fmt/core.h>

#include "codec/json.hpp"
#include "core/check.hpp"
#include "core/text.hpp"
#include "handlers/header_text.hpp"
#include "io/crypto.hpp"
#include "log/headers.hpp"

namespace pawl::detail {
namespace {

constexpr int event_nesting_max = 1000;

Result<> add_identity(Headers& headers) {
  const auto attribute = [&headers](const char* name) {
    return find_header(headers, fmt::format("ce_{}", name)).value_or("");
  };
  for (const char* name : {"id", "source", "type"}) {
    if (attribute(name).empty()) return reject(fmt::format("the CloudEvent has no {}", name));
  }
  set_header(headers, "event_id",
             attribute("source") + " " + attribute("id"));  // A source is a URI, and so has no space.
  set_header(headers, "event_type", attribute("type"));
  return {};
}

}  // namespace

Result<bool> adopt_cloud_headers(Headers& headers) {
  bool found = false;
  for (auto& [name, value] : headers) {
    if (!same_letters(std::string_view{name}.substr(0, 3), "ce-")) continue;
    name = "ce_" + lower(name.substr(3));
    value = percent_decoded(value);
    found = true;
  }
  if (found) PAWL_TRY(add_identity(headers));
  return found;
}

Result<std::string> unwrap_cloud_event(std::string_view json, Headers& headers) {
  Arena arena;
  std::optional<std::string> data = "";
  std::string type = "application/json";
  std::optional<std::string> text;
  PAWL_TRY(JsonReader({}, event_nesting_max, false)
               .members(arena.copy(json), arena, [&](std::string_view name, const Token& token) {
                 if (name == "data") {
                   data = token.json;
                   if (token.kind == Token::Kind::string) text = token.text;
                 } else if (name == "data_base64") {
                   data = from_base64(token.text);
                 } else if (name == "datacontenttype") {
                   type = token.text;
                 } else if (token.kind != Token::Kind::null) {
                   headers.emplace_back(fmt::format("ce_{}", name), token.text);
                 }
               }));
  if (!data) return reject("the CloudEvent's data_base64 is not base64");
  set_header(headers, "Content-Type", type);
  PAWL_TRY(add_identity(headers));
  return text && !type.contains("json") ? *text : *data;
}

}  // namespace pawl::detail
