#include <algorithm>
#include <utility>

#include "core/check.hpp"
#include "jobs/calendar.hpp"
#include "jobs/calendar_zone.hpp"
#include "jobs/cron_pattern.hpp"

namespace pawl::detail {
namespace {

using Lookup = cctz::time_zone::civil_lookup;
using Second = std::chrono::sys_seconds;
using std::chrono::seconds;

class Cron final : public Calendar {
 public:
  Cron(CronPattern pattern, cctz::time_zone zone) : pattern_{std::move(pattern)}, zone_{zone} {}

  [[nodiscard]] std::optional<Instant> next(Instant instant, Instant /*origin*/) const override {
    const Second now = std::chrono::floor<seconds>(std::clamp(instant, calendars_begin, calendars_end));
    const bool every_hour = pattern_.hours.count() == 24;
    const std::optional<Second> slot = every_hour ? next_in_real_time(now + seconds{1}) : next_on_the_wall(now);
    return slot && *slot < calendars_end ? std::optional<Instant>{*slot} : std::nullopt;
  }

 private:
  [[nodiscard]] cctz::civil_second wall(Second second) const { return cctz::convert(second, zone_); }

  // Each matching time fires once, when the clocks first reach it.
  [[nodiscard]] std::optional<Second> next_on_the_wall(Second now) const {
    const Lookup here = zone_.lookup(wall(now));
    const bool second_pass = here.kind == Lookup::REPEATED && now >= here.trans;
    const cctz::civil_second reached = wall(second_pass ? here.trans - seconds{1} : now);
    const std::optional<cctz::civil_second> match = pattern_.first_from(reached + 1);
    return match ? std::optional{first_reached(*match, zone_)} : std::nullopt;
  }

  // Fires whenever the clocks show a matching time: in both passes through a fold, and not for a gap.
  [[nodiscard]] std::optional<Second> next_in_real_time(Second from) const {
    while (from < calendars_end) {
      const cctz::civil_second shown = wall(from);
      const std::optional<cctz::civil_second> match = pattern_.first_from(shown);
      const Lookup here = zone_.lookup(shown);
      if (here.kind == Lookup::REPEATED && from < here.trans &&
          (!match || from + seconds{*match - shown} >= here.trans)) {
        from = here.trans;  // The clocks go back before the match comes.
        continue;
      }
      if (!match) break;
      const Lookup there = zone_.lookup(*match);
      if (there.kind != Lookup::SKIPPED) return there.pre >= from ? there.pre : there.post;
      from = there.trans;
    }
    return std::nullopt;
  }

  CronPattern pattern_;
  cctz::time_zone zone_;
};

}  // namespace

Result<std::unique_ptr<Calendar>> parse_cron(std::string_view text, const std::string& zone) {
  CronPattern pattern = PAWL_TRY(parse_cron_pattern(text));
  const cctz::time_zone rules = PAWL_TRY(load_zone(zone));
  return std::make_unique<Cron>(std::move(pattern), rules);
}

}  // namespace pawl::detail
