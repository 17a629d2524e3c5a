#include "sources/file/file_matching.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"

namespace pawl::detail {
namespace {

constexpr int matched_readers_kept = 8;

class Matcher {
 public:
  Matcher(const FileOptions& options, const FileMarks& marks, std::set<std::int64_t> settled)
      : options_{options}, marks_{marks}, taken_{std::move(settled)} {}

  Result<> match(std::vector<Match>& matches) {
    // The inode comes first, since after a rotation the path is another file's.
    PAWL_TRY(match_by(&FileMark::identity, [](const FoundFile& file) { return file.stat.identity; }, matches));
    PAWL_TRY(match_by(&FileMark::path, [](const FoundFile& file) { return file.name; }, matches));
    for (const auto& [partition, mark] : marks_) {
      if (!taken_.contains(partition) && !mark.path.empty() && mark.offset > 0) loose_.push_back(&mark);
    }
    std::ranges::sort(loose_, {}, &FileMark::offset);
    for (Match& match : matches) {
      if (match.kinship != Kinship::continued && !loose_.empty()) PAWL_TRY(match_as_copy(match));
    }
    // A file is not rewritten if its old content lives on under another name.
    for (Match& match : matches) {
      if (match.kinship == Kinship::rewritten && !taken_.insert(match.partition).second)
        match.kinship = Kinship::stranger;
    }
    for (Match& match : matches) {
      if (match.displaced && taken_.contains(*match.displaced)) match.displaced.reset();
    }
    return {};
  }

 private:
  // Finds the last of `candidates`, which are in the order of their offsets, that the file holds.
  Result<> try_marks(Match& match, const std::vector<const FileMark*>& candidates) {
    Result<std::unique_ptr<OpenFile>> opened = OpenFile::open(options_, match.file.name);
    const FileStat there =
        opened ? (*opened)->opened_as : stat_file(options_.directory / match.file.name).value_or(FileStat{});
    if (there.identity != match.file.stat.identity) return retry("the files are being renamed");
    std::unique_ptr<OpenFile> open = PAWL_TRY(std::move(opened));
    const FileMark* best = nullptr;
    for (const FileMark* mark : candidates) {
      const Result<bool> holds = open->reader.holds(*mark);
      if (!holds)
        return failure(holds.error().outcome, fmt::format("{}: {}", printable(match.file.name), holds.error().message));
      if (*holds) best = mark;
    }
    if (best == nullptr) return {};
    if (match.kinship == Kinship::rewritten) match.displaced = match.partition;
    match.kinship = Kinship::continued;
    match.partition = best->partition;
    taken_.insert(best->partition);
    if (best == candidates.back() && ++readers_ <= matched_readers_kept) match.at_mark = std::move(open);
    return {};
  }

  template <class KeyOf>
  Result<> match_by(std::string FileMark::* member, const KeyOf& key_of, std::vector<Match>& matches) {
    std::map<std::string_view, const FileMark*> index;
    for (const auto& [partition, mark] : marks_) {
      if (!taken_.contains(partition)) index[mark.*member] = &mark;
    }
    for (Match& match : matches) {
      const auto found = index.find(key_of(match.file));
      if (match.kinship == Kinship::continued || found == index.end() || found->second->partition == match.partition)
        continue;
      PAWL_TRY(try_marks(match, {found->second}));
      if (match.kinship != Kinship::stranger) continue;
      match.kinship = Kinship::rewritten;
      match.partition = found->second->partition;
      overwritten_.insert(match.partition);
    }
    return {};
  }

  Result<> match_as_copy(Match& match) {
    const std::string folder = options_.folder_identity(match.file.name);
    const std::filesystem::path parent = std::filesystem::path{match.file.name}.parent_path();
    std::vector<const FileMark*> candidates;
    std::ranges::copy_if(loose_, std::back_inserter(candidates), [&](const FileMark* mark) {
      if (taken_.contains(mark->partition) || mark->partition == match.partition) return false;
      if (overwritten_.contains(mark->partition) || mark->modified_ns == match.file.stat.modified_ns) return true;
      if (is_named_after(match.file.name, mark->path)) return !stat_file(options_.directory / mark->path);
      return FileOptions::both_folders_differ(mark->folder, folder) &&
             std::filesystem::path{mark->path}.parent_path() == parent;
    });
    return candidates.empty() ? Result<>{} : try_marks(match, candidates);
  }

  const FileOptions& options_;
  const FileMarks& marks_;
  std::set<std::int64_t> taken_;
  std::set<std::int64_t> overwritten_;
  std::vector<const FileMark*> loose_;
  int readers_ = 0;
};

}  // namespace

bool is_named_after(std::string_view name, std::string_view original) {
  const bool packed = name.ends_with(".gz") || name.ends_with(".zst");
  if (const std::size_t dot = original.find_last_of("./");
      packed && dot != std::string_view::npos && original[dot] == '.') {
    if (!original.ends_with(".gz") && !original.ends_with(".zst")) original = original.substr(0, dot);
  }
  return name.size() > original.size() && name.starts_with(original) &&
         std::string_view{".-_"}.contains(name[original.size()]);
}

Result<std::vector<Match>> match_files(const FileOptions& options, std::vector<FoundFile> changed,
                                       const FileMarks& marks, std::set<std::int64_t> settled) {
  std::vector<Match> matches;
  matches.reserve(changed.size());
  for (FoundFile& file : changed) matches.push_back({.file = std::move(file)});
  if (!matches.empty()) PAWL_TRY(Matcher(options, marks, std::move(settled)).match(matches));
  return matches;
}

}  // namespace pawl::detail
