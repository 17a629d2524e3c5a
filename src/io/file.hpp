#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <pawl/clock.hpp>

#include "io/stream.hpp"

namespace pawl::detail {

struct FileStat {
  std::string identity{};  // Inode and time of birth, since inodes are reused. A rename keeps it.
  std::int64_t size = 0;
  std::int64_t modified_ns = 0;
  std::int64_t changed_ns = 0;  // Unlike the time above, no program can set it back.
  bool regular = false;
  bool folder = false;

  // Differs once the file has been touched in any way.
  [[nodiscard]] std::string stamp() const;
  // Whether any change after `then` would show in the stamp. One within the same tick of the file system's clock might
  // not.
  [[nodiscard]] bool stamp_is_sure_at(Instant then) const { return then - changed() > std::chrono::milliseconds{20}; }
  [[nodiscard]] Instant changed() const { return Instant{Duration{changed_ns / 1000}}; }
};

[[nodiscard]] std::optional<FileStat> stat_file(const std::filesystem::path& path);

// A whole file of at most `bytes_max`.
[[nodiscard]] Result<std::string> read_small_file(const std::filesystem::path& path, std::size_t bytes_max);
// The same for one that the user has named: any failure is `fatal`, and says which file.
[[nodiscard]] Result<std::string> read_named_file(const std::filesystem::path& path, std::size_t bytes_max);

// A file read from its start, which may grow meanwhile.
class FileStream final : public Stream {
 public:
  [[nodiscard]] static Result<std::unique_ptr<FileStream>> open(const std::filesystem::path& path);
  explicit FileStream(int descriptor) : descriptor_{descriptor} {}
  FileStream(const FileStream&) = delete;
  FileStream& operator=(const FileStream&) = delete;
  ~FileStream() override;

  // Gives nothing more once the file is `disturbed`.
  Result<std::size_t> read(std::span<char> out) override;
  [[nodiscard]] Pause pause() const override { return disturbed_ ? Pause::pending : Pause::caught_up; }

  // Whether the first or the latest bytes read have since changed, so that what follows them may not belong.
  [[nodiscard]] bool disturbed() const { return disturbed_; }
  [[nodiscard]] std::int64_t bytes_read() const { return offset_; }
  [[nodiscard]] FileStat stat() const;

 private:
  [[nodiscard]] bool still_holds(std::int64_t offset, const std::string& bytes) const;

  int descriptor_;
  std::int64_t offset_ = 0;
  std::string first_;
  std::string latest_;
  bool disturbed_ = false;
};

[[nodiscard]] StreamPtr standard_input();

struct FoundFile {
  std::string name;  // As the pattern spells it.
  FileStat stat;
};

// The regular files that a pattern names, in the order that people expect (part-2 before part-10), each once
// however many links lead to it. It takes *, ?, [a-z] and ** for any folders; a folder means the files in it.
[[nodiscard]] Result<std::vector<FoundFile>> find_files(const std::filesystem::path& base, const std::string& pattern);
// Whether a file of this path would be among them, as far as the two texts tell.
[[nodiscard]] bool may_match(const std::string& pattern, const std::string& path);
[[nodiscard]] bool has_wildcards(std::string_view pattern);

}  // namespace pawl::detail
