#pragma once

// An HTTP server on one thread, whose requests are answered later and from any thread.

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <pawl/engine.hpp>
#include <pawl/result.hpp>

#include "core/world.hpp"

namespace pawl::detail {

// A part of a multipart form.
struct FormPart {
  std::string name{};
  std::optional<std::string> file{};
  std::string content{};
};

struct HttpRequest {
  std::string method{};
  std::string path{};  // Without its query.
  Headers query{};
  Headers headers{};
  std::string body{};
  std::optional<std::vector<FormPart>> form{};  // If the service takes one here, and the body is one.
  int socket = -1;

  // Until it has been answered: whether its sender has hung up.
  [[nodiscard]] bool is_abandoned() const;
};

struct HttpResponse {
  int status = 200;
  std::string body{};
  const char* type = "application/json";
  Headers headers{};

  // One of 503 says when to try again.
  [[nodiscard]] static HttpResponse error(int status, std::string_view message);
  // A 401 that asks for a bearer token.
  [[nodiscard]] static HttpResponse token_wanted(std::string_view message);
};

// Call it once, and before the server is destroyed.
using Respond = std::function<void(HttpResponse)>;

// The server's thread makes these calls.
class HttpService {
 public:
  virtual ~HttpService() = default;
  // Before the body is read: the most bytes that it may have, or else the answer.
  [[nodiscard]] virtual std::expected<std::size_t, HttpResponse> admit(const HttpRequest& head) = 0;
  [[nodiscard]] virtual bool takes_form(const HttpRequest& /*head*/) const { return false; }
  virtual void handle(HttpRequest request, Respond respond) = 0;
  // A few times a second. The port accepts connections once it has returned true.
  virtual bool tick() = 0;
};

struct HttpLimits {
  int connections = 4000;
  std::size_t bytes = std::size_t{256} << 20U;  // Of the bodies that are on their way in.
  Duration silence = std::chrono::seconds{10};  // Of a connection that we are waiting for.
  Duration request = std::chrono::seconds{30};  // To send a whole one.
};

class HttpServer {
 public:
  // `service` must outlive it. The paths in `listen.tls` start from `directory`.
  [[nodiscard]] static Result<std::unique_ptr<HttpServer>> open(const Listen& listen,
                                                                const std::filesystem::path& directory,
                                                                HttpService& service);
  // Sends the answers that have been given.
  virtual ~HttpServer() = default;
  // Why the port could not be opened after all. Any thread may ask.
  [[nodiscard]] virtual std::optional<Error> trouble() const = 0;
};

}  // namespace pawl::detail
