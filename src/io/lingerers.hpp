#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <vector>

#include <pawl/clock.hpp>

#include "io/descriptor.hpp"

namespace pawl::detail {

// Sockets whose request was refused before its body was read. Closing one while the client is still sending would reset
// the connection and take the answer with it, so what comes is read and dropped for a while.
class Lingerers {
 public:
  [[nodiscard]] static Descriptor hold(int socket) { return Descriptor{fcntl(socket, F_DUPFD_CLOEXEC, 0)}; }

  void add(Descriptor socket, Instant now) {
    if (socket.is_open() && sockets_.size() < most)
      sockets_.push_back({.socket = std::move(socket), .until = now + patience});
  }
  void watch(std::vector<pollfd>& events) const {
    for (const Lingerer& one : sockets_) events.push_back({.fd = one.socket.get(), .events = POLLIN, .revents = 0});
  }
  void drain(Instant now) {
    std::erase_if(sockets_, [&](const Lingerer& one) {
      const ssize_t count = recv(one.socket.get(), sink_.data(), sink_.size(), MSG_DONTWAIT);
      return now >= one.until || count == 0 || (count < 0 && errno != EAGAIN);
    });
  }

 private:
  struct Lingerer {
    Descriptor socket;
    Instant until;
  };
  static constexpr std::size_t most = 256;
  static constexpr Duration patience = std::chrono::seconds{5};

  std::vector<Lingerer> sockets_;
  std::array<char, 65'536> sink_{};
};

}  // namespace pawl::detail
