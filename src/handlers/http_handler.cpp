// libcurl's socket interface over epoll, so that the cost of a call does not grow with the number that are open.

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <random>
#include <system_error>

#include "core/text.hpp"
#include "handlers/http_transfer.hpp"
#include "handlers/poller.hpp"
#include "handlers/replies.hpp"

namespace pawl::detail {
namespace {

class HttpHandler final : public Handler {
 public:
  HttpHandler(Http http, HandlerOptions options) : http_{std::move(http)}, options_{std::move(options)} {
    for (std::string* path : tls_paths()) {
      if (!path->empty()) *path = (options_.directory / *path).string();
    }
  }

  ~HttpHandler() override {
    for (const auto& [ticket, request] : open_) curl_multi_remove_handle(multi_.get(), request.transfer->handle());
  }

  void submit(Ticket ticket, Call call) override {
    if (Result<> started = start(ticket, std::move(call)); !started) {
      const bool unreached = started.error().outcome == Outcome::unavailable;
      ready_.push_back({.ticket = ticket,
                        .error = std::move(started).error(),
                        .evidence = unreached ? Evidence::unreached : Evidence::stated});
    }
  }

  void reap(std::vector<Reply>& replies, Duration wait) override {
    if (!open_.empty()) wait = std::min({wait, until_timer(), open_.begin()->second.deadline - steady_now()});
    for (const epoll_event& event : poller_.wait(ready_.empty() ? wait : Duration{})) {
      const auto flag = [&](std::uint32_t events, int action) { return (event.events & events) != 0 ? action : 0; };
      // A read tells more about an error than the event does, and finds a response that came before it.
      drive(static_cast<curl_socket_t>(event.data.u64),
            flag(EPOLLIN | EPOLLHUP | EPOLLERR, CURL_CSELECT_IN) | flag(EPOLLOUT, CURL_CSELECT_OUT));
    }
    if (!open_.empty() && until_timer() == Duration{}) drive(CURL_SOCKET_TIMEOUT, 0);

    // Deadlines are not left to libcurl, which would time out a response that only waited to be reaped.
    const Instant now = steady_now();
    while (!open_.empty() && open_.begin()->second.deadline <= now) finish(open_.begin(), CURLE_OPERATION_TIMEDOUT);
    hand_over(ready_, replies);
  }

  void cancel(Ticket ticket) override {
    const auto request = open_.find(ticket);
    if (request == open_.end()) return;
    finish(request, CURLE_ABORTED_BY_CALLBACK);
    ready_.back() = {.ticket = ticket, .error = cancelled()};
  }

  void wake() override { poller_.wake(); }

 private:
  struct Request {
    std::unique_ptr<Transfer> transfer;
    Instant deadline;
  };
  using Requests = std::map<Ticket, Request>;  // In the order of their deadlines too.

  std::array<std::string*, 3> tls_paths() { return {&http_.tls.ca, &http_.tls.certificate, &http_.tls.key}; }

  Result<> open() {
    if (multi_) return {};
    PAWL_TRY(check_http(http_));
    for (const std::string* path : tls_paths()) {
      if (path->empty() || access(path->c_str(), R_OK) == 0) continue;
      const std::string why = std::generic_category().message(errno);
      return fatal(fmt::format("`tls`: cannot read {}: {}", printable(*path), why));
    }
    // While it connects, a call may try two addresses at once.
    PAWL_TRY(poller_.open(std::size_t{2} * options_.concurrency));
    static const CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
    if (initialised == CURLE_OK) multi_.reset(curl_multi_init());
    if (!multi_) return unavailable("cannot start libcurl");
    curl_multi_setopt(multi_.get(), CURLMOPT_MAXCONNECTS, long{options_.concurrency});
    curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETFUNCTION, &on_socket);
    curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETDATA, &poller_);
    spans_.seed(random_seed());
    return {};
  }

  Result<> start(Ticket ticket, Call call) {
    PAWL_TRY(open());
    if (idle_.empty()) idle_.push_back(std::make_unique<Transfer>(http_, options_));
    PAWL_TRY(idle_.back()->prepare(ticket, std::move(call), spans_()));
    if (const CURLMcode code = curl_multi_add_handle(multi_.get(), idle_.back()->handle()); code != CURLM_OK) {
      idle_.pop_back();
      return unavailable(fmt::format("cannot make a request: {}", curl_multi_strerror(code)));
    }
    open_.emplace_hint(open_.end(), ticket, Request{std::move(idle_.back()), deadline_of(options_)});
    idle_.pop_back();
    drive(CURL_SOCKET_TIMEOUT, 0);  // On a kept connection, this sends it.
    return {};
  }

  void drive(curl_socket_t socket, int actions) {
    int count = 0;
    curl_multi_socket_action(multi_.get(), socket, actions, &count);
    while (const CURLMsg* message = curl_multi_info_read(multi_.get(), &count)) {
      finish(open_.find(Transfer::of(message->easy_handle).ticket()), message->data.result);
    }
  }

  void finish(Requests::iterator request, CURLcode code) {
    std::unique_ptr<Transfer> transfer = std::move(open_.extract(request).mapped().transfer);
    curl_multi_remove_handle(multi_.get(), transfer->handle());
    ready_.push_back(transfer->conclude(code));
    idle_.push_back(std::move(transfer));
  }

  [[nodiscard]] Duration until_timer() const {
    long milliseconds = -1;
    curl_multi_timeout(multi_.get(), &milliseconds);
    return milliseconds < 0 ? Duration::max() : std::chrono::milliseconds{milliseconds};
  }

  // A socket that cannot be watched leaves its call to time out: failing here would end all the others too.
  static int on_socket(CURL* /*easy*/, curl_socket_t socket, int wanted, void* poller, void* /*socket_data*/) {
    if (wanted == CURL_POLL_REMOVE) {
      static_cast<Poller*>(poller)->forget(socket);
    } else {
      const auto flag = [&](int poll, std::uint32_t event) { return (wanted & poll) != 0 ? event : 0; };
      const std::uint32_t events = flag(CURL_POLL_IN, EPOLLIN) | flag(CURL_POLL_OUT, EPOLLOUT);
      static_cast<void>(static_cast<Poller*>(poller)->watch(socket, events, socket));
    }
    return 0;
  }

  Http http_;
  HandlerOptions options_;
  Poller poller_;
  Owned<CURLM, curl_multi_cleanup> multi_;
  std::vector<std::unique_ptr<Transfer>> idle_;
  Requests open_;
  std::vector<Reply> ready_;
  std::mt19937_64 spans_;
};

}  // namespace

std::unique_ptr<Handler> make_http_handler(Http http, const HandlerOptions& options) {
  return std::make_unique<HttpHandler>(std::move(http), options);
}

}  // namespace pawl::detail
