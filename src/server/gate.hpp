#pragma once

#include <cstdint>
#include <expected>
#include <string>

#include <pawl/engine.hpp>

#include "io/http_server.hpp"

namespace pawl::detail {

enum class Clearance : std::uint8_t { reader, admin };

// Who may ask what.
class Gate {
 public:
  // `settings` must outlive it.
  explicit Gate(const Settings& settings);

  // For what needs no token: a page whose name was made to resolve to this machine gets nothing.
  [[nodiscard]] std::optional<HttpResponse> refuse_host(const HttpRequest& head) const;
  [[nodiscard]] std::expected<Clearance, HttpResponse> admit_to_api(const HttpRequest& head) const;

 private:
  [[nodiscard]] std::optional<Clearance> role_by_token(const HttpRequest& head) const;

  const Settings& settings_;
  bool loopback_;
};

}  // namespace pawl::detail
