#include "handlers/exec_lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/json_text.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "handlers/header_text.hpp"

namespace pawl::detail {
namespace {

using Kind = Token::Kind;

constexpr int nesting_max = 1000;
constexpr std::size_t logged_reason_size_max = 500;

// A binary id, key or header is no reason to refuse a record, but two that differ must not come out alike.
std::string json_label(std::string_view bytes) {
  if (is_utf8(bytes)) return json_string(bytes);
  std::string encoded;
  append_header_text(encoded, bytes, Percent::encoded);
  return json_string(encoded);
}

std::array<JsonReader::Wanted, 4> answer_members() {
  return {{{"outcome", 0}, {"reason", 1}, {"after", 2}, {"result", 3}}};
}

bool is_given(const Token& token) { return token.kind != Kind::missing && token.kind != Kind::null; }

std::optional<Outcome> read_outcome(const Token& token) {
  for (const Outcome outcome : {Outcome::done, Outcome::ignored, Outcome::duplicate, Outcome::retry, Outcome::snooze,
                                Outcome::reject, Outcome::conflict, Outcome::unavailable, Outcome::fatal}) {
    if (token.kind == Kind::string && token.text == to_string(outcome)) return outcome;
  }
  return std::nullopt;
}

std::optional<Duration> read_after(const Token& token) {
  if (token.kind == Kind::string) {
    const std::optional<Duration> duration = parse_duration(token.text);
    return duration ? duration : parse_iso_duration(token.text);
  }
  constexpr double seconds_max = 1e11;
  double seconds = -1;
  if (token.kind == Kind::number) std::from_chars(token.text.data(), token.text.data() + token.text.size(), seconds);
  if (seconds < 0 || seconds > seconds_max) return std::nullopt;
  return Duration{std::llround(seconds * 1e6)};
}

Error stated_error(Outcome outcome, std::string_view reason) {
  Error error{.outcome = outcome, .message = fmt::format("the handler answered {}", to_string(outcome))};
  if (reason.empty()) return error;
  // These two leave no dead letter, so the log is the only place for their reason.
  if (outcome == Outcome::unavailable || outcome == Outcome::fatal) {
    error.message += ": " + printable(reason, logged_reason_size_max);
  } else {
    error.detail = printable(reason);
  }
  return error;
}

}  // namespace

Result<std::string> call_line(const Call& call) {
  std::string line = fmt::format(R"({{"id":{},"attempt":{},"key":{},"headers":{{)", json_label(call.id), call.attempt,
                                 call.key ? json_label(*call.key) : "null");
  for (const auto& [name, value] : call.headers) {
    if (is_credential(name)) continue;
    line.append(line.ends_with('{') ? "" : ",").append(json_label(name)).append(":").append(json_label(value));
  }
  line += R"(},"payload":)";
  if (!call.payload) {
    line += "null";
  } else if (is_valid_json(*call.payload)) {
    // In valid JSON, a line break can only be spacing.
    const std::size_t start = line.size();
    line += trim(*call.payload);
    std::replace_if(line.begin() + start, line.end(), [](char c) { return c == '\n' || c == '\r'; }, ' ');
  } else if (is_utf8(*call.payload)) {
    line += json_string(*call.payload);
  } else {
    return reject("the payload is not UTF-8, so a JSON line cannot carry it; `http` sends any bytes");
  }
  line += "}\n";
  return line;
}

AnswerReader::AnswerReader(bool wants_results)
    : wants_results_{wants_results}, json_{answer_members(), nesting_max, false} {}

Result<Reply> AnswerReader::read(std::string_view line) {
  const auto nonsense = [&](std::string message) {
    return failure(Outcome::retry, std::move(message), printable(line));
  };
  std::array<Token, 4> tokens{};
  arena_.clear();
  if (!json_.read(arena_.copy(line), tokens, arena_)) {
    return nonsense("the handler printed a line that is not a JSON object; print anything else to standard error");
  }
  const auto& [outcome_token, reason, after, result] = tokens;
  const std::optional<Outcome> outcome = read_outcome(outcome_token);
  if (!outcome) {
    return nonsense(
        "the handler's answer needs an \"outcome\": done, ignored, duplicate, retry, snooze, reject, conflict, "
        "unavailable or fatal");
  }
  if (*outcome == Outcome::done) {
    if (!wants_results_ || !is_given(result)) return Reply{};
    return Reply{.result = std::string{result.kind == Kind::string ? result.text : result.json}};
  }

  Reply reply{.error = stated_error(*outcome, is_given(reason) ? reason.text : "")};
  if (is_given(after) || *outcome == Outcome::snooze) {
    reply.error.after = read_after(after);
    if (!reply.error.after) {
      return nonsense(R"(the handler's answer needs an "after" in seconds, or such as "90s" or "PT5M")");
    }
  }
  return reply;
}

}  // namespace pawl::detail
