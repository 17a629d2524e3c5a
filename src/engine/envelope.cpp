#include "engine/envelope.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>

#include "codec/json.hpp"
#include "core/check.hpp"
#include "core/hash.hpp"
#include "core/json_text.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "io/system.hpp"
#include "log/headers.hpp"

namespace pawl {
namespace {

// A W3C trace context for the event with this id, and no other.
std::array<char, 55> first_traceparent(std::string_view event_id) {
  std::array<char, 55> text{};
  char* out = text.data();
  const auto write = [&out](std::string_view before, std::string_view bytes) {
    out = detail::write_hex(std::ranges::copy(before, out).out, bytes);
  };
  const auto span = std::bit_cast<std::array<char, 8>>(detail::hash64(event_id, 1));
  write("00-", detail::view(detail::hash128(event_id)));
  write("-", {span.data(), span.size()});
  write("-01", {});
  return text;
}

Envelope& inherit(Envelope& event, const Headers& cause, const std::string& otherwise) {
  const std::string cause_id = detail::find_header(cause, "event_id").value_or(otherwise);
  const Headers inherited = detail::caused_by(cause, cause_id.empty() ? event.event_id : cause_id, event.event_id);
  const auto take = [&inherited](std::string_view name, std::string& member) {
    if (std::optional<std::string> value = detail::find_header(inherited, name)) member = *std::move(value);
  };
  take("correlation_id", event.correlation_id);
  event.causation_id = cause_id;
  take("traceparent", event.traceparent);
  take("tenant_id", event.tenant_id);
  if (std::optional<std::string> state = detail::find_header(inherited, "tracestate"))
    detail::set_header(event.headers, "tracestate", *std::move(state));
  return event;
}

bool is_text(std::string_view bytes) { return !bytes.contains('\0') && detail::is_utf8(bytes); }

}  // namespace

Payload Payload::json(std::string text) {
  if (!detail::is_valid_json(text)) return {.error = reject("its payload is not valid JSON").error()};
  return bytes(std::move(text), "application/json");
}

std::string new_event_id() {
  thread_local std::array<std::uint64_t, 4> state{detail::random_seed(), detail::random_seed(), 0, 0};
  ++state[2];
  state[3] = std::chrono::steady_clock::now().time_since_epoch().count();  // A forked child has all the rest too.
  const auto seed = std::bit_cast<std::array<char, sizeof state>>(state);
  return detail::uuid_of({seed.data(), seed.size()});
}

Envelope& Envelope::caused_by(const Headers& cause) { return inherit(*this, cause, {}); }
Envelope& Envelope::caused_by(const Call& cause) { return inherit(*this, cause.headers, cause.id); }
Envelope& Envelope::caused_by(const Record& cause) {
  const Value theirs = cause["_headers"];
  return inherit(*this, theirs.is_null() ? Headers{} : detail::headers_from_json(theirs.text()), cause.id());
}

Result<> detail::pack_headers(std::string& packed, const Envelope& event, std::string_view source_service) {
  if (event.payload.error) return reject(event.payload.error->message, event.payload.error->detail);
  if (event.event_id.empty()) return reject("its event_id is empty; leave it as it was made, or give another");
  const auto add = [&](std::string_view name, std::string_view value, std::string_view otherwise = {}) {
    if (value.empty()) value = otherwise;
    const auto replaces = [name](const auto& header) { return same_letters(header.first, name); };
    if (!value.empty() && std::ranges::none_of(event.headers, replaces)) pack_pair(packed, name, value);
  };
  const std::string_view id = event_id_of(event);
  const std::array<char, 55> trace = first_traceparent(id);
  add("event_id", id);
  add("event_type", event.event_type);
  add("event_version", event.event_version);
  add("correlation_id", event.correlation_id, id);
  add("causation_id", event.causation_id);
  add("traceparent", event.traceparent, {trace.data(), trace.size()});
  add("tenant_id", event.tenant_id);
  add("source_service", event.source_service, source_service);
  add("schema_version", event.schema_version);
  add("content_type", event.payload.content_type);
  add("idempotency_key", event.idempotency_key);
  for (const auto& [name, value] : event.headers) pack_pair(packed, name, value);
  return {};
}

std::string_view detail::event_id_of(const Envelope& event) {
  std::string_view id = event.event_id;
  for (const auto& [name, value] : event.headers) {
    if (same_letters(name, "event_id")) id = value;
  }
  return id;
}

Result<> add_to_outbox(Transaction& tx, const Envelope& event) {
  const auto unfit = [&event](const std::string& why, const std::string& detail = {}) {
    return reject("cannot add an event for \"" + detail::printable(event.topic, 300) + "\" to the outbox: " + why,
                  detail);
  };
  std::string packed;
  if (const Result<> fit = detail::pack_headers(packed, event, {}); !fit)
    return unfit(fit.error().message, fit.error().detail);
  if (event.partition) return unfit("it has a partition; give it a key instead");
  if (!is_text(event.topic) || !is_text(event.key.value_or("")) || !is_text(event.payload.value.value_or("")) ||
      !is_text(packed))
    return unfit("it is not UTF-8 text without NULs; encode it, or use a Publisher");

  Headers headers = detail::unpack_pairs(packed);
  Values row{event.topic, event.key, event.payload.value, detail::find_header(headers, "event_id"),
             detail::find_header(headers, "event_type")};
  std::erase_if(headers, [](const auto& header) {
    return detail::same_letters(header.first, "event_id") || detail::same_letters(header.first, "event_type");
  });
  row.emplace_back(detail::headers_to_json(headers));
  row.emplace_back(detail::timestamp_text(event.time.value_or(detail::wall_clock().now())));
  return tx.execute(R"(
    INSERT INTO pawl_outbox (topic, key, payload, event_id, event_type, headers, created_at)
    VALUES ($1, $2, $3, $4, $5, $6, $7))",
                    row);
}

}  // namespace pawl
