#pragma once

// What is to be read next.

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/world.hpp"
#include "sources/file/file_matching.hpp"

namespace pawl::detail {

// One file, from its mark to its end.
struct FileJob {
  FoundFile file{};
  FileMark mark{};
  std::unique_ptr<OpenFile> open{};
  bool stands_at_mark = false;  // `open` does, and has only to adopt it.
  bool complete = false;        // The file is known to be, so its last record need not wait for a line end.
  Retraction retraction{};
  bool replaces = false;   // Its rows go in place of retracted ones,
  bool continues = false;  // as do those of the next job.
  std::int64_t bytes_counted = 0;
};

struct Survey {
  std::vector<FileMark> marks{};  // To store before anything is read: files have moved, or are gone.
  std::deque<FileJob> jobs{};
  std::vector<std::string> incomplete{};  // Files that it may not read yet, each with the reason.
  Duration settles_in{};                  // The shortest time after which one of those may be ready, or 0.
  bool none_found = false;
  bool spoilt = false;  // Files were renamed while it was made: look again.
};

// Remembers the marks, as far as they have been read, and how each file looked then.
class FileAgenda {
 public:
  FileAgenda(const FileOptions& options, const World& world) : options_{options}, world_{world} {}

  void reset(const std::vector<Checkpoint>& checkpoints);
  // Looks at the disk. There must be no job under way.
  [[nodiscard]] Result<Survey> survey(bool following);
  // A job has caught up with its file, or with no `as_of`, has broken off.
  void finish(FileJob job, const FileStat& as_of);

 private:
  struct Seen {
    std::string name;
    std::string stamp;
    std::int64_t partition = -1;
    std::unique_ptr<OpenFile> open{};
  };

  [[nodiscard]] bool is_ready(const FoundFile& file, Survey& survey) const;
  [[nodiscard]] bool may_be_half_a_rotation(const FoundFile& file, const std::map<std::string, bool>& readiness,
                                            Survey& survey) const;
  [[nodiscard]] Result<bool> still_listed(const std::vector<FoundFile>& all) const;
  [[nodiscard]] Result<> plan(std::vector<Match> matches, const std::vector<FoundFile>& all, Survey& survey);
  [[nodiscard]] Result<> plan_replacement(Match& match, const std::vector<FoundFile>& all, Survey& survey,
                                          std::set<std::string>& planned);
  [[nodiscard]] FileJob job_for(FoundFile file, FileMark mark) const;
  [[nodiscard]] FileMark new_mark(const std::string& name);
  void store(FileMark mark, Survey& survey);

  const FileOptions& options_;
  const World& world_;
  FileMarks marks_;
  std::set<std::string> shard_names_;
  std::int64_t next_partition_ = 0;
  std::map<std::string, Seen> seen_;  // By identity.
};

}  // namespace pawl::detail
