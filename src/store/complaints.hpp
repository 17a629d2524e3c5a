#pragma once

// What a database's message complains of, so that advice can be added. SQLite has one code for all of these, and so the
// words have to tell.

#include <cstdint>
#include <string_view>

namespace pawl::detail {

enum class Complaint : std::uint8_t { other, no_table, no_column, no_other_thing, name_taken, no_unique_index };

[[nodiscard]] constexpr Complaint complaint_in(std::string_view message) {
  const bool absent = message.contains("does not exist");
  if (message.contains("no such column") || (absent && message.contains("column "))) return Complaint::no_column;
  if (message.contains("no such table") || (absent && message.contains("relation \""))) return Complaint::no_table;
  if (absent) return Complaint::no_other_thing;
  if (message.contains("already exists")) return Complaint::name_taken;
  return message.contains("ON CONFLICT") ? Complaint::no_unique_index : Complaint::other;
}

}  // namespace pawl::detail
