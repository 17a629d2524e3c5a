#pragma once

#include <curl/curl.h>

#include <array>
#include <cstdint>
#include <string>

#include "core/check.hpp"
#include "handlers/handlers.hpp"
#include "handlers/http_headers.hpp"

namespace pawl::detail {

// One of libcurl's easy handles, which makes one request after another.
class Transfer {
 public:
  // Both must outlive this. The paths in `http.tls` are used as they are.
  Transfer(const Http& http, const HandlerOptions& options);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  [[nodiscard]] static Transfer& of(CURL* handle);
  [[nodiscard]] CURL* handle() const { return handle_.get(); }
  [[nodiscard]] Ticket ticket() const { return ticket_; }

  [[nodiscard]] Result<> prepare(Ticket ticket, Call call, std::uint64_t span);
  // The reply to a request that ended with `code`. It lets go of the payload and the body.
  [[nodiscard]] Reply conclude(CURLcode code);

 private:
  static std::size_t on_body(char* bytes, std::size_t size, std::size_t count, void* self);
  static int on_connected(void* self, char* remote_ip, char* local_ip, int remote_port, int local_port);

  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(handle(), option, value);
  }
  template <class Value>
  [[nodiscard]] Value get(CURLINFO info) const {
    Value value{};
    curl_easy_getinfo(handle(), info, &value);
    return value;
  }

  void set_tls();
  [[nodiscard]] Reply judge_response(std::string body) const;
  [[nodiscard]] Reply judge_breakdown(CURLcode code) const;

  const Http& http_;
  const HandlerOptions& options_;
  RequestHeaders headers_;
  Ticket ticket_ = 0;
  std::string payload_;
  std::string body_;
  bool wants_result_ = false;
  bool body_too_large_ = false;
  int sends_ = 0;
  std::array<char, CURL_ERROR_SIZE> explanation_{};
  Owned<CURL, curl_easy_cleanup> handle_{curl_easy_init()};
};

}  // namespace pawl::detail
