#include "jobs/cron_field.hpp"

#include <fmt/core.h>

#include "core/number_text.hpp"
#include "core/text.hpp"

namespace pawl::detail {

std::optional<int> cron_number(std::string_view text, int least, int most) {
  const std::optional<int> number = spelled_number<int>(text);
  return number >= least && number <= most && is_digit(text.front()) ? number : std::nullopt;
}

std::optional<int> CronField::value(std::string_view text) const {
  for (int number = least; const std::string_view word : words) {
    if (text == word || text == word.substr(0, 3)) return number;
    ++number;
  }
  return cron_number(text, least, most);
}

Result<std::vector<int>> CronField::values(std::string_view item) const {
  const std::string_view range = item.substr(0, item.find('/'));
  const bool stepped = range.size() < item.size();
  const int step_max = cycle > 0 ? cycle : most - least;
  const std::optional<int> step = stepped ? cron_number(item.substr(range.size() + 1), 1, step_max) : 1;
  if (!step) {
    return fatal(
        fmt::format("the {} field has \"{}\", but a step must be from 1 to {}", name, printable(item, 60), step_max));
  }

  std::optional<int> first = least;
  std::optional<int> last = most;
  if (const std::size_t dash = range.find('-'); dash != std::string_view::npos) {
    first = value(range.substr(0, dash));
    last = value(range.substr(dash + 1));
  } else if (range != "*" && !(range.empty() && stepped)) {
    first = value(range);
    if (!stepped) last = first;
  }
  if (!first || !last || (*last < *first && cycle == 0)) return wrong(item);
  if (*last < *first) *last += cycle;

  std::vector<int> result;
  for (int number = *first; number <= *last; number += *step) {
    result.push_back(cycle > 0 ? least + ((number - least) % cycle) : number);
  }
  return result;
}

Failure CronField::wrong(std::string_view item) const {
  return fatal(
      fmt::format("the {} field has \"{}\", but takes {} to {}{}", name, printable(item, 60), least, most, more));
}

}  // namespace pawl::detail
