#include "handlers/http_headers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/hash.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "handlers/header_text.hpp"

namespace pawl::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t id_size_max = 255;
constexpr std::size_t key_size_max = 2048;
constexpr std::size_t lines_size_max = std::size_t{512} << 10U;  // libcurl gives up at twice this.

// These describe the hop that brought the record, or are Pawl's own to write.
constexpr std::array withheld{"host"sv,
                              "content-length"sv,
                              "transfer-encoding"sv,
                              "connection"sv,
                              "keep-alive"sv,
                              "proxy-connection"sv,
                              "proxy-authenticate"sv,
                              "expect"sv,
                              "te"sv,
                              "trailer"sv,
                              "upgrade"sv,
                              "http2-settings"sv,
                              "user-agent"sv,
                              "accept-encoding"sv,
                              "idempotency-key"sv,
                              "traceparent"sv,
                              "pawl-attempt"sv,
                              "pawl-key"sv};

bool is_passed_on(std::string_view name) {
  return is_header_name(name) && !is_credential(name) &&
         std::ranges::none_of(withheld, [&](std::string_view known) { return same_letters(name, known); });
}

const std::string* first_header(const Headers& headers, std::string_view name) {
  const auto found =
      std::ranges::find_if(headers, [&](const auto& header) { return same_letters(header.first, name); });
  return found != headers.end() ? &found->second : nullptr;
}

std::string traceparent(const Call& call, std::uint64_t span) {
  span = std::max<std::uint64_t>(span, 1);
  const std::string* header = first_header(call.headers, "traceparent");
  const std::string_view parent = header != nullptr ? trim(*header) : "";
  if (is_traceparent(parent)) return fmt::format("00-{}-{:016x}-{}", parent.substr(3, 32), span, parent.substr(53, 2));
  // Made from the id, so that all attempts are one trace.
  return fmt::format("00-{}-{:016x}-01", hex(view(hash128(call.id))), span);
}

}  // namespace

Result<curl_slist*> RequestHeaders::write(const Call& call, std::uint64_t span) {
  lines_.clear();
  for (const auto& [name, value] : configured_) add_line(name, trim(value));
  add_identity("Idempotency-Key", call.id, id_size_max);
  add_unless_configured("Pawl-Attempt", std::to_string(call.attempt));
  if (call.key) add_identity("Pawl-Key", *call.key, key_size_max);
  add_unless_configured("traceparent", traceparent(call, span));
  if (first_header(call.headers, "content-type") == nullptr) add_unless_configured("Content-Type", "application/json");
  for (const auto& [name, value] : call.headers) {
    if (is_passed_on(name)) add_unless_configured(name, value);
  }
  // With nothing after the colon, libcurl leaves out a header of its own.
  if (first_header(configured_, "expect") == nullptr) lines_.append("Expect:").push_back('\0');

  if (lines_.size() > lines_size_max) {
    return reject(fmt::format("the headers are larger than {}", size_text(lines_size_max)));
  }
  return link_lines();
}

void RequestHeaders::add_line(std::string_view name, std::string_view value) {
  lines_.append(name).append(value.empty() ? ";" : ": ");  // The semicolon is how libcurl spells an empty value.
  append_header_text(lines_, value, Percent::kept);
  lines_ += '\0';
}

void RequestHeaders::add_unless_configured(std::string_view name, std::string_view value) {
  if (first_header(configured_, name) == nullptr) add_line(name, value);
}

void RequestHeaders::add_identity(std::string_view name, std::string_view text, std::size_t size_max) {
  scratch_.clear();
  append_header_text(scratch_, text.substr(0, size_max + 1), Percent::encoded);
  // A # is never encoded, so no shorter text looks like one of these hashes.
  if (scratch_.size() > size_max) scratch_ = "%23" + hex(view(hash128(text)));
  add_unless_configured(name, scratch_);
}

curl_slist* RequestHeaders::link_lines() {
  nodes_.clear();
  for (std::size_t start = 0; start < lines_.size(); start += std::strlen(&lines_[start]) + 1) {
    nodes_.push_back({.data = &lines_[start], .next = nullptr});
  }
  for (std::size_t i = 1; i < nodes_.size(); ++i) nodes_[i - 1].next = &nodes_[i];
  return nodes_.data();
}

}  // namespace pawl::detail
