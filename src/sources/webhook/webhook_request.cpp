#include "sources/webhook/webhook_request.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "codec/json.hpp"
#include "codec/layout.hpp"
#include "core/check.hpp"
#include "core/json_text.hpp"
#include "core/text.hpp"
#include "handlers/header_text.hpp"
#include "io/crypto.hpp"
#include "log/headers.hpp"
#include "sources/webhook/cloud_events.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t records_per_request = 100'000;
constexpr std::size_t header_copies_max = std::size_t{64} << 20U;

template <class T>
using Answered = std::expected<T, HttpResponse>;

std::unexpected<HttpResponse> turned_down(int status, std::string_view why) {
  return std::unexpected{HttpResponse::error(status, why)};
}

// Senders have many names for what they prove themselves with. The others are about the connection.
bool is_kept(const std::string& name, const WebhookVerification& verify) {
  constexpr std::array secrets{"signature", "secret", "token",   "hmac", "password",
                               "api-key",   "apikey", "api_key", "auth"};
  constexpr std::array transport{"host",  "connection", "keep-alive", "content-length", "transfer-encoding",
                                 "te",    "trailer",    "upgrade",    "expect",         "accept-encoding",
                                 "accept"};
  const std::string plain = lower(name);
  return !is_credential(name) && !same_letters(name, verify.header) && std::ranges::count(transport, plain) == 0 &&
         (plain.starts_with("ce-") ||
          std::ranges::none_of(secrets, [&plain](const char* word) { return plain.contains(word); }));
}

bool has_signature(const HttpRequest& request, const WebhookVerification& verify) {
  const std::string given = find_header(request.headers, verify.header).value_or("");
  if (!given.starts_with(verify.prefix)) return false;
  const std::string signature = given.substr(verify.prefix.size());
  const std::string digest = hmac_sha256(verify.hmac_sha256, request.body);
  return signature.size() == 2 * digest.size() ? is_same_secret(lower(signature), hex(digest))
                                               : is_same_secret(signature, base64(digest));
}

Answered<std::vector<std::string_view>> cut_up(std::string_view body, Framing framing) {
  const Framer framer{{.framing = framing}, 0};
  std::vector<std::string_view> values;
  while (!trim(body).empty() && (framing != Framing::array || trim(body) != "]")) {
    const Result<Cut> cut = framer.cut(body, Ending::closed);
    if (!cut || cut->consumed == 0) return turned_down(400, "the body is not a whole JSON array");
    if (cut->record) values.push_back(*cut->record);
    if (values.size() > records_per_request)
      return turned_down(413, fmt::format("a request may have {}", counted(records_per_request, "record")));
    body.remove_prefix(cut->consumed);
  }
  return values;
}

// None if the body is one record.
std::optional<Framing> framing_of(std::string_view body, const std::string& type, const WebhookRules& rules) {
  if (rules.splits_lines || type.contains("ndjson") || type.contains("jsonl") || type.contains("json-lines"))
    return Framing::lines;
  if (!rules.splits_json || (!body.starts_with('[') && !body.contains('\n'))) return std::nullopt;
  if (is_valid_json(body)) {
    return body.starts_with('[') && trim(body.substr(1)).starts_with('{') ? std::optional{Framing::array}
                                                                          : std::nullopt;
  }
  return is_valid_json(body.substr(0, body.find('\n'))) ? std::optional{Framing::lines} : std::nullopt;
}

Answered<std::vector<WebhookRecord>> structured_events(std::string_view body, bool several, const Headers& headers) {
  if (!is_valid_json(body) || !body.starts_with(several ? '[' : '{'))
    return turned_down(400, "the body is no CloudEvent, or no array of them");
  std::vector<WebhookRecord> records;
  std::size_t copies = 0;
  for (const std::string_view event : several ? PAWL_TRY(cut_up(body.substr(1), Framing::array)) : std::vector{body}) {
    Headers own = headers;
    const Result<std::string> data = unwrap_cloud_event(event, own);
    if (!data) return turned_down(400, data.error().message);
    records.push_back({.value = *data, .headers = pack_pairs(own)});
    copies += records.back().headers.size();
    if (copies > header_copies_max) return turned_down(413, "too many records with such long headers");
  }
  return records;
}

}  // namespace

WebhookRules WebhookRules::of(const Pipeline& pipeline) {
  const Format format = pipeline.decoding.format;
  const bool json = format == Format::automatic || format == Format::json;
  return {.source = std::get<WebhookSource>(pipeline.source),
          .body_max = pipeline.limits.record_size,
          .splits_lines = format == Format::jsonl,
          .splits_json = json,
          .queue_bytes = pipeline.batch.queue,
          .gathers = !std::holds_alternative<HandlerSink>(pipeline.sink)};
}

std::optional<HttpResponse> refuse_head(const HttpRequest& head, const WebhookRules& rules) {
  const WebhookVerification& verify = rules.source.verify;
  if (head.method != "POST") {
    HttpResponse response = HttpResponse::error(405, "a webhook takes POST");
    response.headers.emplace_back("Allow", "POST");
    return response;
  }
  if (!verify.bearer.empty()) {
    const std::string given =
        find_header(head.headers, verify.header.empty() ? "Authorization" : verify.header).value_or("");
    const std::string lead = verify.header.empty() ? "Bearer " : verify.prefix;
    if (!same_letters(given.substr(0, lead.size()), lead) ||
        !is_same_secret(given.substr(lead.size()), verify.bearer)) {
      return HttpResponse::token_wanted("the token is missing or wrong");
    }
  }
  if (!verify.hmac_sha256.empty() && !find_header(head.headers, verify.header))
    return HttpResponse::error(401, "the signature is missing");
  if (lower(find_header(head.headers, "Content-Encoding").value_or("identity")) != "identity")
    return HttpResponse::error(415, "send the body uncompressed");
  return std::nullopt;
}

Answered<std::vector<WebhookRecord>> records_of(HttpRequest request, const WebhookRules& rules) {
  const WebhookVerification& verify = rules.source.verify;
  if (!verify.hmac_sha256.empty() && !has_signature(request, verify)) return turned_down(401, "the signature is wrong");
  Headers& headers = request.headers;
  std::erase_if(headers, [&verify](const auto& header) { return !is_kept(header.first, verify); });
  const std::string type = lower(find_header(headers, "Content-Type").value_or(""));
  std::string_view body = request.body;
  if (body.starts_with(byte_order_mark)) body.remove_prefix(byte_order_mark.size());
  if (type.starts_with("application/cloudevents"))
    return structured_events(trim(body), type.starts_with("application/cloudevents-batch"), headers);

  const Result<bool> is_event = adopt_cloud_headers(headers);
  if (!is_event) return turned_down(400, is_event.error().message);
  if (!*is_event && body.empty()) return turned_down(400, "the body is empty");
  const std::optional<Framing> framing = *is_event ? std::nullopt : framing_of(trim(body), type, rules);
  std::vector<WebhookRecord> records;
  if (!framing) {
    records.push_back({.value = std::move(request.body), .headers = pack_pairs(headers)});
    return records;
  }
  const std::vector<std::string_view> values =
      PAWL_TRY(cut_up(framing == Framing::array ? trim(body).substr(1) : body, *framing));
  set_header(headers, "Content-Type", "application/json");
  const std::string packed = pack_pairs(headers);
  if (values.size() * packed.size() > header_copies_max)
    return turned_down(413, "too many records with such long headers");
  for (const std::string_view value : values) records.push_back({.value = std::string{value}, .headers = packed});
  return records;
}

}  // namespace pawl::detail
