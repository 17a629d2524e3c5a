#include "sources/file/file_agenda.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "io/system.hpp"

namespace pawl::detail {
namespace {

// A followed file below this size is checked whole at each change. A larger one keeps its reader, which checks only
// its first and its latest bytes until the next start.
constexpr std::int64_t checked_whole_below = std::int64_t{8} << 20U;
constexpr std::ptrdiff_t readers_kept = 64;

// Long enough for a program to take its next step: to remove or truncate what it has just copied, or to go on writing.
constexpr Duration moment = std::chrono::seconds{2};

bool has_rested(const FoundFile& file, Duration needed, Survey& survey) {
  const Duration left = std::min(needed, needed - (wall_clock().now() - file.stat.changed()));
  if (left <= Duration{}) return true;
  survey.incomplete.push_back(
      fmt::format("{}: it has changed within the last {}", printable(file.name), duration_text(needed)));
  survey.settles_in = survey.settles_in == Duration{} ? left : std::min(survey.settles_in, left);
  return false;
}

Failure rewritten(const FoundFile& file, const FileMark& mark) {
  return fatal(fmt::format(
      "{}: the part that was already read (up to line {}) has changed. If it is a log that was truncated, set "
      "`rewritten: reread`; if it is a corrected file, set `rewritten: replace` to swap its rows",
      printable(file.name), grouped(std::max<std::int64_t>(1, mark.lines))));
}

}  // namespace

void FileAgenda::reset(const std::vector<Checkpoint>& checkpoints) {
  marks_.clear();
  shard_names_.clear();
  seen_.clear();
  next_partition_ = 0;
  for (const Checkpoint& checkpoint : checkpoints) {
    FileMark mark = FileMark::from(checkpoint);
    if (mark.path == "-") continue;
    if (!mark.stamp.empty())
      seen_[mark.identity] = {.name = mark.path, .stamp = mark.stamp, .partition = mark.partition};
    shard_names_.insert(mark.shard);
    next_partition_ = std::max(next_partition_, mark.partition + 1);
    marks_[checkpoint.partition] = std::move(mark);
  }
}

bool FileAgenda::is_ready(const FoundFile& file, Survey& survey) const {
  const FileSource& source = options_.source;
  if (!source.done_marker.empty() && !stat_file(options_.directory / (file.name + source.done_marker))) {
    survey.incomplete.push_back(fmt::format("{0}: it waits for {0}{1}", printable(file.name), source.done_marker));
    return false;
  }
  return has_rested(file, source.settle, survey);
}

// A new file that is named after a known one may be its copy, and that one about to be removed or truncated.
bool FileAgenda::may_be_half_a_rotation(const FoundFile& file, const std::map<std::string, bool>& readiness,
                                        Survey& survey) const {
  return std::ranges::any_of(marks_, [&](const auto& entry) {
    const std::string& original = entry.second.path;
    if (!is_named_after(file.name, original) || !readiness.contains(original)) return false;
    return !readiness.at(original) || !has_rested(file, moment, survey);
  });
}

Result<bool> FileAgenda::still_listed(const std::vector<FoundFile>& all) const {
  std::set<std::string> names;
  for (const FoundFile& file : all) names.insert(file.name + '\0' + file.stat.identity);
  std::set<std::string> marked;
  for (const auto& [partition, mark] : marks_) marked.insert(mark.identity);
  const std::vector<FoundFile> again = PAWL_TRY(options_.find());
  return std::ranges::all_of(again, [&](const FoundFile& file) {
    return !marked.contains(file.stat.identity) || names.contains(file.name + '\0' + file.stat.identity);
  });
}

Result<Survey> FileAgenda::survey(bool following) {
  const std::vector<FoundFile> all = PAWL_TRY(options_.find());
  Survey survey{.none_found = all.empty()};
  std::vector<FoundFile> changed;
  std::set<std::int64_t> settled;
  std::map<std::string, Seen> still_seen;
  std::map<std::string, bool> readiness;
  for (const FoundFile& file : all) {
    auto node = seen_.extract(file.stat.identity);
    Seen* seen = node && node.mapped().name == file.name ? &node.mapped() : nullptr;
    const bool untouched = seen != nullptr && seen->stamp == file.stat.stamp();
    const bool ready = readiness[file.name] = untouched || is_ready(file, survey);
    if (untouched || !ready) {
      if (!node) continue;
      settled.insert(node.mapped().partition);
      still_seen.insert(std::move(node));
    } else if (seen != nullptr && seen->open && file.stat.size > seen->open->file.bytes_read()) {
      settled.insert(seen->partition);
      survey.jobs.push_back(job_for(file, seen->open->reader.mark()));
      survey.jobs.back().open = std::move(seen->open);
    } else {
      changed.push_back(file);
    }
  }
  seen_ = std::move(still_seen);
  Result<std::vector<Match>> matched = match_files(options_, std::move(changed), marks_, std::move(settled));
  if (!matched && matched.error().outcome == Outcome::retry) return Survey{.spoilt = true};
  if (!matched) return Failure{matched.error()};
  std::vector<Match>& matches = *matched;
  // A listing can miss a file that is renamed meanwhile, whose mark must not be given up for that.
  const auto ends_a_mark = [](const Match& match) { return match.kinship == Kinship::rewritten || match.displaced; };
  if (std::ranges::any_of(matches, ends_a_mark) && !PAWL_TRY(still_listed(all))) return Survey{.spoilt = true};
  std::erase_if(matches, [&](const Match& match) {
    if (match.kinship == Kinship::stranger) return may_be_half_a_rotation(match.file, readiness, survey);
    const bool swaps = match.kinship == Kinship::rewritten && options_.source.rewritten == Rewritten::replace;
    return swaps && following && !has_rested(match.file, moment, survey);
  });
  PAWL_TRY(plan(std::move(matches), all, survey));
  return survey;
}

FileJob FileAgenda::job_for(FoundFile file, FileMark mark) const {
  const FileSource& source = options_.source;
  mark.path = file.name;
  mark.identity = file.stat.identity;
  mark.folder = options_.folder_identity(file.name);
  mark.modified_ns = file.stat.modified_ns;
  mark.tagged = source.rewritten == Rewritten::replace && (mark.tagged || mark.offset == 0);
  return {.file = std::move(file),
          .mark = std::move(mark),
          .complete = source.settle > Duration{} || !source.done_marker.empty()};
}

FileMark FileAgenda::new_mark(const std::string& name) {
  FileMark mark{.shard = printable(name), .partition = next_partition_++};
  while (shard_names_.contains(mark.shard)) mark.shard += fmt::format("#{}", mark.partition);
  return mark;
}

void FileAgenda::store(FileMark mark, Survey& survey) {
  marks_[mark.partition] = mark;
  survey.marks.push_back(std::move(mark));
}

// What was begun comes first, so that a rotated log's last lines precede its successor's first.
Result<> FileAgenda::plan(std::vector<Match> matches, const std::vector<FoundFile>& all, Survey& survey) {
  const Rewritten policy = options_.source.rewritten;
  for (const Match& match : matches) {
    if (match.kinship == Kinship::rewritten && policy == Rewritten::stop)
      return rewritten(match.file, marks_.at(match.partition));
  }
  for (const Match& match : matches) {
    if (match.displaced) store(marks_.at(*match.displaced).retired(), survey);
    if (match.kinship != Kinship::continued) continue;
    const FileMark& mark = marks_.at(match.partition);
    if (mark.path != match.file.name || mark.identity != match.file.stat.identity)
      store(job_for(match.file, mark).mark, survey);
  }
  std::set<std::string> planned;
  for (Match& match : matches) {
    if (match.kinship == Kinship::rewritten && policy == Rewritten::replace && !planned.contains(match.file.name)) {
      PAWL_TRY(plan_replacement(match, all, survey, planned));
    }
  }
  for (Match& match : matches) {
    if (match.kinship != Kinship::continued || planned.contains(match.file.name)) continue;
    survey.jobs.push_back(job_for(match.file, marks_.at(match.partition)));
    survey.jobs.back().stands_at_mark = match.at_mark != nullptr;
    survey.jobs.back().open = std::move(match.at_mark);
  }
  for (const Match& match : matches) {
    if (match.kinship == Kinship::continued || planned.contains(match.file.name)) continue;
    if (match.kinship == Kinship::rewritten) {
      world_.warn({.message = "reading a rewritten file again from its start", .position = printable(match.file.name)});
      store(marks_.at(match.partition).retired(), survey);
    }
    survey.jobs.push_back(job_for(match.file, new_mark(match.file.name)));
  }
  return {};
}

// Rows that were loaded before `replace` was set name no file, so all such files are swapped together, once.
Result<> FileAgenda::plan_replacement(Match& match, const std::vector<FoundFile>& all, Survey& survey,
                                      std::set<std::string>& planned) {
  Retraction retraction{.unmarked = !marks_.at(match.partition).tagged};
  std::deque<FileJob> jobs;
  for (const auto& [partition, mark] : marks_) {
    if (partition != match.partition && (!retraction.unmarked || mark.tagged)) continue;
    const auto file =
        std::ranges::find(all, partition == match.partition ? match.file.name : mark.path, &FoundFile::name);
    if (file == all.end()) {
      return fatal(fmt::format(
          "{}: its rows cannot be told from those of {}, which was loaded before `rewritten: replace` was set "
          "and is gone. Restore that file, or start anew with `pawl pipeline reset {}`",
          printable(match.file.name), mark.shard, options_.pipeline));
    }
    retraction.shards.push_back(mark.as_shard());
    planned.insert(file->name);
    jobs.push_back(job_for(*file, mark.restarted()));
    jobs.back().replaces = jobs.back().continues = jobs.back().complete = true;
  }
  world_.info({.message = "replacing the rows of a rewritten file", .position = printable(match.file.name)});
  jobs.front().retraction = std::move(retraction);
  jobs.back().continues = false;
  std::erase_if(survey.jobs, [&](const FileJob& job) { return !job.replaces && planned.contains(job.file.name); });
  std::ranges::move(jobs, std::back_inserter(survey.jobs));
  return {};
}

void FileAgenda::finish(FileJob job, const FileStat& as_of) {
  RecordReader& reader = job.open->reader;
  const FileMark& mark = reader.mark();
  const bool stored = reader.has_records() || job.replaces;
  if (stored) {
    marks_[mark.partition] = reader.has_records() ? mark : job.mark;
    shard_names_.insert(mark.shard);
  }
  // A change within the clock's tick would not show in the stamp, so a file that fresh is looked at once more.
  const bool fresh = !as_of.stamp_is_sure_at(job.open->opened_at);
  Seen seen{.name = mark.path,
            .stamp = job.open->file.disturbed() || fresh ? "" : as_of.stamp(),
            .partition = stored ? mark.partition : -1};
  const bool worth_keeping = as_of.regular && mark.offset >= checked_whole_below && !reader.spent() &&
                             !job.open->file.disturbed() && !mark.open_ended;
  if (worth_keeping &&
      std::ranges::count_if(seen_, [](const auto& entry) { return entry.second.open != nullptr; }) < readers_kept) {
    seen.open = std::move(job.open);
    seen.stamp = as_of.stamp();
  }
  seen_[as_of.identity] = std::move(seen);
}

}  // namespace pawl::detail
