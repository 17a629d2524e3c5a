#include "handlers/http_outcomes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <system_error>

#include "core/text.hpp"
#include "handlers/replies.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

Outcome usual_outcome(long status) {
  switch (status) {
    case 408:
    case 409: return Outcome::retry;
    case 401:
    case 403:
    case 429:
    case 502:
    case 503:
    case 504: return Outcome::unavailable;
    default: break;
  }
  switch (status / 100) {
    case 2: return Outcome::done;
    case 3: return Outcome::fatal;
    case 4: return Outcome::reject;
    default: return Outcome::retry;
  }
}

std::optional<Outcome> chosen_outcome(const Http& http, long status) {
  if (http.outcomes.empty()) return std::nullopt;
  auto found = http.outcomes.find(std::to_string(status));
  if (found == http.outcomes.end()) found = http.outcomes.find(std::to_string(status / 100) + "xx");
  return found != http.outcomes.end() ? std::optional{found->second} : std::nullopt;
}

std::optional<Duration> parse_retry_after(std::string_view text) {
  constexpr Duration shortest = 100ms;  // So that "0", or a date in the past, does not make a busy loop.
  constexpr std::chrono::seconds longest = 1h;
  if (text.empty()) return std::nullopt;
  std::int64_t seconds = longest.count();  // A number too large to read leaves this.
  if (std::ranges::all_of(text, is_digit)) {
    std::from_chars(text.data(), text.data() + text.size(), seconds);
    return std::max<Duration>(std::min(std::chrono::seconds{seconds}, longest), shortest);
  }
  seconds = curl_getdate(std::string{text}.c_str(), nullptr);
  if (seconds < 0) return std::nullopt;
  const Instant now = wall_clock().now();
  const std::chrono::sys_seconds date{std::chrono::seconds{seconds}};
  const std::chrono::sys_seconds latest = std::chrono::ceil<std::chrono::seconds>(now) + longest;
  return std::clamp<Duration>(std::min(date, latest) - now, shortest, longest);
}

// Under TLS 1.3 a server refuses a client's certificate only after the client has begun to send.
bool certificate_was_refused(const Breakdown& breakdown) {
  const std::string_view text = breakdown.explanation;
  return text.contains(" alert ") && (text.contains("certificate") || text.contains("unknown ca"));
}

std::string why_unreached(const Breakdown& breakdown) {
  switch (breakdown.code) {
    case CURLE_OPERATION_TIMEDOUT: return "connecting timed out";
    case CURLE_COULDNT_RESOLVE_HOST: return "the host's name was not found";
    case CURLE_SSL_CONNECT_ERROR: return "the TLS handshake failed";
    case CURLE_PEER_FAILED_VERIFICATION:
      return fmt::format("its certificate is not trusted; check the host's name and `tls.ca` ({})",
                         printable(breakdown.explanation));
    case CURLE_COULDNT_CONNECT:
      if (breakdown.system_error != 0) return std::generic_category().message(breakdown.system_error);
      break;
    default:
      if (certificate_was_refused(breakdown)) return "it wants another client certificate; check `tls.certificate`";
  }
  return curl_easy_strerror(breakdown.code);
}

}  // namespace

Reply judge(const Response& response, const Http& http) {
  const std::optional<Outcome> chosen = chosen_outcome(http, response.status);
  const Outcome outcome = chosen.value_or(usual_outcome(response.status));
  if (outcome == Outcome::done) return {};

  Error error{.outcome = outcome, .message = fmt::format("HTTP {}", response.status)};
  if (!chosen && outcome == Outcome::fatal) {
    error.message += ": redirects are not followed; set the URL to where it redirects";
    if (!response.location.empty()) error.detail = printable(masked_url(std::string{response.location}, true));
  } else {
    error.detail = printable(trim(response.body));
  }
  const bool waits = outcome == Outcome::retry || outcome == Outcome::unavailable || outcome == Outcome::snooze;
  if (waits) error.after = parse_retry_after(trim(response.retry_after));
  const bool stated = chosen || !waits || (outcome == Outcome::unavailable && error.after);
  return {.error = std::move(error), .evidence = stated ? Evidence::stated : Evidence::ambiguous};
}

Reply judge(const Breakdown& breakdown, const Http& http, const HandlerOptions& options) {
  const std::string explanation = printable(breakdown.explanation);
  if (breakdown.code == CURLE_SSL_CACERT_BADFILE || breakdown.code == CURLE_SSL_CERTPROBLEM) {
    return {.error = fatal("a file of `tls` cannot be used: " + explanation).error()};
  }
  if (!breakdown.sent || certificate_was_refused(breakdown)) {
    const std::string message = fmt::format("cannot reach {}: {}", masked_url(http.url), why_unreached(breakdown));
    return {.error = failure(Outcome::unavailable, message, message.contains(explanation) ? "" : explanation).error(),
            .evidence = Evidence::unreached};
  }
  if (breakdown.code != CURLE_OPERATION_TIMEDOUT) {
    const bool garbled = breakdown.code == CURLE_WEIRD_SERVER_REPLY || breakdown.code == CURLE_UNSUPPORTED_PROTOCOL;
    const char* message = garbled ? "the response is not HTTP" : "the connection was lost after sending";
    return {.error = failure(Outcome::retry, message, explanation).error(), .evidence = Evidence::ambiguous};
  }
  Reply reply{.error = timed_out(options), .evidence = Evidence::ambiguous};
  if (const auto chosen = http.outcomes.find("timeout"); chosen != http.outcomes.end()) {
    reply.error.outcome = chosen->second;
    reply.evidence = Evidence::stated;
  }
  return reply;
}

}  // namespace pawl::detail
