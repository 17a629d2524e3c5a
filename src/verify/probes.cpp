#include "verify/probes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/text.hpp"
#include "io/system.hpp"
#include "verify/records.hpp"
#include "verify/shrinking.hpp"

namespace pawl::detail {
namespace {

using namespace std::chrono_literals;

constexpr Duration clock_tick = 1050ms;  // SQLite's CURRENT_TIMESTAMP counts whole seconds.
constexpr std::size_t crashed_batches = 6;

struct PlainRun {
  TrialResult result;
  Instant ended;
};

using Found = Result<std::optional<Flaw>>;
// Is given some records, and what they give in one batch.
using Probe = std::function<Found(const RowList&, const PlainRun&)>;

// For each table and column, how many numbers it holds.
std::vector<std::int64_t> count_numbers(const Contents& contents) {
  std::vector<std::int64_t> counts;
  for (const TableContent& table : contents) {
    for (std::size_t at = 0; at < table.columns.size(); ++at) {
      const bool has_text = std::ranges::any_of(
          table.rows, [at](const Values& row) { return std::holds_alternative<std::string>(row[at].variant()); });
      counts.push_back(
          has_text ? 0 : std::ranges::count_if(table.rows, [at](const Values& row) { return !row[at].is_null(); }));
    }
  }
  return counts;
}

std::size_t count_rows(const Contents& contents) {
  std::size_t rows = 0;
  for (const TableContent& table : contents) rows += table.rows.size();
  return rows;
}

class Prober {
 public:
  explicit Prober(const Subject& subject) : subject_{subject} {
    const std::vector<Field>& fields = subject.pipeline.fields;
    const BatchPtr batch = decoded(subject.records, ReadOptions::of(subject.pipeline));
    for (Row row = 0; row < batch->size(); ++row) {
      bool lacks = false;
      for (std::size_t at = 0; at < fields.size() && !batch->faults.contains(row) && !batch->entries[row].deleted;
           ++at) {
        const Type type = fields[at].type;
        lacks |=
            (type == Type::integer || type == Type::real || type == Type::decimal) && batch->cell(row, at).is_null();
      }
      if (lacks) lacking_.push_back(row);
    }
  }

  Result<Probed> run() {
    RowList all(subject_.records.size());
    std::iota(all.begin(), all.end(), 0);
    const PlainRun plain = PAWL_TRY(run_plain(all));
    Probed probed{.plain = plain.result};
    if (!plain.result.failure.empty()) {
      probed.finding = Flaw{.kind = "failure", .problem = "it stopped: " + plain.result.failure};
      return probed;
    }
    for (const auto& [name, probe] : probes()) {
      probed.tried.push_back(name);
      probed.finding = PAWL_TRY(probe(all, plain));
      if (!probed.finding) continue;
      const RowList fewest = PAWL_TRY(shrink(all, [&](const RowList& rows) -> Result<bool> {
        const PlainRun of_these = PAWL_TRY(run_plain(rows));
        std::optional<Flaw> found = of_these.result.failure.empty() ? PAWL_TRY(probe(rows, of_these)) : std::nullopt;
        if (found) probed.finding = found;
        return found.has_value();
      }));
      probed.finding->records = fewest;
      break;
    }
    return probed;
  }

 private:
  [[nodiscard]] Result<PlainRun> run_plain(const RowList& rows) const {
    TrialResult result = PAWL_TRY(run_trial(subject_, {.order = rows}));
    return PlainRun{.result = std::move(result), .ended = steady_clock().now()};
  }

  // The clock comes first, since it would make every other trial differ too.
  [[nodiscard]] std::vector<std::pair<std::string, Probe>> probes() const {
    std::vector<std::pair<std::string, Probe>> all;
    all.emplace_back("a second later",
                     [this](const RowList& rows, const PlainRun& plain) { return later(rows, plain); });
    for (const std::size_t size : {1, 2, 7, 64}) {
      if (size >= subject_.records.size()) break;
      all.emplace_back(fmt::format("batches of {}", size), [this, size](const RowList& rows, const PlainRun& plain) {
        return in_batches(rows, plain, size);
      });
    }
    all.emplace_back("crashes", [this](const RowList& rows, const PlainRun& plain) { return crashing(rows, plain); });
    const auto* table = std::get_if<TableSink>(&subject_.pipeline.sink);
    if (!subject_.pipeline.dedupe.empty() || (table != nullptr && !table->key.empty()))
      all.emplace_back("redelivery", [this](const RowList& rows, const PlainRun& plain) { return twice(rows, plain); });
    if (table == nullptr && !lacking_.empty()) {
      all.emplace_back("NULLs first and last",
                       [this](const RowList& rows, const PlainRun& /*plain*/) { return poisoned(rows); });
    }
    return all;
  }

  [[nodiscard]] Found compare(const PlainRun& plain, const Trial& trial, Flaw finding) const {
    const TrialResult other = PAWL_TRY(run_trial(subject_, trial));
    if (!other.failure.empty()) {
      finding.problem = fmt::format("it stops when run {}: {}", finding.second_label, other.failure);
      return finding;
    }
    finding.mismatches = mismatches(plain.result.contents, other.contents);
    return finding.mismatches.empty() ? std::nullopt : std::optional{std::move(finding)};
  }

  [[nodiscard]] Found later(const RowList& rows, const PlainRun& plain) const {
    steady_clock().sleep_until(plain.ended + clock_tick);
    return compare(
        plain, {.order = rows},
        {.kind = "clock",
         .problem = "the same records give other rows when they are applied again later",
         .advice = "The SQL or a column's default uses the clock or chance, such as now() or random(). Use a time "
                   "from the record, or pass over a column that is meant to differ with --ignore.",
         .first_label = "at first",
         .second_label = "a second later"});
  }

  [[nodiscard]] Found in_batches(const RowList& rows, const PlainRun& plain, std::size_t size) const {
    Flaw finding{.kind = "batches",
                 .problem = "the rows depend on how the records are cut into batches",
                 .first_label = "in one batch",
                 .second_label = size == 1 ? "one by one" : fmt::format("in batches of {}", size)};
    finding.advice =
        std::ranges::find_first_of(rows, lacking_) != rows.end()
            ? "A number is NULL here, and NULL plus anything is NULL. Make the field `required`, or use coalesce()."
            : "Each batch must build on what is there, as in SET total = t.total + excluded.total, and take "
              "its records in the order of `_seq`.";
    return compare(plain, {.order = rows, .batch_size = size}, std::move(finding));
  }

  [[nodiscard]] Found crashing(const RowList& rows, const PlainRun& plain) const {
    return compare(
        plain, {.order = rows, .batch_size = 1 + (rows.size() / crashed_batches), .crashes = true},
        {.kind = "crashes",
         .problem = "the rows depend on whether Pawl crashes and starts again",
         .advice = "`setup` runs at each start, and a temporary table or a sequence does not go back with its "
                   "transaction.",
         .first_label = "undisturbed",
         .second_label = "with crashes"});
  }

  [[nodiscard]] Found twice(const RowList& rows, const PlainRun& plain) const {
    Trial trial{.order = rows, .batch_size = 1 + (rows.size() / 3)};
    trial.order.insert(trial.order.end(), rows.begin(), rows.end());
    return compare(
        plain, trial,
        {.kind = "redelivery",
         .problem = "the rows change when the records are sent again",
         .advice = "Only a record that was applied is remembered, so one that was refused gets another chance.",
         .first_label = "sent once",
         .second_label = "sent twice"});
  }

  // Record by record, a NULL spoils a sum in the same way for every batch size. Unlike a NULL that is merely stored, it
  // does so whether it comes first or last.
  [[nodiscard]] Found poisoned(const RowList& rows) const {
    const RowList whole = without(rows, lacking_);
    const RowList lacking = without(rows, whole);
    if (whole.empty() || lacking.empty()) return std::nullopt;
    const Contents clean = PAWL_TRY(run_trial(subject_, {.order = whole})).contents;
    const std::vector<std::int64_t> numbers = count_numbers(clean);
    std::vector<bool> spoilt(numbers.size(), true);
    Contents mixed;
    for (const bool first : {true, false}) {
      Trial trial{.order = whole};
      trial.order.insert(first ? trial.order.begin() : trial.order.end(), lacking.begin(), lacking.end());
      mixed = PAWL_TRY(run_trial(subject_, trial)).contents;
      const std::vector<std::int64_t> left = count_numbers(mixed);
      if (left.size() != numbers.size() || count_rows(mixed) < count_rows(clean)) return std::nullopt;
      for (std::size_t at = 0; at < left.size(); ++at) spoilt[at] = spoilt[at] && left[at] < numbers[at];
    }
    if (std::ranges::count(spoilt, true) == 0) return std::nullopt;
    return Flaw{.kind = "null",
                .problem = "a record with a NULL turns a number that others have built up into NULL for good",
                .advice = "NULL plus anything is NULL. Make the field `required`, or use coalesce().",
                .first_label = "without the NULL",
                .second_label = "with it",
                .mismatches = mismatches(clean, mixed)};
  }

  const Subject& subject_;
  RowList lacking_;  // The records in which a numeric field is NULL.
};

}  // namespace

Result<Probed> probe_pipeline(const Subject& subject) { return Prober{subject}.run(); }

}  // namespace pawl::detail
