// The small functions that the public headers declare.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include <pawl/report.hpp>
#include <pawl/value.hpp>

#include "core/check.hpp"
#include "core/number_text.hpp"

namespace pawl {
namespace {

template <class Number>
Number number_in(const std::string& text) {
  return detail::spelled_number<Number>(text).value_or(0);
}

}  // namespace

void detail::invariant_broken(const char* condition, const char* file, int line) {
  fmt::print(stderr, "pawl: {}:{}: invariant broken: {}\n", file, line, condition);
  std::abort();
}

std::string_view version() { return PAWL_VERSION; }

std::string_view to_string(Outcome outcome) {
  constexpr std::array names{"done",     "duplicate",   "ignored", "retry", "reject",
                             "conflict", "unavailable", "fatal",   "snooze"};
  return names.at(std::to_underlying(outcome));
}

std::string_view to_string(State state) {
  constexpr std::array names{"created", "starting", "running", "stopping", "stopped", "failed"};
  return names.at(std::to_underlying(state));
}

Counts& Counts::operator+=(const Counts& other) {
  read += other.read;
  done += other.done;
  duplicate += other.duplicate;
  ignored += other.ignored;
  dead += other.dead;
  retried += other.retried;
  return *this;
}

bool Summary::failed() const {
  const auto has_failed = [](const auto& entry) { return entry.second.state == State::failed; };
  return std::ranges::any_of(pipelines, has_failed) || std::ranges::any_of(jobs, has_failed) || !trouble.empty();
}

bool Summary::set_aside() const {
  return std::ranges::any_of(
             pipelines,
             [](const auto& entry) { return entry.second.counts.dead > 0 || !entry.second.unfinished.empty(); }) ||
         std::ranges::any_of(jobs, [](const auto& entry) { return entry.second.incidents > 0; });
}

std::int64_t Value::integer() const {
  if (const auto* number = std::get_if<std::int64_t>(&variant_)) return *number;
  if (const auto* flag = std::get_if<bool>(&variant_)) return *flag ? 1 : 0;
  return number_in<std::int64_t>(text());
}

double Value::real() const {
  if (const auto* number = std::get_if<double>(&variant_)) return *number;
  return number_in<double>(text());
}

std::string Value::text() const {
  if (const auto* text = std::get_if<std::string>(&variant_)) return *text;
  if (const auto* number = std::get_if<std::int64_t>(&variant_)) return std::to_string(*number);
  if (const auto* number = std::get_if<double>(&variant_)) return fmt::format("{}", *number);
  if (const auto* flag = std::get_if<bool>(&variant_)) return *flag ? "true" : "false";
  if (const auto* decimal = std::get_if<Decimal>(&variant_)) return decimal->digits;
  if (const auto* bytes = std::get_if<Bytes>(&variant_)) return bytes->data;
  return {};
}

}  // namespace pawl
