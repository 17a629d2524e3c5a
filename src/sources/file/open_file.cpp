#include "sources/file/open_file.hpp"

#include <fmt/core.h>

#include <set>

#include "core/text.hpp"
#include "io/system.hpp"

namespace pawl::detail {

Result<std::vector<FoundFile>> FileOptions::find() const {
  std::vector<FoundFile> files = PAWL_TRY(find_files(directory, source.file));
  std::set<std::string> own;
  for (const char* suffix : {"", "-wal", "-shm", "-journal"}) {
    if (const std::optional<FileStat> stat = stat_file(store.string() + suffix)) own.insert(stat->identity);
  }
  std::erase_if(files, [&](const FoundFile& file) {
    return own.contains(file.stat.identity) || (!source.done_marker.empty() && file.name.ends_with(source.done_marker));
  });
  return files;
}

std::string FileOptions::folder_identity(const std::string& name) const {
  const auto identity = [](const std::filesystem::path& folder) {
    return stat_file(folder).value_or(FileStat{}).identity;
  };
  return identity((directory / name).parent_path()) + "/" + identity(directory);
}

bool FileOptions::both_folders_differ(std::string_view a, std::string_view b) {
  return a.substr(0, a.find('/')) != b.substr(0, b.find('/')) && a.substr(a.find('/') + 1) != b.substr(b.find('/') + 1);
}

Result<std::unique_ptr<OpenFile>> OpenFile::open(const FileOptions& options, const std::string& name) {
  Result<std::unique_ptr<FileStream>> stream = FileStream::open(options.directory / name);
  if (!stream) return unavailable(fmt::format("{}: {}", printable(name), stream.error().message));
  return std::make_unique<OpenFile>(*std::move(stream), options.read);
}

OpenFile::OpenFile(std::unique_ptr<FileStream> stream, const ReadOptions& options)
    : file{*stream},
      opened_as{stream->stat()},
      opened_at{wall_clock().now()},
      reader{narrowed(decompressed(std::move(stream)), options.decoding.encoding), options} {}

}  // namespace pawl::detail
