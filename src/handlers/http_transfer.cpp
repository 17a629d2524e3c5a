#include "handlers/http_transfer.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <pawl/report.hpp>

#include "core/units.hpp"
#include "handlers/http_outcomes.hpp"

namespace pawl::detail {
namespace {

constexpr long connect_timeout_ms = 10'000;
constexpr std::size_t excerpt_size = 2048;  // More than a detail shows, so that it can say that it was cut.

// When a kept connection dies before the first byte of the response, libcurl silently sends the request again, up to
// five times. Once is enough to hide the race with a server that closes idle connections; more would only feed a
// record that crashes the service to more of its workers.
constexpr int sends_max = 2;

}  // namespace

Transfer::Transfer(const Http& http, const HandlerOptions& options)
    : http_{http}, options_{options}, headers_{http.headers} {
  set(CURLOPT_PRIVATE, this);
  set(CURLOPT_URL, http.url.c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  // With a connection for each call, one that breaks or times out takes no other with it.
  set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
  set(CURLOPT_USERAGENT, fmt::format("pawl/{}", version()).c_str());
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_CONNECTTIMEOUT_MS, connect_timeout_ms);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
  set(CURLOPT_QUICK_EXIT, 1L);  // Otherwise ending a call waits for its name lookup.
#endif
  set(CURLOPT_ERRORBUFFER, explanation_.data());
  set(CURLOPT_WRITEFUNCTION, &on_body);
  set(CURLOPT_WRITEDATA, this);
  set(CURLOPT_PREREQFUNCTION, &on_connected);
  set(CURLOPT_PREREQDATA, this);
  set_tls();
}

Transfer& Transfer::of(CURL* handle) {
  void* self = nullptr;
  curl_easy_getinfo(handle, CURLINFO_PRIVATE, &self);
  return *static_cast<Transfer*>(self);
}

void Transfer::set_tls() {
  const Tls& tls = http_.tls;
  if (!tls.ca.empty()) set(CURLOPT_CAINFO, tls.ca.c_str());
  // While a folder of certificates is set as well, libcurl parses the whole bundle again for every connection.
  const char* bundle = get<char*>(CURLINFO_CAINFO);
  if (!tls.ca.empty() || (bundle != nullptr && access(bundle, R_OK) == 0)) set<const char*>(CURLOPT_CAPATH, nullptr);
  if (!tls.certificate.empty()) set(CURLOPT_SSLCERT, tls.certificate.c_str());
  if (!tls.key.empty()) set(CURLOPT_SSLKEY, tls.key.c_str());
  set(CURLOPT_KEYPASSWD, "");  // Otherwise an encrypted key prompts on the terminal.
}

Result<> Transfer::prepare(Ticket ticket, Call call, std::uint64_t span) {
  set(CURLOPT_HTTPHEADER, PAWL_TRY(headers_.write(call, span)));
  ticket_ = ticket;
  wants_result_ = options_.wants_results || call.of_process;
  payload_ = std::move(call.payload).value_or("");
  set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(payload_.size()));
  set(CURLOPT_POSTFIELDS, payload_.data());
  body_too_large_ = false;
  sends_ = 0;
  explanation_.front() = '\0';
  return {};
}

Reply Transfer::conclude(CURLcode code) {
  std::string{}.swap(payload_);
  std::string body = std::exchange(body_, {});
  Reply reply = code == CURLE_OK || body_too_large_ ? judge_response(std::move(body)) : judge_breakdown(code);
  reply.ticket = ticket_;
  return reply;
}

Reply Transfer::judge_breakdown(CURLcode code) const {
  const Breakdown breakdown{.code = code,
                            .sent = sends_ > 0,
                            .system_error = static_cast<int>(get<long>(CURLINFO_OS_ERRNO)),
                            .explanation = sends_ > sends_max ? "" : explanation_.data()};
  return judge(breakdown, http_, options_);
}

Reply Transfer::judge_response(std::string body) const {
  Response response{.status = get<long>(CURLINFO_RESPONSE_CODE), .body = body};
  if (curl_header* header = nullptr;
      curl_easy_header(handle(), "Retry-After", 0, CURLH_HEADER, -1, &header) == CURLHE_OK) {
    response.retry_after = header->value;
  }
  if (const char* location = get<char*>(CURLINFO_REDIRECT_URL); location != nullptr) response.location = location;

  Reply reply = judge(response, http_);
  if (reply.error.outcome != Outcome::done || !wants_result_) return reply;
  if (body_too_large_) {
    reply.error =
        reject(fmt::format("the response is larger than {}, the most for a result", size_text(answer_size_max)))
            .error();
  } else if (!body.empty()) {
    reply.result = std::move(body);
  }
  return reply;
}

std::size_t Transfer::on_body(char* bytes, std::size_t /*size*/, std::size_t count, void* self) {
  Transfer& transfer = *static_cast<Transfer*>(self);
  const bool whole = transfer.wants_result_;
  const std::size_t room = (whole ? answer_size_max : excerpt_size) - transfer.body_.size();
  transfer.body_.append(bytes, std::min(count, room));
  transfer.body_too_large_ = whole && count > room;
  return transfer.body_too_large_ ? 0 : count;
}

int Transfer::on_connected(void* self, char* /*remote_ip*/, char* /*local_ip*/, int /*remote_port*/,
                           int /*local_port*/) {
  return ++static_cast<Transfer*>(self)->sends_ > sends_max ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

}  // namespace pawl::detail
