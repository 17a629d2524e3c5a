#pragma once

#include <curl/curl.h>

#include <optional>
#include <string>
#include <string_view>

#include "handlers/handlers.hpp"

namespace pawl::detail {

struct Response {
  long status = 0;
  std::string_view retry_after{};
  std::string_view location{};
  std::string_view body{};
};

// A request that got no whole response.
struct Breakdown {
  CURLcode code = CURLE_OK;
  bool sent = false;  // Whether the service may have seen it.
  int system_error = 0;
  std::string_view explanation{};  // libcurl's. It may hold timings.
};

// These leave the ticket and the result to the caller.
[[nodiscard]] Reply judge(const Response& response, const Http& http);
[[nodiscard]] Reply judge(const Breakdown& breakdown, const Http& http, const HandlerOptions& options);

}  // namespace pawl::detail
