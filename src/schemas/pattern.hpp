#pragma once

// valijson matches patterns with std::regex, which overflows the stack on a long string and which it compiles anew for
// each value. Inside its namespace, the few names that it uses of <regex> mean these instead, which are PCRE2's. This
// must come before its headers.

#include <memory>
#include <regex>
#include <string>
#include <vector>

namespace pawl::detail {

class Pattern {
 public:
  struct Group {
    std::string text;
    [[nodiscard]] const std::string& str() const { return text; }
  };
  using Groups = std::vector<Group>;

  Pattern(const std::string& text);
  [[nodiscard]] bool is_valid() const { return code_ != nullptr; }
  // False too once it has backtracked a million times.
  [[nodiscard]] bool search(const std::string& text, Groups* groups = nullptr) const;

 private:
  std::shared_ptr<void> code_;
};

}  // namespace pawl::detail

// NOLINTBEGIN(*): these must be spelled as valijson spells them, whose own patterns all have ^ and $.
namespace valijson::std {
using namespace ::std;
using regex = ::pawl::detail::Pattern;
using smatch = regex::Groups;
inline bool regex_search(const string& text, const regex& pattern) { return pattern.search(text); }
inline bool regex_match(const string& text, const regex& pattern) { return pattern.search(text); }
inline bool regex_match(const string& text, smatch& groups, const regex& pattern) {
  return pattern.search(text, &groups);
}
}  // namespace valijson::std
// NOLINTEND(*)
