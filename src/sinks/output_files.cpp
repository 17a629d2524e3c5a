#include "sinks/output_files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include <cerrno>
#include <system_error>

#include "core/text.hpp"
#include "io/file.hpp"

namespace pawl::detail {

OutputFiles::OutputFiles(std::string pipeline, FileSink sink, const std::filesystem::path& directory)
    : pipeline_{std::move(pipeline)},
      sink_{std::move(sink)},
      path_{(directory / sink_.file).lexically_normal()},
      key_{std::filesystem::path{sink_.file}.lexically_normal().string() + (sink_.rotate > 0 ? "/rotated" : "")} {}

std::filesystem::path OutputFiles::path_of(std::int64_t number) const {
  if (sink_.rotate == 0) return path_;
  return path_.parent_path() / fmt::format("{}.{:06}{}", path_.stem().string(), number, path_.extension().string());
}

Failure OutputFiles::trouble(std::string_view what, const std::filesystem::path& path) const {
  const bool lasting = errno == EISDIR || errno == ENOTDIR || errno == EINVAL || errno == ENAMETOOLONG;
  return failure(
      lasting ? Outcome::fatal : Outcome::unavailable,
      fmt::format("cannot {} {}: {}", what, printable(path.string()), std::generic_category().message(errno)));
}

Result<> OutputFiles::lock() {
  if (lock_.is_open()) return {};
  std::error_code shows_below;
  create_directories(path_.parent_path(), shows_below);
  const std::filesystem::path path = path_.parent_path() / ("." + path_.filename().string() + ".lock");
  Descriptor file{open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)};
  if (!file.is_open()) return trouble("create", path);
  if (flock(file.get(), LOCK_EX | LOCK_NB) != 0)
    return unavailable(fmt::format("another process is writing {}", printable(path_.string())));
  lock_ = std::move(file);
  return {};
}

void OutputFiles::unlock() {
  file_.close();
  lock_.close();
}

Result<std::optional<OutputFiles::Extent>> OutputFiles::load(Tx& tx) const {
  const Table table = PAWL_TRY(
      tx.query("SELECT number, length FROM pawl_outputs WHERE pipeline = $1 AND path = $2", {pipeline_, key_}));
  if (table.rows.empty()) return std::nullopt;
  return Extent{.number = table.rows[0][0].integer(), .length = table.rows[0][1].integer()};
}

Result<> OutputFiles::save(Tx& tx, Extent extent) {
  length_ = extent.length;
  PAWL_TRY(tx.execute(R"(
    INSERT INTO pawl_outputs (pipeline, path, number, length) VALUES ($1, $2, $3, $4)
    ON CONFLICT (pipeline, path) DO UPDATE SET number = excluded.number, length = excluded.length)",
                      {pipeline_, key_, extent.number, extent.length}));
  return {};
}

Result<OutputFiles::Extent> OutputFiles::adopt() const {
  Extent extent;
  if (sink_.rotate == 0) {
    extent.length = stat_file(path_).value_or(FileStat{}).size;
    const Descriptor file{open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (char last = 0; extent.length > 0 && pread(file.get(), &last, 1, extent.length - 1) == 1 && last != '\n') {
      return fatal(fmt::format("{} is there already, and its last line has no end; move it away, or end that line",
                               printable(path_.string())));
    }
    return extent;
  }
  const std::size_t lead = path_.stem().string().size() + 1;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator{"." / path_.parent_path(), missing}) {
    const std::string name = entry.path().filename();
    const std::int64_t number = name.size() > lead ? std::strtoll(&name[lead], nullptr, 10) : 0;
    if (number >= extent.number && number < INT32_MAX && path_of(number).filename() == name) extent.number = number + 1;
  }
  return extent;
}

// It is opened anew each time, so that nothing is written to a file that has been removed or renamed.
Result<> OutputFiles::open_at(Extent extent) {
  const std::filesystem::path path = path_of(extent.number);
  const std::optional<FileStat> stat = stat_file(path);
  if (stat && !stat->regular) {
    return fatal(
        fmt::format("{} is not a regular file; for standard output, write `file: \"-\"`", printable(path.string())));
  }
  const std::int64_t size = stat ? stat->size : 0;
  if (size < extent.length) {
    return fatal(fmt::format("{} is shorter than what was committed to it: {} of {}. Put it back, or name another file",
                             printable(path.string()), grouped(size), counted(extent.length, "byte")));
  }
  file_ = Descriptor{open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_APPEND, 0666)};
  if (!file_.is_open() || (size > extent.length && ftruncate(file_.get(), extent.length) != 0))
    return trouble("open", path);
  if (stat) return {};
  const Descriptor folder{open(("." / path.parent_path()).c_str(), O_RDONLY | O_CLOEXEC)};
  return fsync(folder.get()) == 0 ? Result<>{} : trouble("sync the folder of", path);
}

Result<> OutputFiles::recover(Tx& tx) {
  const std::optional<Extent> stored = PAWL_TRY(load(tx));
  Extent extent = stored ? *stored : PAWL_TRY(adopt());
  if (stored && sink_.rotate > 0 && stat_file(path_of(extent.number + 1))) extent = {.number = extent.number + 1};
  PAWL_TRY(open_at(extent));
  return save(tx, extent);
}

std::size_t OutputFiles::room(std::size_t first) const {
  const auto used = static_cast<std::size_t>(length_);
  return sink_.rotate == 0 ? SIZE_MAX : used + first > sink_.rotate ? sink_.rotate : sink_.rotate - used;
}

Result<> OutputFiles::append(Tx& tx, std::string_view lines) {
  const std::optional<Extent> stored = PAWL_TRY(load(tx));
  PAWL_CHECK(stored.has_value() && lock_.is_open());
  Extent extent = *stored;
  const bool first = std::exchange(written_in_, tx.serial()) != tx.serial();
  const bool full = first && extent.length > 0 && extent.length + lines.size() > sink_.rotate;
  if (sink_.rotate > 0 && stat_file(path_of(extent.number + 1))) {
    extent = {.number = extent.number + 1};
  } else if (sink_.rotate > 0 && full) {
    PAWL_TRY(open_at(extent));
    if (fdatasync(file_.get()) != 0) return trouble("sync", path_of(extent.number));
    extent = {.number = extent.number + 1};
  }
  PAWL_TRY(open_at(extent));
  extent.length += std::ssize(lines);
  for (ssize_t count = 0; !lines.empty(); lines.remove_prefix(count)) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given.
    count = write(file_.get(), lines.data(), lines.size());
    if (count < 0) return trouble("write", path_of(extent.number));
  }
  if (fdatasync(file_.get()) != 0) return trouble("sync", path_of(extent.number));
  return save(tx, extent);
}

}  // namespace pawl::detail
