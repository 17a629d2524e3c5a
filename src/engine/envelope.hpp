#pragma once

#include <string>
#include <string_view>

#include <pawl/envelope.hpp>

namespace pawl::detail {

// Appends all of the event's headers, with their defaults, as `pack_pairs` would. Fails if the event is not fit to
// send.
[[nodiscard]] Result<> pack_headers(std::string& packed, const Envelope& event, std::string_view source_service);

// The member, unless a header takes its place.
[[nodiscard]] std::string_view event_id_of(const Envelope& event);

}  // namespace pawl::detail
