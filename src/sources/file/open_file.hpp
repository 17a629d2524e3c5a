#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include <pawl/pipeline.hpp>

#include "io/file.hpp"
#include "sources/file/record_reader.hpp"

namespace pawl::detail {

// All that a file source is told.
struct FileOptions {
  std::string pipeline{};
  FileSource source{};
  ReadOptions read{};
  std::filesystem::path directory{};
  std::filesystem::path store{};  // A SQLite file, which is never input, whatever the pattern.

  // The files that the pattern names now, without the store's own and without the markers of complete files.
  [[nodiscard]] Result<std::vector<FoundFile>> find() const;
  // Of the file's folder and of the settings' folder. Both change when all is copied together with the store.
  [[nodiscard]] std::string folder_identity(const std::string& name) const;
  [[nodiscard]] static bool both_folders_differ(std::string_view a, std::string_view b);
};

// A reader, and the file under it.
struct OpenFile {
  [[nodiscard]] static Result<std::unique_ptr<OpenFile>> open(const FileOptions& options, const std::string& name);

  OpenFile(std::unique_ptr<FileStream> stream, const ReadOptions& options);

  const FileStream& file;
  FileStat opened_as;
  Instant opened_at;
  RecordReader reader;
};

}  // namespace pawl::detail
