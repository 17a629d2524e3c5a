#pragma once

// The files of a file sink. The store cannot fence a file, so one process holds a lock on it, and the store has the
// length that has committed. Whatever lies past that is cut off before more is written.
//
// With rotation, no transaction writes to two files, and the next is begun only once all of the last has committed.

#include <cstdint>
#include <filesystem>
#include <string>

#include <pawl/pipeline.hpp>

#include "io/descriptor.hpp"
#include "store/tx.hpp"

namespace pawl::detail {

class OutputFiles {
 public:
  OutputFiles(std::string pipeline, FileSink sink, const std::filesystem::path& directory);

  // `unavailable` while another process has them.
  [[nodiscard]] Result<> lock();
  void unlock();
  // Cuts the file back to what has committed. One that the store does not know yet is added to.
  [[nodiscard]] Result<> recover(Tx& tx);
  // Writes and syncs. If the lines do not fit, the first call of a transaction goes on to the next file.
  [[nodiscard]] Result<> append(Tx& tx, std::string_view lines);
  // How much may be written at once: what the file at hand has left, or else, if `first` does not fit, a whole one.
  [[nodiscard]] std::size_t room(std::size_t first) const;

 private:
  struct Extent {
    std::int64_t number = 1;
    std::int64_t length = 0;
  };

  [[nodiscard]] std::filesystem::path path_of(std::int64_t number) const;
  [[nodiscard]] Result<std::optional<Extent>> load(Tx& tx) const;
  [[nodiscard]] Result<> save(Tx& tx, Extent extent);
  [[nodiscard]] Result<Extent> adopt() const;
  [[nodiscard]] Result<> open_at(Extent extent);
  [[nodiscard]] Failure trouble(std::string_view what, const std::filesystem::path& path) const;

  std::string pipeline_;
  FileSink sink_;
  std::filesystem::path path_;
  std::string key_;  // In the store.
  Descriptor lock_;
  Descriptor file_;
  std::int64_t length_ = 0;
  std::uint64_t written_in_ = 0;
};

}  // namespace pawl::detail
