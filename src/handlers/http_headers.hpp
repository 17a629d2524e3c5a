#pragma once

#include <curl/curl.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <pawl/handler.hpp>

namespace pawl::detail {

// The headers of one request after another, in buffers that are reused.
class RequestHeaders {
 public:
  // `configured` must outlive this.
  explicit RequestHeaders(const Headers& configured) : configured_{configured} {}

  // The list is valid until the next call. `span` tells this request from the others of its trace.
  [[nodiscard]] Result<curl_slist*> write(const Call& call, std::uint64_t span);

 private:
  void add_line(std::string_view name, std::string_view value);
  void add_unless_configured(std::string_view name, std::string_view value);
  void add_identity(std::string_view name, std::string_view text, std::size_t size_max);
  [[nodiscard]] curl_slist* link_lines();

  const Headers& configured_;
  std::string lines_;  // Each ends in a NUL.
  std::string scratch_;
  std::vector<curl_slist> nodes_;
};

}  // namespace pawl::detail
