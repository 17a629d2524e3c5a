// libmicrohttpd runs in a loop of ours, so that it is only ever used by one thread, and so that many answers cost one
// wake-up.

#include "io/http_server.hpp"

#include <fmt/core.h>
#include <microhttpd.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include <atomic>
#include <csignal>
#include <mutex>
#include <system_error>
#include <thread>
#include <unordered_map>

#include "core/check.hpp"
#include "core/json_text.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "io/address.hpp"
#include "io/file.hpp"
#include "io/lingerers.hpp"
#include "io/system.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr HttpLimits http_limits;
constexpr Duration tick_interval = 100ms;
constexpr std::size_t pem_bytes_max = std::size_t{1} << 20U;

// A connection, and the request that it is at.
struct Visitor {
  int socket = -1;
  Instant deadline{};  // `never` while it waits for us.
  HttpRequest request{};
  std::size_t body_max = 0;
  std::size_t charge = 0;
  std::optional<HttpResponse> response{};
  Descriptor lingering{};
};

HttpResponse body_too_large(std::size_t most) {
  return HttpResponse::error(413, "the body is over the limit of " + size_text(most));
}

std::optional<std::vector<FormPart>> form_in(MHD_Connection* connection, std::string_view body) {
  const auto add = [](void* all, MHD_ValueKind /*kind*/, const char* name, const char* file, const char* /*type*/,
                      const char* /*encoding*/, const char* bytes, std::uint64_t offset, std::size_t size) {
    auto& parts = *static_cast<std::vector<FormPart>*>(all);
    if (offset == 0 || parts.empty())
      parts.push_back({name != nullptr ? name : "", file != nullptr ? std::optional<std::string>{file} : std::nullopt});
    parts.back().content.append(bytes, size);
    return MHD_YES;
  };
  std::vector<FormPart> parts;
  MHD_PostProcessor* reader = MHD_create_post_processor(connection, 65'536, add, &parts);
  if (reader == nullptr) return std::nullopt;
  const bool read = MHD_post_process(reader, body.data(), body.size()) == MHD_YES;
  return MHD_destroy_post_processor(reader) == MHD_YES && read ? std::optional{std::move(parts)} : std::nullopt;
}

class MicroServer final : public HttpServer {
 public:
  MicroServer(std::string address, HttpService& service) : address_{std::move(address)}, service_{service} {}
  MicroServer(const MicroServer&) = delete;
  MicroServer& operator=(const MicroServer&) = delete;
  ~MicroServer() override {
    stopping_ = true;
    eventfd_write(wake_.get(), 1);
    if (thread_.joinable()) thread_.join();
    daemon_.reset();
  }

  Result<> start(const Tls& tls, const std::filesystem::path& directory) {
    const ListenAddress address = PAWL_TRY(ListenAddress::parse(address_));
    socket_ = Descriptor{socket(address.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
    if (!share_port(1) || bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address.storage), address.size) != 0 ||
        !share_port(0)) {
      return cannot_listen();
    }
    std::vector<MHD_OptionItem> options{
        {MHD_OPTION_LISTEN_SOCKET, Lingerers::hold(socket_.get()).release(), nullptr},
        {MHD_OPTION_CONNECTION_LIMIT, http_limits.connections, nullptr},
        {MHD_OPTION_CONNECTION_TIMEOUT, http_limits.silence / 1s, nullptr},
        {MHD_OPTION_NOTIFY_CONNECTION, reinterpret_cast<std::intptr_t>(&on_connection), this},
        {MHD_OPTION_NOTIFY_COMPLETED, reinterpret_cast<std::intptr_t>(&on_completed), this}};
    const bool secure = !tls.certificate.empty();
    if (secure) {
      certificate_ = PAWL_TRY(read_named_file(directory / tls.certificate, pem_bytes_max));
      key_ = PAWL_TRY(read_named_file(directory / tls.key, pem_bytes_max));
      options.push_back({MHD_OPTION_HTTPS_MEM_CERT, 0, certificate_.data()});
      options.push_back({MHD_OPTION_HTTPS_MEM_KEY, 0, key_.data()});
      options.push_back({MHD_OPTION_HTTPS_PRIORITIES, 0, versions_.data()});
    }
    options.push_back({MHD_OPTION_END, 0, nullptr});
    daemon_.reset(MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (secure ? MHD_USE_TLS : 0), 0, nullptr,
                                   nullptr, &on_request, this, MHD_OPTION_ARRAY, options.data(), MHD_OPTION_END));
    if (!daemon_) {
      return fatal(fmt::format("cannot serve {}{}", address_,
                               secure ? "; `tls` needs a PEM certificate and its key, unencrypted" : ""));
    }
    thread_ = std::thread{[this] { run(); }};
    return {};
  }

  [[nodiscard]] std::optional<Error> trouble() const override {
    const std::scoped_lock lock{mutex_};
    return trouble_;
  }

 private:
  [[nodiscard]] Failure cannot_listen() const {
    return fatal(fmt::format("cannot listen on {}: {}", address_, std::generic_category().message(errno)));
  }

  // It must be on to get past a predecessor's closing connections, but would let a rival bind until we listen.
  [[nodiscard]] bool share_port(int on) const {
    return setsockopt(socket_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0;
  }

  void run() {
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);
    while (!stopping_ && !service_.tick()) std::this_thread::sleep_for(2ms);
    if (stopping_) return;
    if (!share_port(1) || listen(socket_.get(), SOMAXCONN) != 0) {
      const Failure failed = cannot_listen();
      const std::scoped_lock lock{mutex_};
      trouble_ = failed.error();
      return;
    }
    while (!stopping_) turn(tick_interval);
    for (const Instant end = steady_clock().now() + 1s; unanswered_ > 0 && steady_clock().now() < end;) turn(10ms);
    // The library aborts if it is stopped with a connection suspended.
    for (const auto& [connection, response] : take_answers()) MHD_resume_connection(connection);
  }

  void turn(Duration longest) {
    MHD_UNSIGNED_LONG_LONG wait_ms = INT32_MAX;
    MHD_get_timeout(daemon_.get(), &wait_ms);
    const int epoll = MHD_get_daemon_info(daemon_.get(), MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    events_ = {{.fd = epoll, .events = POLLIN, .revents = 0}, {.fd = wake_.get(), .events = POLLIN, .revents = 0}};
    lingerers_.watch(events_);
    poll(events_.data(), events_.size(), static_cast<int>(std::min<std::uint64_t>(wait_ms, longest / 1ms)));
    now_ = steady_clock().now();
    if (eventfd_t count = 0; events_[1].revents != 0) eventfd_read(wake_.get(), &count);
    for (auto& [connection, response] : take_answers()) {
      visitors_.at(connection).response = std::move(response);
      MHD_resume_connection(connection);
    }
    MHD_run(daemon_.get());
    lingerers_.drain(now_);
    if (now_ < next_tick_) return;
    next_tick_ = now_ + tick_interval;
    service_.tick();
    for (const auto& [connection, visitor] : visitors_) {
      if (visitor.deadline < now_) shutdown(visitor.socket, SHUT_RDWR);
    }
  }

  std::vector<std::pair<MHD_Connection*, HttpResponse>> take_answers() {
    const std::scoped_lock lock{mutex_};
    return std::exchange(answers_, {});
  }

  void post(MHD_Connection* connection, HttpResponse response) {
    const std::scoped_lock lock{mutex_};
    answers_.emplace_back(connection, std::move(response));
    if (answers_.size() == 1) eventfd_write(wake_.get(), 1);
  }

  MHD_Result send(MHD_Connection* connection, Visitor& visitor, HttpResponse response) const {
    visitor.deadline = now_ + http_limits.request;
    const Owned<MHD_Response, MHD_destroy_response> made{
        MHD_create_response_from_buffer(response.body.size(), response.body.data(), MHD_RESPMEM_MUST_COPY)};
    if (response.status != MHD_HTTP_NO_CONTENT) MHD_add_response_header(made.get(), "Content-Type", response.type);
    for (const auto& [name, value] : response.headers) MHD_add_response_header(made.get(), name.c_str(), value.c_str());
    return MHD_queue_response(connection, response.status, made.get());
  }

  MHD_Result begin(MHD_Connection* connection, Visitor& visitor) {
    const auto add = [](void* headers, MHD_ValueKind /*kind*/, const char* name, const char* value) {
      static_cast<Headers*>(headers)->emplace_back(name, value != nullptr ? value : "");
      return MHD_YES;
    };
    ++unanswered_;
    MHD_get_connection_values(connection, MHD_HEADER_KIND, add, &visitor.request.headers);
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add, &visitor.request.query);
    const char* length = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Content-Length");
    const std::size_t size = length != nullptr ? std::strtoull(length, nullptr, 10) : 0;
    std::expected<std::size_t, HttpResponse> admitted = service_.admit(visitor.request);
    if (admitted && size > *admitted) admitted = std::unexpected{body_too_large(*admitted)};
    visitor.body_max = admitted.value_or(0);
    if (admitted) return MHD_YES;
    visitor.lingering = Lingerers::hold(visitor.socket);
    return send(connection, visitor, std::move(admitted).error());
  }

  // No answer can be sent in the middle of a body, so the rest of one that is refused is dropped first.
  void receive(Visitor& visitor, std::string_view bytes) {
    if (visitor.response) return;
    visitor.request.body += bytes;
    visitor.charge += bytes.size();
    buffered_ += bytes.size();
    if (visitor.charge > visitor.body_max) visitor.response = body_too_large(visitor.body_max);
    if (buffered_ > http_limits.bytes + visitor.body_max)
      visitor.response = HttpResponse::error(503, "too much is on its way in");
    if (visitor.response) release(visitor);
  }

  HttpRequest release(Visitor& visitor) {
    buffered_ -= std::exchange(visitor.charge, 0);
    return std::exchange(visitor.request, {});
  }

  static MHD_Result on_request(void* self, MHD_Connection* connection, const char* path, const char* method,
                               const char* /*version*/, const char* bytes, std::size_t* size, void** begun) {
    MicroServer& server = *static_cast<MicroServer*>(self);
    Visitor& visitor = server.visitors_.at(connection);
    if (std::exchange(*begun, &visitor) == nullptr) {
      visitor.request = {.method = method, .path = path, .socket = visitor.socket};
      return server.begin(connection, visitor);
    }
    if (*size > 0) {
      server.receive(visitor, {bytes, std::exchange(*size, 0)});
      return MHD_YES;
    }
    if (visitor.response) return server.send(connection, visitor, *std::move(visitor.response));
    if (server.service_.takes_form(visitor.request)) visitor.request.form = form_in(connection, visitor.request.body);
    visitor.deadline = never;
    MHD_suspend_connection(connection);
    server.service_.handle(server.release(visitor), [&server, connection](HttpResponse response) {
      server.post(connection, std::move(response));
    });
    return MHD_YES;
  }

  static void on_completed(void* self, MHD_Connection* connection, void** begun, MHD_RequestTerminationCode /*why*/) {
    if (*begun == nullptr) return;
    MicroServer& server = *static_cast<MicroServer*>(self);
    Visitor& visitor = server.visitors_.at(connection);
    --server.unanswered_;
    server.release(visitor);
    visitor.response.reset();
    visitor.deadline = server.now_ + http_limits.silence + http_limits.request;
  }

  static void on_connection(void* self, MHD_Connection* connection, void** /*context*/,
                            MHD_ConnectionNotificationCode code) {
    MicroServer& server = *static_cast<MicroServer*>(self);
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
      server.visitors_[connection] = {
          .socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
          .deadline = server.now_ + http_limits.request};
    } else if (auto gone = server.visitors_.extract(connection)) {
      server.lingerers_.add(std::move(gone.mapped().lingering), server.now_);
    }
  }

  const std::string address_;
  HttpService& service_;
  std::string certificate_;
  std::string key_;
  std::string versions_ = "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1";
  Descriptor socket_;
  Descriptor wake_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::atomic<bool> stopping_ = false;

  mutable std::mutex mutex_;
  std::vector<std::pair<MHD_Connection*, HttpResponse>> answers_;
  std::optional<Error> trouble_;

  // These belong to the loop.
  std::unordered_map<MHD_Connection*, Visitor> visitors_;
  Lingerers lingerers_;
  std::vector<pollfd> events_;
  std::size_t buffered_ = 0;
  int unanswered_ = 0;
  Instant now_{};
  Instant next_tick_{};
  Owned<MHD_Daemon, MHD_stop_daemon> daemon_;
  std::thread thread_;
};

}  // namespace

bool HttpRequest::is_abandoned() const {
  pollfd watched{.fd = socket, .events = POLLRDHUP, .revents = 0};
  return poll(&watched, 1, 0) > 0;
}

HttpResponse HttpResponse::token_wanted(std::string_view message) {
  HttpResponse response = error(401, message);
  response.headers.emplace_back("WWW-Authenticate", "Bearer");
  return response;
}

HttpResponse HttpResponse::error(int status, std::string_view message) {
  HttpResponse response{.status = status, .body = JsonObject{}.add("error", message).text()};
  if (status == 503) response.headers.emplace_back("Retry-After", "2");
  return response;
}

Result<std::unique_ptr<HttpServer>> HttpServer::open(const Listen& listen, const std::filesystem::path& directory,
                                                     HttpService& service) {
  auto server = std::make_unique<MicroServer>(listen.address, service);
  PAWL_TRY(server->start(listen.tls, directory));
  return server;
}

}  // namespace pawl::detail
