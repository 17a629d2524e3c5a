#include "server/gate.hpp"

#include "core/text.hpp"
#include "io/address.hpp"
#include "io/crypto.hpp"
#include "log/headers.hpp"

namespace pawl::detail {
namespace {

bool is_loopback(const std::string& address) {
  return ListenAddress::parse(address).value_or(ListenAddress{}).loopback;
}

// A browser that tells how the sites are related is believed, since a proxy may have changed the host.
bool is_from_another_site(const Headers& headers) {
  const std::optional<std::string> site = find_header(headers, "Sec-Fetch-Site");
  if (site && site != "none") return site != "same-origin";
  const std::optional<std::string> origin = find_header(headers, "Origin");
  const std::string host = find_header(headers, "Host").value_or("");
  return origin && !same_letters(*origin, "http://" + host) && !same_letters(*origin, "https://" + host);
}

// Camunda's clients know only basic authentication, where it is the password.
std::string token_in(const Headers& headers) {
  const std::string given = find_header(headers, "Authorization").value_or("");
  const std::string scheme = lower(given.substr(0, given.find(' ')));
  const std::string value{trim(std::string_view{given}.substr(scheme.size()))};
  if (scheme != "basic") return scheme == "bearer" ? value : "";
  const std::string pair = from_base64(value).value_or("");
  return pair.contains(':') ? pair.substr(pair.find(':') + 1) : "";
}

}  // namespace

Gate::Gate(const Settings& settings) : settings_{settings}, loopback_{is_loopback(settings.listen.address)} {}

std::optional<Clearance> Gate::role_by_token(const HttpRequest& head) const {
  const auto is = [token = token_in(head.headers)](const std::string& secret) {
    return !secret.empty() && is_same_secret(token, secret);
  };
  if (is(settings_.admin_token)) return Clearance::admin;
  return is(settings_.read_token) ? std::optional{Clearance::reader} : std::nullopt;
}

std::optional<HttpResponse> Gate::refuse_host(const HttpRequest& head) const {
  const std::string host = lower(find_header(head.headers, "Host").value_or("localhost"));
  if (!loopback_ || is_loopback(host) || is_loopback(host + ":80") || role_by_token(head)) return std::nullopt;
  return HttpResponse::error(403, "on loopback, the Host must be localhost or a loopback address");
}

std::expected<Clearance, HttpResponse> Gate::admit_to_api(const HttpRequest& head) const {
  if (std::optional<HttpResponse> refusal = refuse_host(head)) return std::unexpected{*std::move(refusal)};
  if (is_from_another_site(head.headers))
    return std::unexpected{HttpResponse::error(403, "pages of another origin may not use the API")};
  const std::optional<Clearance> role = settings_.admin_token.empty() ? Clearance::admin : role_by_token(head);
  if (!role) return std::unexpected{HttpResponse::token_wanted("send a valid token as `Authorization: Bearer TOKEN`")};
  if (role == Clearance::reader && head.method == "POST")
    return std::unexpected{HttpResponse::error(403, "that takes the `admin_token`; this token can only read")};
  return *role;
}

}  // namespace pawl::detail
