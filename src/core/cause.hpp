#pragma once

#include <string>
#include <string_view>

#include <pawl/result.hpp>

namespace pawl::detail {

// Whether a word of a message may come from `record`, other than as the name of a member. A long one counts as a part
// of a longer one too, since the message may have been cut.
[[nodiscard]] bool is_value_in(std::string_view record, std::string_view word);

// What failures of one kind have in common, and may be shown without their records: the message, and the detail with an
// ellipsis for the words that have a digit or occur among the record's values.
[[nodiscard]] std::string cause_of(const Error& error, std::string_view record);

}  // namespace pawl::detail
