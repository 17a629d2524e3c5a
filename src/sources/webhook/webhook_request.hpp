#pragma once

// From a request to its records.

#include <expected>
#include <string>
#include <vector>

#include <pawl/pipeline.hpp>

#include "io/http_server.hpp"

namespace pawl::detail {

struct WebhookRules {
  WebhookSource source{};
  std::size_t body_max = 0;
  bool splits_lines = false;  // Whatever the content type says.
  bool splits_json = false;   // Several values, and an array, are several records.
  std::size_t queue_bytes = 0;
  bool gathers = false;  // The next batch waits for the commit of the last, so that it has more to share.

  [[nodiscard]] static WebhookRules of(const Pipeline& pipeline);
};

struct WebhookRecord {
  std::string value{};
  std::string headers{};  // As `pack_pairs` makes them, and without credentials.
};

// What can be told before the body has come.
[[nodiscard]] std::optional<HttpResponse> refuse_head(const HttpRequest& head, const WebhookRules& rules);
// It checks the signature first.
[[nodiscard]] std::expected<std::vector<WebhookRecord>, HttpResponse> records_of(HttpRequest request,
                                                                                 const WebhookRules& rules);

}  // namespace pawl::detail
