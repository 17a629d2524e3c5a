#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "core/check.hpp"
#include "io/file.hpp"

namespace pawl::detail {
namespace {

namespace fs = std::filesystem;

// glob(3) has no **, and would read the base folder's own name as a pattern.
class Search {
 public:
  explicit Search(const fs::path& base) : base_{base} {}

  Result<> visit(const fs::path& name, std::span<const std::string> parts) {
    if (parts.empty()) {
      if (std::optional<FileStat> stat = stat_file(base_ / name); stat && stat->regular) {
        found.push_back({.name = name.lexically_normal(), .stat = *std::move(stat)});
      }
      return {};
    }
    const std::string& part = parts.front();
    if (!has_wildcards(part) || stat_file(base_ / name / part)) return visit(name / part, parts.subspan(1));
    if (part == "**") PAWL_TRY(visit(name, parts.subspan(1)));

    std::error_code error;
    for (fs::directory_iterator entry{base_ / name, error}; !error && entry != end(entry); entry.increment(error)) {
      const fs::path child = entry->path().filename();
      if (fnmatch(part.c_str(), child.c_str(), FNM_PERIOD) != 0) continue;
      std::error_code gone;
      const bool descend = part == "**" && entry->is_directory(gone) && !entry->is_symlink(gone);
      if (descend) {
        PAWL_TRY(visit(name / child, parts));
      } else if (part != "**" || parts.size() == 1) {
        PAWL_TRY(visit(name / child, parts.subspan(1)));
      }
    }
    if (!error || error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory) return {};
    return unavailable(fmt::format("{}: {}", (base_ / name).string(), error.message()));
  }

  std::vector<FoundFile> found;

 private:
  const fs::path& base_;
};

}  // namespace

bool may_match(const std::string& pattern, const std::string& path) {
  const std::string wanted = std::filesystem::path{pattern}.lexically_normal();
  const std::filesystem::path file = std::filesystem::path{path}.lexically_normal();
  return fnmatch(wanted.c_str(), file.c_str(), wanted.contains("**") ? 0 : FNM_PATHNAME) == 0 ||
         (file.parent_path() / "").lexically_normal() == (std::filesystem::path{wanted} / "").lexically_normal();
}

bool has_wildcards(std::string_view pattern) { return pattern.find_first_of("*?[") != std::string_view::npos; }

Result<std::vector<FoundFile>> find_files(const fs::path& base, const std::string& pattern) {
  std::vector<std::string> parts;
  for (const fs::path& part : fs::path{pattern}) {
    if (!part.empty()) parts.push_back(part);
  }
  if (const std::optional<FileStat> stat = stat_file(base / pattern); stat && stat->folder) parts.emplace_back("*");

  Search search{base};
  PAWL_TRY(search.visit({}, parts));
  std::ranges::sort(search.found, [](const FoundFile& a, const FoundFile& b) {
    return strverscmp(a.name.c_str(), b.name.c_str()) < 0;
  });
  std::set<std::string> identities;
  std::erase_if(search.found, [&](const FoundFile& file) { return !identities.insert(file.stat.identity).second; });
  return std::move(search.found);
}

}  // namespace pawl::detail
