#include "core/retry_cycle.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "core/check.hpp"
#include "core/number_text.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace pawl::detail {
namespace {

Result<Retry> parse_repeats(const std::string& text) {
  if (text.substr(1).starts_with('/'))
    return fatal(" needs an end; give the number of attempts after the R, as in R5/PT5M");
  const std::size_t slash = text.find('/');
  const std::optional<int> attempts = spelled_number<int>(text.substr(1, slash - 1));
  if (attempts == 0) return fatal(": R counts the first attempt too; for no retry, write {attempts: 1}");
  if (attempts < 1 || slash == std::string::npos) {
    return fatal(fmt::format(" must give the attempts and the wait between them, as in R5/PT5M, not \"{}\"",
                             printable(text, 60)));
  }
  const Duration wait = PAWL_TRY(parse_retry_wait(text.substr(slash + 1)));
  return Retry{.attempts = *attempts, .gaps = {wait}};
}

}  // namespace

Result<Duration> parse_retry_wait(std::string text) {
  std::erase_if(text, is_space);
  std::optional<Duration> wait = parse_iso_duration(text);
  if (!wait) wait = parse_duration(text);
  if (wait && *wait != Duration::max()) return *wait;
  const std::string spelled = lower(text);
  const bool months = spelled.starts_with('p') && spelled.find_first_of("ym") < spelled.find('t');
  return fatal(fmt::format(": \"{}\" is not a wait such as 10s or PT5M{}", printable(text, 60),
                           months ? "; months and years have no fixed length, and minutes follow a T" : ""));
}

Retry with_waits(std::vector<Duration> waits) {
  const int attempts = static_cast<int>(waits.size()) + 1;
  return {.attempts = attempts, .gaps = std::move(waits)};
}

Result<Retry> parse_retry_cycle(std::string text) {
  std::erase_if(text, is_space);
  if (std::ranges::all_of(text, is_digit))
    return fatal(" needs more than a number; write {attempts: 5}, R5/PT5M, or waits such as [10s, 1m]");
  if (same_letters(text.substr(0, 1), "r")) return parse_repeats(text);
  std::vector<Duration> waits;
  for (const auto part : std::views::split(text, ','))
    waits.push_back(PAWL_TRY(parse_retry_wait({part.begin(), part.end()})));
  return with_waits(std::move(waits));
}

}  // namespace pawl::detail
