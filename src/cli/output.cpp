#include "cli/output.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "core/text.hpp"
#include "core/units.hpp"

namespace pawl::detail {
namespace {

std::string cell_text(const Value& value) {
  if (value.is_null()) return "NULL";
  const auto* bytes = std::get_if<Bytes>(&value.variant());
  return bytes != nullptr ? "\\x" + hex(bytes->data) : printable(value.text(), SIZE_MAX);
}

std::size_t characters_in(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80U; });
}

bool is_number(const Value& value) {
  const Value::Variant& variant = value.variant();
  return std::holds_alternative<std::int64_t>(variant) || std::holds_alternative<double>(variant) ||
         std::holds_alternative<Decimal>(variant);
}

}  // namespace

void print_json(const JsonObject& object) { fmt::print("{}\n", object.text()); }

std::string short_time(Instant instant) {
  const std::string text = timestamp_text(instant);
  return text.substr(0, text.find('.')) + "Z";
}

void print_table(const Table& table, bool json) {
  if (json) {
    for (const Values& row : table.rows) print_json(row_json(table, row));
    return;
  }
  constexpr std::size_t padded_max = 100;  // One long value should not widen every row.
  const Values header{table.columns.begin(), table.columns.end()};
  std::vector<std::size_t> widths(header.size());
  std::vector<bool> numeric(header.size());
  const auto measure = [&](const Values& row) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::clamp(characters_in(cell_text(row[i])), widths[i], padded_max);
      numeric[i] = numeric[i] || is_number(row[i]);
    }
  };
  const auto print = [&](const Values& row) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string text = cell_text(row[i]);
      const std::string padding(widths[i] - std::min(widths[i], characters_in(text)), ' ');
      line += fmt::format("{}{}{}{}", i > 0 ? "  " : "", numeric[i] ? padding : "", text,
                          numeric[i] || i + 1 == row.size() ? "" : padding);
    }
    fmt::print("{}\n", row.back() == Value{""} ? line.substr(0, line.find_last_not_of(' ') + 1) : line);
  };
  measure(header);
  std::ranges::for_each(table.rows, measure);
  print(header);
  std::ranges::for_each(table.rows, print);
}

void print_tables(const std::vector<Table>& tables) {
  bool printed = false;
  for (const Table& table : tables) {
    if (table.rows.empty()) continue;
    if (std::exchange(printed, true)) fmt::print("\n");
    print_table(table, false);
  }
  if (!printed) print_table(tables.front(), false);
}

Result<> confirm(const Invocation& invocation, const std::string& what) {
  if (invocation.yes) return {};
  if (isatty(STDIN_FILENO) == 0) return fatal(fmt::format("this would {}; add --yes to go ahead", what));
  fmt::print(stderr, "This will {}. Go ahead? [y/N] ", printable(what));
  std::string answer;
  std::getline(std::cin, answer);
  return same_letters(trim(answer), "y") || same_letters(trim(answer), "yes") ? Result<>{}
                                                                              : fatal("nothing was changed");
}

}  // namespace pawl::detail
