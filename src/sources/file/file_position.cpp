#include "sources/file/file_position.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/text.hpp"

namespace pawl::detail {
namespace {

// The stored marks, by the file that each seems to belong to.
class MarkIndex {
 public:
  explicit MarkIndex(const std::vector<Checkpoint>& stored) {
    for (const Checkpoint& checkpoint : stored) {
      const FileMark mark = FileMark::from(checkpoint);
      by_identity_[mark.identity] = by_path_[mark.path] = mark;
    }
  }

  [[nodiscard]] const FileMark* find(const FoundFile& file) const {
    if (const auto found = by_identity_.find(file.stat.identity); found != by_identity_.end()) return &found->second;
    const auto found = by_path_.find(file.name);
    return found != by_path_.end() ? &found->second : nullptr;
  }

 private:
  std::map<std::string, FileMark> by_identity_;
  std::map<std::string, FileMark> by_path_;
};

Result<FileMark> mark_before(const FileOptions& options, FileMark mark, const FileTarget& target) {
  const std::unique_ptr<OpenFile> open = PAWL_TRY(OpenFile::open(options, mark.path));
  PAWL_TRY(open->reader.adopt(mark));
  Batch batch;
  for (Reading reading = Reading::more; reading == Reading::more; batch.clear()) {
    reading = PAWL_TRY(open->reader.read(batch, {.records = 10'000, .bytes = std::size_t{4} << 20U}, Ending::drain));
    Row row = 0;
    while (row < batch.size() && batch.entries[row].line < target.line.value_or(INT64_MAX) &&
           batch.entries[row].offset < target.offset.value_or(INT64_MAX)) {
      ++row;
    }
    if (row > 0) mark = segments_of(batch).front().mark_after(batch, row - 1);
    if (row < batch.size()) break;
  }
  return mark;
}

}  // namespace

Result<std::vector<Checkpoint>> seek_files(const FileOptions& options, const std::vector<Checkpoint>& stored,
                                           const std::string& name, const FileTarget& target) {
  std::vector<FoundFile> files = PAWL_TRY(options.find());
  if (!name.empty()) {
    const std::string identity = stat_file(options.directory / name).value_or(FileStat{}).identity;
    std::erase_if(files, [&](const FoundFile& file) { return file.stat.identity != identity; });
    if (files.empty())
      return fatal(fmt::format("{} is not one of the files that match {}", printable(name), options.source.file));
  }
  const MarkIndex index{stored};
  std::int64_t next_partition = stored.empty() ? 0 : std::ranges::max(stored, {}, &Checkpoint::partition).partition + 1;
  std::vector<Checkpoint> moved;
  for (const FoundFile& file : files) {
    const FileMark* known = index.find(file);
    FileMark mark =
        known != nullptr ? known->restarted() : FileMark{.shard = printable(file.name), .partition = next_partition++};
    if (known == nullptr && std::ranges::count(stored, mark.shard, &Checkpoint::shard) > 0) {
      mark.shard += fmt::format("#{}", mark.partition);
    }
    mark.path = file.name;
    mark.identity = file.stat.identity;
    mark.folder = options.folder_identity(file.name);
    mark.tagged = known != nullptr ? known->tagged : options.source.rewritten == Rewritten::replace;
    moved.push_back(PAWL_TRY(mark_before(options, mark, target)).checkpoint());
  }
  return moved;
}

Result<FileBacklog> file_backlog(const FileOptions& options, const std::vector<Checkpoint>& stored) {
  const MarkIndex index{stored};
  FileBacklog backlog;
  for (const FoundFile& file : PAWL_TRY(options.find())) {
    const FileMark* mark = index.find(file);
    if (mark != nullptr && mark->stamp == file.stat.stamp()) continue;
    const bool packed = file.name.ends_with(".gz") || file.name.ends_with(".zst");
    const std::int64_t left = file.stat.size - (mark == nullptr || packed ? 0 : mark->offset);
    if (left <= 0) continue;
    ++backlog.files;
    backlog.bytes += left;
  }
  return backlog;
}

}  // namespace pawl::detail
