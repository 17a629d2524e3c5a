#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <pawl/clock.hpp>
#include <pawl/result.hpp>

namespace pawl::detail {

// The instants at which something recurs: its slots.
class Calendar {
 public:
  virtual ~Calendar() = default;

  // The first slot after `instant`, or none if they have run out. `origin` is when the schedule was first seen, which
  // a cycle with no start of its own counts from.
  [[nodiscard]] virtual std::optional<Instant> next(Instant instant, Instant origin) const = 0;
};

// `zone` is a name such as Europe/Berlin, or empty for UTC. A failure is `fatal`, and says what to write instead.
[[nodiscard]] Result<std::unique_ptr<Calendar>> parse_cron(std::string_view text, const std::string& zone);
[[nodiscard]] Result<std::unique_ptr<Calendar>> parse_cycle(std::string_view text, const std::string& zone);

// The last `most` slots in (`from`, `to`], oldest first. Its time does not grow with the slots that it leaves out.
[[nodiscard]] std::vector<Instant> latest_slots(const Calendar& calendar, Instant from, Instant to, Instant origin,
                                                int most);

}  // namespace pawl::detail
