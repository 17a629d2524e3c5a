#include "verify/verification.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "config/lookups.hpp"
#include "core/text.hpp"
#include "ops/desk.hpp"
#include "schemas/schema_text.hpp"
#include "store/complaints.hpp"
#include "store/sql_text.hpp"
#include "verify/expected.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t setup_bytes_max = std::size_t{16} << 20U;

// A second's wait does not show what depends on the day.
std::string clock_read_by(const Pipeline& pipeline) {
  std::string sql = lower(record_sql_of(pipeline));
  for (const char* word : {"current_date", "current_timestamp", "current_time", "localtimestamp", "clock_timestamp",
                           "statement_timestamp", "transaction_timestamp"}) {
    if (mentions(sql, word)) return word;
  }
  std::erase_if(sql, is_space);
  for (const char* call : {"now()", "('now'", ",'now'", "date()", "datetime()", "unixepoch()", "julianday()"}) {
    if (sql.contains(call)) return std::string_view{call}.ends_with('\'') ? "'now'" : call;
  }
  return "";
}

class Verifier {
 public:
  Verifier(const Settings& settings, const VerifyChoice& choice)
      : settings_{settings}, scratch_{settings}, choice_{choice} {
    scratch_.kafka.clear();
    scratch_.schema_registry = {};
    scratch_.views.clear();
    if (!choice.store.empty()) scratch_.store = choice.store;
  }

  Result<std::vector<Verification>> run() {
    std::vector<std::string> names;
    std::ranges::transform(settings_.pipelines, std::back_inserter(names), &Pipeline::name);
    for (const std::string& name : choice_.only) {
      if (std::ranges::count(names, name) == 0) return unknown_name("pipeline", name, names);
    }
    if (!choice_.setup_file.empty()) {
      fixture_ = PAWL_TRY(read_named_file(choice_.setup_file, setup_bytes_max));
      fixture_.file = choice_.setup_file;
      fixture_.line = 1;
    }
    std::vector<Verification> all;
    for (const Pipeline& pipeline : settings_.pipelines) {
      if (!choice_.only.empty() && std::ranges::count(choice_.only, pipeline.name) == 0) continue;
      all.push_back(has_database_sink(pipeline)
                        ? PAWL_TRY(verify(pipeline))
                        : Verification{.pipeline = pipeline.name,
                                       .skipped = "its sink is outside the database, and is not called"});
    }
    if (std::ranges::none_of(all, [](const Verification& one) { return one.skipped.empty(); }))
      return fatal("there is no pipeline with a `table`, `sql` or `each` sink to verify");
    const bool all_ran = std::ranges::none_of(all, [](const Verification& one) { return one.finding.has_value(); });
    for (const std::string& file : expected_) {
      if (all_ran && choice_.only.empty() && !compared_.contains(file))
        return fatal(fmt::format("{} names no table that a pipeline owns", printable(file)));
    }
    return all;
  }

 private:
  Result<Verification> verify(const Pipeline& pipeline) {
    for (const std::string& table : tables_of(pipeline)) {
      if (!is_postgres(scratch_.store) || !table.contains('.') || !choice_.store.empty()) continue;
      return fatal(
          fmt::format(R"("{}" writes to "{}", which no scratch schema can stand in for; name an empty database )"
                      "with --store",
                      pipeline.name, table));
    }
    // A sample of Avro or Protobuf is JSON, as `pawl topic consume` prints it.
    Pipeline tried = pipeline;
    if (!choice_.sample.file.empty() && is_binary(format_of(tried.decoding.format, tried.decoding.schema)))
      tried.decoding = {.format = Format::json};
    const Records records = PAWL_TRY(sample_for(settings_, tried, choice_.sample));
    const Batch& batch = *records.batch;
    const Probed probed = PAWL_TRY(probe_pipeline(
        {.settings = scratch_, .pipeline = tried, .records = batch, .fixture = fixture_, .ignored = choice_.ignored}));
    Verification result{
        .pipeline = pipeline.name, .records = batch.size(), .tried = probed.tried, .finding = probed.finding};
    if (records.cut)
      result.notes.push_back(fmt::format("only the first {} were used; see --limit", counted(batch.size(), "record")));
    judge_dead_letters(probed.plain, result);
    if (!result.finding) judge_clock(pipeline, result);
    if (!result.finding) PAWL_TRY(judge_rows(pipeline, probed.plain.contents, records.cut, result));
    if (!result.finding) return result;
    const Complaint complaint = complaint_in(probed.plain.failure);
    if (complaint == Complaint::no_table || complaint == Complaint::no_other_thing) {
      result.finding->advice =
          "The scratch store starts empty. Give the SQL for your own tables and their rows with --setup FILE.";
    }
    for (const Row row : result.finding->records)
      result.smallest.push_back({.origin = batch.origin(row), .text = std::string{batch.entries[row].raw}});
    return result;
  }

  static void judge_dead_letters(const TrialResult& plain, Verification& result) {
    if (plain.counts.dead > 0) {
      result.notes.push_back(
          fmt::format("it made {}. The first: {}", counted(plain.counts.dead, "dead letter"), plain.first_dead_letter));
    }
    if (!result.finding && plain.counts.done == 0)
      result.finding = {.kind = "failure", .problem = "it applied none of the records, so they show nothing"};
  }

  // A job's time to run, or a column that is passed over, may well come from the clock.
  void judge_clock(const Pipeline& pipeline, Verification& result) const {
    const std::string clock = clock_read_by(pipeline);
    if (clock.empty()) return;
    const std::string sql = record_sql_of(pipeline);
    const std::string problem =
        fmt::format("its SQL reads the clock with {}, so a replay on another day may give other rows", clock);
    if (!choice_.ignored.empty() || mentions(sql, "pawl_enqueue") || mentions(sql, "pawl_outbox")) {
      result.notes.push_back(problem);
    } else {
      result.finding = {
          .kind = "clock",
          .problem = problem,
          .advice = "Use a time from the record, or name the column that is meant to differ with --ignore."};
    }
  }

  Result<> judge_rows(const Pipeline& pipeline, const Contents& contents, bool cut, Verification& result) {
    const auto* own = std::get_if<FileSource>(&pipeline.source);
    if (choice_.sample.file.empty() && own == nullptr) return {};
    const auto files =
        PAWL_TRY(expected_files(choice_.sample.file.empty() ? (settings_.directory / own->file).lexically_normal()
                                                            : std::filesystem::path{choice_.sample.file}));
    for (const auto& [table, file] : files) expected_.insert(file);
    for (const TableContent& table : contents) {
      const auto file = files.find(lower(table.name));
      // All pipelines share Pawl's own tables.
      if (file == files.end() || (table.name.starts_with("pawl_") && !mentions(record_sql_of(pipeline), table.name)))
        continue;
      if (cut) {
        return fatal(
            fmt::format("{} is for the whole sample, which is over --limit; raise that", printable(file->second)));
      }
      compared_.insert(file->second);
      result.tried.push_back(file->second);
      std::vector<Mismatch> found = PAWL_TRY(compare_with_expected(
          file->second, table, pipeline, is_postgres(scratch_.store) ? Dialect::postgres : Dialect::sqlite));
      if (found.empty()) continue;
      result.finding = {.kind = "expected",
                        .problem = "the rows are not those of " + file->second,
                        .first_label = "expected",
                        .second_label = "got",
                        .mismatches = std::move(found)};
      break;
    }
    return {};
  }

  const Settings& settings_;
  Settings scratch_;
  const VerifyChoice& choice_;
  Sql fixture_;
  std::set<std::string> expected_;
  std::set<std::string> compared_;
};

}  // namespace

Result<std::vector<Verification>> verify_pipelines(const Settings& settings, const VerifyChoice& choice) {
  return Verifier{settings, choice}.run();
}

}  // namespace pawl::detail
