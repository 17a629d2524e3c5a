#include "schemas/pattern.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <map>

#include "core/check.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t patterns_kept = 1000;
constexpr std::uint32_t backtracks_max = 1'000'000;
constexpr std::uint32_t match_kibibytes_max = 64 * 1024;

PCRE2_SPTR units_of(const std::string& text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

}  // namespace

Pattern::Pattern(const std::string& text) {
  thread_local std::map<std::string, std::shared_ptr<void>> compiled;
  if (compiled.size() >= patterns_kept) compiled.clear();
  std::shared_ptr<void>& code = compiled[text];
  int error = 0;
  PCRE2_SIZE offset = 0;
  if (!code) {
    code = Owned<pcre2_code, pcre2_code_free>{pcre2_compile(
        units_of(text), text.size(), PCRE2_UTF | PCRE2_DOLLAR_ENDONLY | PCRE2_ALT_BSUX, &error, &offset, nullptr)};
  }
  code_ = code;
}

bool Pattern::search(const std::string& text, Groups* groups) const {
  const auto* code = static_cast<const pcre2_code*>(code_.get());
  if (code == nullptr) return false;
  const Owned<pcre2_match_data, pcre2_match_data_free> data{pcre2_match_data_create_from_pattern(code, nullptr)};
  const Owned<pcre2_match_context, pcre2_match_context_free> limits{pcre2_match_context_create(nullptr)};
  pcre2_set_match_limit(limits.get(), backtracks_max);
  pcre2_set_heap_limit(limits.get(), match_kibibytes_max);
  const int found = pcre2_match(code, units_of(text), text.size(), 0, 0, data.get(), limits.get());
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(data.get());
  for (int i = 0; groups != nullptr && i < found; ++i, bounds += 2)
    groups->push_back({bounds[0] == PCRE2_UNSET ? "" : text.substr(bounds[0], bounds[1] - bounds[0])});
  return found > 0;
}

}  // namespace pawl::detail
