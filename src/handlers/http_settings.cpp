#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>

#include "core/check.hpp"
#include "core/text.hpp"
#include "handlers/handlers.hpp"
#include "handlers/header_text.hpp"

namespace pawl::detail {
namespace {

using Url = Owned<CURLU, curl_url_cleanup>;

Result<Url> parse_url(const std::string& text) {
  const std::string start = lower(text.substr(0, 9));
  if (!start.starts_with("http://") && !start.starts_with("https://")) {
    return fatal("the URL must begin with http:// or https://");
  }
  // libcurl would take the first part of the path for the host.
  if (start.contains(":///")) return fatal("the URL has no host");
  Url url{curl_url()};
  const CURLUcode code =
      text.contains('\0') ? CURLUE_MALFORMED_INPUT : curl_url_set(url.get(), CURLUPART_URL, text.c_str(), 0);
  if (code == CURLUE_NO_HOST) return fatal("the URL has no host");
  if (code != CURLUE_OK) return fatal(fmt::format("the URL is not valid: {}", curl_url_strerror(code)));
  return url;
}

Result<> check_header(const std::string& name, std::string_view value) {
  // A wrong name may be a whole header with its secret, so it is not quoted.
  if (!is_header_name(name)) return fatal("a header's name may hold only letters, digits and !#$%&'*+-.^_`|~");
  if (same_letters(name, "content-length") || same_letters(name, "transfer-encoding")) {
    return fatal(fmt::format("the header \"{}\" follows from the payload; remove it", name));
  }
  if (!std::ranges::all_of(trim(value), [](char c) { return c >= ' ' && c <= '~'; })) {
    return fatal(fmt::format("the value of the header \"{}\" must be one line of printable ASCII", name));
  }
  return {};
}

Result<> check_outcome(std::string_view key, Outcome outcome) {
  const bool status =
      key.size() == 3 && key[0] >= '2' && key[0] <= '5' && (key.ends_with("xx") || std::ranges::all_of(key, is_digit));
  if (!status && key != "timeout") {
    return fatal(fmt::format(R"(`outcomes`: "{}" is not a status from 200 to 599, a class such as "5xx", or "timeout")",
                             printable(key, 40)));
  }
  if (outcome == Outcome::duplicate || outcome == Outcome::conflict) {
    return fatal(fmt::format(
        R"(`outcomes`: "{}" cannot be `{}`; use done, ignored, retry, reject, unavailable, snooze or fatal)", key,
        to_string(outcome)));
  }
  return {};
}

}  // namespace

Result<> check_http(const Http& http) {
  PAWL_TRY(parse_url(http.url));
  for (const auto& [name, value] : http.headers) PAWL_TRY(check_header(name, value));
  for (const auto& [key, outcome] : http.outcomes) PAWL_TRY(check_outcome(key, outcome));
  if (!http.tls.key.empty() && http.tls.certificate.empty()) return fatal("`tls` has a `key` but no `certificate`");
  return {};
}

std::string masked_url(const std::string& url, bool with_path) {
  // In text that cannot be parsed, any part may be the secret.
  constexpr const char* unreadable = "(an invalid URL)";
  const Result<Url> parsed = parse_url(url);
  if (!parsed) return unreadable;
  // The user's name goes too, since some services take a token there.
  for (const CURLUPart part : {CURLUPART_USER, CURLUPART_PASSWORD, CURLUPART_QUERY, CURLUPART_FRAGMENT}) {
    curl_url_set(parsed->get(), part, nullptr, 0);
  }
  if (!with_path) curl_url_set(parsed->get(), CURLUPART_PATH, nullptr, 0);  // Many webhooks have their secret there.
  char* text = nullptr;
  curl_url_get(parsed->get(), CURLUPART_URL, &text, 0);
  const Owned<char, curl_free> owner{text};
  return text != nullptr ? text : unreadable;
}

}  // namespace pawl::detail
