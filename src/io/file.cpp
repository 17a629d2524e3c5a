#include "io/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "core/check.hpp"
#include "core/text.hpp"
#include "core/units.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t guard_size = 4096;

Failure system_failure() { return unavailable(std::generic_category().message(errno)); }

std::optional<FileStat> stat_at(int descriptor, const char* path, int flags) {
  struct statx found{};
  if (statx(descriptor, path, flags, STATX_BASIC_STATS | STATX_BTIME, &found) != 0) return std::nullopt;
  const auto nanoseconds = [](statx_timestamp time) { return (time.tv_sec * 1'000'000'000) + time.tv_nsec; };
  const std::int64_t born = (found.stx_mask & STATX_BTIME) != 0 ? nanoseconds(found.stx_btime) : 0;
  return FileStat{.identity = fmt::format("{}.{}", found.stx_ino, born),
                  .size = static_cast<std::int64_t>(found.stx_size),
                  .modified_ns = nanoseconds(found.stx_mtime),
                  .changed_ns = nanoseconds(found.stx_ctime),
                  .regular = S_ISREG(found.stx_mode),
                  .folder = S_ISDIR(found.stx_mode)};
}

class StandardInput final : public Stream {
 public:
  // A larger pipe makes for larger batches. Where it is no pipe, this does nothing.
  StandardInput() { fcntl(STDIN_FILENO, F_SETPIPE_SZ, 1 << 20); }

  Result<std::size_t> read(std::span<char> out) override {
    pollfd request{.fd = STDIN_FILENO, .events = POLLIN, .revents = 0};
    if (closed_ || ::poll(&request, 1, 0) <= 0) return 0;
    const ssize_t count = ::read(STDIN_FILENO, out.data(), out.size());
    if (count < 0) return errno == EINTR || errno == EAGAIN ? Result<std::size_t>{0} : system_failure();
    closed_ = count == 0;
    return count;
  }
  [[nodiscard]] Pause pause() const override { return closed_ ? Pause::closed : Pause::pending; }

 private:
  bool closed_ = false;
};

}  // namespace

std::string FileStat::stamp() const { return fmt::format("{}/{}/{}/{}", identity, size, modified_ns, changed_ns); }

std::optional<FileStat> stat_file(const std::filesystem::path& path) { return stat_at(AT_FDCWD, path.c_str(), 0); }

Result<std::string> read_small_file(const std::filesystem::path& path, std::size_t bytes_max) {
  const Owned<std::FILE, std::fclose> file{std::fopen(path.c_str(), "rbe")};
  if (!file) return system_failure();
  std::string text;
  std::array<char, 4096> piece{};
  while (text.size() <= bytes_max && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0)
    text.append(piece.data(), std::fread(piece.data(), 1, piece.size(), file.get()));
  if (std::ferror(file.get()) != 0) return system_failure();
  if (text.size() > bytes_max) return fatal("it is larger than the limit of " + size_text(bytes_max));
  return text;
}

Result<std::string> read_named_file(const std::filesystem::path& path, std::size_t bytes_max) {
  Result<std::string> text = read_small_file(path, bytes_max);
  if (text) return text;
  return fatal(printable(path.lexically_normal().string()) + ": " + text.error().message);
}

Result<std::unique_ptr<FileStream>> FileStream::open(const std::filesystem::path& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return system_failure();
  return std::make_unique<FileStream>(descriptor);
}

FileStream::~FileStream() { ::close(descriptor_); }

FileStat FileStream::stat() const { return stat_at(descriptor_, "", AT_EMPTY_PATH).value_or(FileStat{}); }

bool FileStream::still_holds(std::int64_t offset, const std::string& bytes) const {
  std::string now(bytes.size(), '\0');
  return pread(descriptor_, now.data(), now.size(), offset) == std::ssize(now) && now == bytes;
}

Result<std::size_t> FileStream::read(std::span<char> out) {
  const ssize_t count = pread(descriptor_, out.data(), out.size(), offset_);
  if (count < 0) return system_failure();
  // Checked after the read, so that a truncation just before it cannot slip through.
  disturbed_ = disturbed_ || !still_holds(0, first_) || !still_holds(offset_ - std::ssize(latest_), latest_);
  if (disturbed_) return 0;
  const std::string_view fresh{out.data(), static_cast<std::size_t>(count)};
  first_ += fresh.substr(0, guard_size - first_.size());
  latest_ += fresh.substr(fresh.size() - std::min(fresh.size(), guard_size));
  latest_.erase(0, latest_.size() - std::min(latest_.size(), guard_size));
  offset_ += count;
  return fresh.size();
}

StreamPtr standard_input() { return std::make_unique<StandardInput>(); }

}  // namespace pawl::detail
