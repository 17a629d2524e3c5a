#include "log/failure_headers.hpp"

#include <algorithm>
#include <array>

#include "core/text.hpp"

namespace pawl::detail {
namespace {

constexpr std::string_view connect_prefix = "__connect.errors.";
constexpr std::array<std::string_view, 6> foreign_prefixes{
    "kafka_dlt-", "kafka_original-", "kafka_exception-", "kafka_key-exception-", "retry_topic-", connect_prefix};
constexpr std::int64_t year_10000_ms = 253'402'300'800'000;

// Where names repeat, the first tells where the record came from, and the last how it failed last.
std::string first_of(const Headers& headers, std::string_view name) {
  const auto found = std::ranges::find_if(headers, [name](const auto& header) { return header.first == name; });
  return found == headers.end() ? "" : found->second;
}

std::string last_of(const Headers& headers, std::string_view name) { return find_header(headers, name).value_or(""); }

// None unless it has `size` bytes and is not negative.
std::optional<std::int64_t> big_endian(std::string_view bytes, std::size_t size) {
  if (bytes.size() != size || (size > 1 && static_cast<unsigned char>(bytes.front()) >= 0x80U)) return std::nullopt;
  std::int64_t number = 0;
  for (const unsigned char byte : bytes) number = (number * 256) + byte;
  return number;
}

std::string joined(std::vector<std::string> parts) {
  std::erase(parts, "");
  return join(parts, ": ");
}

// The prefix is "kafka_dlt-" for plain dead letters, and "kafka_" for the topics of a retry chain.
std::optional<Provenance> spring_provenance(const Headers& headers, const std::string& prefix) {
  const auto original = [&](const char* name) { return first_of(headers, prefix + "original-" + name); };
  const auto exception = [&](const std::string& kind) {
    const std::string cause = last_of(headers, prefix + kind + "-cause-fqcn");
    return joined({cause.empty() ? last_of(headers, prefix + kind + "-fqcn") : cause,
                   last_of(headers, prefix + kind + "-message")});
  };
  Provenance provenance{.topic = original("topic"),
                        .partition = big_endian(original("partition"), 4),
                        .offset = big_endian(original("offset"), 8),
                        .reason = joined({exception("key-exception"), exception("exception")}),
                        .group = original("consumer-group")};
  if (provenance.topic.empty() && provenance.reason.empty()) return std::nullopt;
  if (provenance.group.empty()) provenance.group = first_of(headers, "kafka_dlt-original-consumer-group");
  // It numbers the next attempt. Old versions write one byte.
  const std::string next = last_of(headers, "retry_topic-attempts");
  provenance.attempts = big_endian(next, next.size() == 1 ? 1 : 4).value_or(1) - 1;
  if (const auto ms = big_endian(original("timestamp"), 8); ms && *ms < year_10000_ms)
    provenance.time = Instant{std::chrono::milliseconds{*ms}};
  return provenance;
}

Provenance connect_provenance(const Headers& headers) {
  const auto name = [](const char* suffix) { return std::string{connect_prefix} + suffix; };
  const auto text = [&](const char* suffix) { return last_of(headers, name(suffix)); };
  const std::string connector = text("connector.name");
  return {.topic = text("topic"),
          .partition = number_in(headers, name("partition")),
          .offset = number_in(headers, name("offset")),
          .reason = joined({text("stage"), text("exception.class.name"), text("exception.message")}),
          .group = connector.empty() ? "" : "connect-" + connector};
}

Provenance any_provenance(const Headers& headers) {
  if (std::optional<Provenance> ours = provenance_in(headers)) return *std::move(ours);
  for (const char* prefix : {"kafka_", "kafka_dlt-"}) {
    if (std::optional<Provenance> told = spring_provenance(headers, prefix)) return *std::move(told);
  }
  return connect_provenance(headers);
}

}  // namespace

Provenance take_failure_headers(Headers& headers) {
  Provenance told = any_provenance(headers);
  if (provenance_in(headers)) remove_provenance(headers);
  std::erase_if(headers, [](const auto& header) {
    return std::ranges::any_of(foreign_prefixes,
                               [&](std::string_view prefix) { return header.first.starts_with(prefix); });
  });
  return told;
}

}  // namespace pawl::detail
