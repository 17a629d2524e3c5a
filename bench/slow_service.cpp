// An HTTP service on loopback that answers each request after a fixed time: `bench_slow_service MILLISECONDS` prints
// its port. It takes each body to be a JSON object with none nested, so a request ends with its first "}".

#include <arpa/inet.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <deque>
#include <iostream>
#include <string>
#include <string_view>

namespace {

using Stopwatch = std::chrono::steady_clock;

constexpr std::string_view answer = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";

int listen_on_loopback() {
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{.sin_family = AF_INET, .sin_port = 0, .sin_addr = {htonl(INADDR_LOOPBACK)}, .sin_zero = {}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener, generic, size) != 0 || listen(listener, 4096) != 0 || getsockname(listener, generic, &size) != 0)
    return -1;
  std::cout << ntohs(address.sin_port) << '\n' << std::flush;
  return listener;
}

}  // namespace

int main(int count, char** values) {
  const int listener = count == 2 ? listen_on_loopback() : -1;
  if (listener < 0) return 1;
  const std::chrono::milliseconds delay{std::stoi(values[1])};
  const int poller = epoll_create1(0);
  const auto watch = [poller](int socket) {
    epoll_event event{.events = EPOLLIN, .data = {.fd = socket}};
    epoll_ctl(poller, EPOLL_CTL_ADD, socket, &event);
  };
  watch(listener);

  std::deque<std::pair<Stopwatch::time_point, int>> owed;
  std::array<epoll_event, 32> events{};
  std::array<char, 4096> buffer{};
  while (true) {
    for (; !owed.empty() && owed.front().first <= Stopwatch::now(); owed.pop_front()) {
      send(owed.front().second, answer.data(), answer.size(), MSG_NOSIGNAL);
    }
    const std::int64_t wait =
        owed.empty() ? 1'000'000'000 : std::max<std::int64_t>(0, (owed.front().first - Stopwatch::now()).count());
    const timespec timeout{.tv_sec = wait / 1'000'000'000, .tv_nsec = wait % 1'000'000'000};
    const int ready = epoll_wait(poller, events.data(), events.size(), 0);
    // The timeout of epoll_wait is in whole milliseconds.
    if (pollfd all{.fd = poller, .events = POLLIN, .revents = 0}; ready == 0) ppoll(&all, 1, &timeout, nullptr);
    for (int i = 0; i < ready; ++i) {
      const int socket = events.at(i).data.fd;
      if (socket == listener) {
        watch(accept(listener, nullptr, nullptr));
      } else if (const ssize_t size = read(socket, buffer.data(), buffer.size()); size <= 0) {
        close(socket);
      } else if (std::string_view{buffer.data(), static_cast<std::size_t>(size)}.contains('}')) {
        owed.emplace_back(Stopwatch::now() + delay, socket);
      }
    }
  }
}
