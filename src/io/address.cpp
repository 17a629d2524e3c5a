#include "io/address.hpp"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>

#include <cstring>

#include <pawl/value.hpp>

#include "core/check.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

bool is_loopback(const addrinfo& address) {
  if (address.ai_family == AF_INET6)
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6*>(address.ai_addr)->sin6_addr) != 0;
  return ntohl(reinterpret_cast<const sockaddr_in*>(address.ai_addr)->sin_addr.s_addr) >> 24U == IN_LOOPBACKNET;
}

}  // namespace

Result<ListenAddress> ListenAddress::parse(const std::string& text) {
  const std::size_t colon = text.rfind(':');
  std::string host = text.substr(0, colon);
  const std::string port = text.substr(colon + 1);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host == "localhost") host = "127.0.0.1";
  const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                       .ai_family = AF_UNSPEC,
                       .ai_socktype = SOCK_STREAM,
                       .ai_protocol = 0,
                       .ai_addrlen = 0,
                       .ai_addr = nullptr,
                       .ai_canonname = nullptr,
                       .ai_next = nullptr};
  addrinfo* found = nullptr;
  const std::int64_t number = Value{port}.integer();
  if (colon == std::string::npos || number < 1 || number > UINT16_MAX ||
      getaddrinfo(host.c_str(), port.c_str(), &hints, &found) != 0) {
    return fatal(fmt::format("\"{}\" is not an IP address and a port, such as 127.0.0.1:7296, or 0.0.0.0:7296 for all",
                             printable(text, 100)));
  }
  const Owned<addrinfo, freeaddrinfo> owner{found};
  ListenAddress address{.size = found->ai_addrlen, .loopback = is_loopback(*found)};
  std::memcpy(&address.storage, found->ai_addr, address.size);
  return address;
}

}  // namespace pawl::detail
