#pragma once

#include <sys/socket.h>

#include <string>

#include <pawl/result.hpp>

namespace pawl::detail {

struct ListenAddress {
  sockaddr_storage storage{};
  socklen_t size = 0;
  bool loopback = false;

  // "HOST:PORT", where the host is localhost or an IP address. No name is looked up.
  [[nodiscard]] static Result<ListenAddress> parse(const std::string& text);
};

}  // namespace pawl::detail
