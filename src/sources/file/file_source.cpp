#include <fmt/core.h>

#include <mutex>

#include "core/text.hpp"
#include "io/system.hpp"
#include "sources/file/file_agenda.hpp"
#include "sources/sources.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

// A followed file with no proper header gets this long to be still at its title.
constexpr Duration header_grace = 5s;
constexpr std::size_t files_per_batch = 200;

class Files final : public Source {
 public:
  Files(FileOptions options, World world)
      : options_{std::move(options)}, world_{std::move(world)}, fence_{options_.pipeline}, agenda_{options_, world_} {}

  Result<> rewind(Tx& tx, bool take_over) override {
    PAWL_TRY(fence_.take(tx, take_over));
    agenda_.reset(PAWL_TRY(load_checkpoints(tx, options_.pipeline)));
    survey_ = {};
    failure_.reset();
    surveyed_ = false;
    next_survey_ = {};
    unfinished_.clear();
    return {};
  }

  Result<Flow> poll(Batch& batch, const Budget& budget) override {
    if (budget.records == 0) return Flow::idle;
    if (budget.closing) return Flow::end;
    if (failure_) return Failure{*std::exchange(failure_, std::nullopt)};
    if (survey_.jobs.empty()) PAWL_TRY(look_around(budget));
    for (FileMark& mark : std::exchange(survey_.marks, {})) add_mark(batch, std::move(mark));

    const Result<> filled = fill(batch, budget);
    publish(budget);
    const bool has_news = batch.position.has_value() || batch.continues || !batch.retraction.shards.empty();
    if (!filled && (!has_news || batch.continues || !batch.retraction.shards.empty())) return Failure{filled.error()};
    if (!filled) failure_ = filled.error();
    if (has_news) return Flow::batch;
    return surveyed_ && survey_.jobs.empty() && !awaits_settling(budget) ? Flow::end : Flow::idle;
  }

  Result<Hold> fence(Tx& tx, const Batch& /*batch*/, RowList& /*rows*/) override { return fence_.hold(tx); }

  Result<> advance(Tx& tx, const Batch& batch, Rows rows) override {
    const std::vector<FileMark> marks = marks_after(batch, rows);
    for (std::size_t i = 0; i < marks.size(); ++i) {
      if (i + 1 < marks.size() && marks[i + 1].partition == marks[i].partition) continue;
      PAWL_TRY(save_checkpoint(tx, options_.pipeline, marks[i].checkpoint()));
    }
    return {};
  }

  void acknowledge(const Batch& /*batch*/, Rows /*rows*/) override { fence_.committed(); }

  [[nodiscard]] SourceStatus status() const override {
    const std::scoped_lock lock{mutex_};
    return status_;
  }
  [[nodiscard]] SourceTraits traits() const override { return {.one_sequence = true}; }

 private:
  [[nodiscard]] bool awaits_settling(const Budget& budget) const {
    return budget.drain && survey_.settles_in > Duration{} &&
           surveyed_at_ + survey_.settles_in <= after(first_survey_, *budget.drain);
  }

  // A run that drains reads the files that it finds at its start, and those that settle within its patience.
  Result<> look_around(const Budget& budget) {
    const Instant begun = world_.clock.now();
    if (begun < next_survey_ || (budget.drain && surveyed_ && !awaits_settling(budget))) return {};
    survey_ = PAWL_TRY(agenda_.survey(!budget.drain));
    if (survey_.spoilt) {
      surveyed_ = false;
      return {};
    }
    surveyed_at_ = world_.clock.now();
    next_survey_ = surveyed_at_ + (10 * (surveyed_at_ - begun));  // A huge folder must not keep a core busy.
    bytes_left_ = 0;
    for (const FileJob& job : survey_.jobs) bytes_left_ += job.file.stat.size;
    if (std::exchange(surveyed_, true)) return {};
    first_survey_ = begun;
    if (!survey_.none_found) return {};
    const std::string& pattern = options_.source.file;
    const std::optional<FileStat> named = stat_file(options_.directory / pattern);
    if (named && !named->regular && !named->folder) {
      return fatal(printable(pattern) +
                   R"(: it is not a regular file; to read a pipe, write `file: "-"` and pipe it in)");
    }
    if (budget.drain && !has_wildcards(pattern) && !named) {
      return fatal(fmt::format("{}: there is no such file in {}; paths are relative to the settings file",
                               printable(pattern), absolute(options_.directory).lexically_normal().string()));
    }
    world_.warn({.message = fmt::format("no file matches {}{}", pattern, budget.drain ? "" : " yet")});
    return {};
  }

  Result<> fill(Batch& batch, const Budget& budget) {
    for (std::size_t files = 0; !survey_.jobs.empty() && files < files_per_batch; ++files) {
      FileJob& job = survey_.jobs.front();
      if (!job.retraction.shards.empty()) {
        if (batch.position.has_value()) break;
        batch.retraction = std::exchange(job.retraction, {});
      }
      const bool replaces = job.replaces;
      const bool continues = job.continues;
      batch.continues = replaces;
      const Result<bool> finished = work_on(job, batch, budget);
      if (!finished) return give_up(finished.error(), budget);
      if (!*finished) break;
      survey_.jobs.pop_front();
      batch.continues = continues;
      if (replaces && !continues) break;
    }
    return {};
  }

  // The other jobs are dropped too, since their order must hold. The store knows where each has to start again.
  Result<> give_up(Error error, const Budget& budget) {
    FileJob job = std::move(survey_.jobs.front());
    const bool moved =
        stat_file(options_.directory / job.file.name).value_or(FileStat{}).identity != job.file.stat.identity;
    const bool unripe = !budget.drain && job.open && job.open->reader.mark().layout.framing == Framing::unknown &&
                        wall_clock().now() - job.open->file.stat().changed() < header_grace;
    survey_.jobs.clear();
    surveyed_ = false;
    if (job.replaces) return fatal(error.message + "; its old rows were kept");
    if (job.open && !job.stands_at_mark && job.open->reader.has_records()) agenda_.finish(std::move(job), {});
    return moved || unripe ? Result<>{} : Failure{std::move(error)};
  }

  Result<> open(FileJob& job) {
    if (!job.open) {
      job.open = PAWL_TRY(OpenFile::open(options_, job.file.name));
      job.stands_at_mark = true;
      if (!PAWL_TRY(job.open->reader.holds(job.mark)))
        return unavailable(printable(job.file.name) + ": it changed while it was opened");
    }
    if (job.open->opened_as.identity != job.file.stat.identity)
      return unavailable(printable(job.file.name) + ": it was replaced");
    if (!std::exchange(job.stands_at_mark, false)) return {};
    job.bytes_counted = job.mark.offset > 0 ? job.open->file.bytes_read() : 0;
    bytes_left_ -= job.bytes_counted;
    return job.open->reader.adopt(job.mark);
  }

  // Returns whether the job is finished.
  Result<bool> work_on(FileJob& job, Batch& batch, const Budget& budget) {
    PAWL_TRY(open(job));
    OpenFile& open = *job.open;
    const FileStat as_of = open.file.stat();
    open.reader.mark().modified_ns = as_of.modified_ns;
    const Reading reading =
        PAWL_TRY(open.reader.read(batch, budget, budget.drain || job.complete ? Ending::drain : Ending::follow));
    const std::int64_t bytes = open.file.bytes_read() - std::exchange(job.bytes_counted, open.file.bytes_read());
    bytes_read_ += bytes;
    bytes_left_ -= bytes;
    if (reading == Reading::more) return false;
    if (open.file.disturbed()) return changed_meanwhile(job);

    const std::optional<std::string> unfinished = open.reader.unfinished();
    if (unfinished && job.replaces) return fatal(*unfinished);
    if (unfinished && !budget.drain && unfinished->contains("never closed") &&
        unfinished_[job.file.name] != *unfinished) {
      world_.warn({.message = "waiting for more", .reason = *unfinished});
    }
    unfinished_.erase(job.file.name);
    if (unfinished) unfinished_[job.file.name] = *unfinished;
    // With a stamp, later runs need not even open the file.
    const bool at_rest = !unfinished && as_of.stamp() == open.opened_as.stamp() &&
                         as_of.stamp_is_sure_at(open.opened_at) && open.file.stat().stamp() == as_of.stamp();
    if (open.reader.has_records() && at_rest) {
      FileMark mark = open.reader.mark();
      mark.stamp = as_of.stamp();
      add_mark(batch, std::move(mark));
    } else if (job.replaces) {
      add_mark(batch, open.reader.has_records() ? open.reader.mark() : job.mark);
    }
    agenda_.finish(std::move(job), as_of);
    return true;
  }

  Result<bool> changed_meanwhile(FileJob& job) {
    if (job.replaces) return fatal(printable(job.file.name) + ": it changed again while it was read");
    survey_.jobs.resize(1);
    surveyed_ = false;
    agenda_.finish(std::move(job), {});
    return true;
  }

  void publish(const Budget& budget) {
    const std::scoped_lock lock{mutex_};
    status_.bytes_read = bytes_read_;
    status_.bytes_left = survey_.jobs.empty() ? 0 : std::max<std::int64_t>(0, bytes_left_);
    if (!budget.drain || !survey_.jobs.empty()) return;
    status_.unfinished = survey_.incomplete;
    for (const auto& [name, why] : unfinished_) status_.unfinished.push_back(why);
  }

  FileOptions options_;
  World world_;
  Fence fence_;

  // These belong to the thread that polls.
  FileAgenda agenda_;
  Survey survey_;
  bool surveyed_ = false;
  Instant first_survey_{};
  Instant surveyed_at_{};
  Instant next_survey_{};
  std::optional<Error> failure_;  // To be told after the batch that was read before it.
  std::map<std::string, std::string> unfinished_;
  std::int64_t bytes_read_ = 0;
  std::int64_t bytes_left_ = 0;

  mutable std::mutex mutex_;
  SourceStatus status_;
};

}  // namespace

std::unique_ptr<Source> make_file_source(FileOptions options, World world) {
  return std::make_unique<Files>(std::move(options), std::move(world));
}

}  // namespace pawl::detail
