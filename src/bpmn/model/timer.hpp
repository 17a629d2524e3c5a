#pragma once

// When the timers of BPMN are due. A time with no offset is in UTC.

#include <cstdint>
#include <optional>
#include <string_view>

#include <pawl/clock.hpp>
#include <pawl/result.hpp>

namespace pawl::detail {

enum class TimerKind : std::uint8_t { date, duration, cycle };

// For a timer that has fired `fired` times, last due at `last`; none if it is over. It fails as `retry`, and only its
// detail quotes `text`.
[[nodiscard]] Result<std::optional<Instant>> timer_due(TimerKind kind, std::string_view text, std::int64_t fired,
                                                       std::optional<Instant> last, Instant now);

}  // namespace pawl::detail
