#include "core/cause.hpp"

#include <algorithm>

#include "core/secrets.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t cause_part_max = 200;
constexpr std::string_view ellipsis = "…";

// Empty if no word is left.
std::string generalised(std::string_view detail, std::string_view record) {
  std::string general;
  std::size_t gap = std::string::npos;  // The end of the last ellipsis, if no word has come since.
  bool has_words = false;
  while (!detail.empty() && general.size() < cause_part_max) {
    const std::string_view word{detail.begin(), std::ranges::find_if_not(detail, is_word)};
    if (word.empty()) {
      general += detail.front();
    } else if (std::ranges::none_of(word, is_digit) && !is_value_in(record, word)) {
      general += word;
      gap = std::string::npos;
      has_words = true;
    } else if (gap == std::string::npos) {
      gap = general.append(ellipsis).size();
    } else {
      general.resize(gap);
    }
    detail.remove_prefix(std::max<std::size_t>(word.size(), 1));
  }
  return has_words ? general : "";
}

}  // namespace

bool is_value_in(std::string_view record, std::string_view word) {
  if (word.ends_with(ellipsis)) return !record.empty();
  const bool foreign = std::ranges::any_of(word, [](char c) { return static_cast<unsigned char>(c) > 127; });
  if (foreign && record.contains("\\u")) return true;
  for (std::size_t at = 0; (at = record.find(word, at)) != std::string_view::npos;) {
    const bool begins = at == 0 || !is_word(record[at - 1]) || (at > 1 && record[at - 2] == '\\');
    at += word.size();
    const bool whole = begins && (at == record.size() || !is_word(record[at]));
    while (at < record.size() && is_word(record[at])) ++at;
    if ((whole || word.size() >= 5) && !record.substr(at).starts_with("\":")) return true;
  }
  return false;
}

std::string cause_of(const Error& error, std::string_view record) {
  const Error general{.message = printable(without_secrets(error.message), cause_part_max),
                      .detail = printable(generalised(without_secrets(error.detail), record), cause_part_max)};
  return general.text();
}

}  // namespace pawl::detail
