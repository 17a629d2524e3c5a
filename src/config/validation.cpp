#include "config/validation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "codec/csv.hpp"
#include "codec/times.hpp"
#include "core/relation.hpp"
#include "core/text.hpp"
#include "io/transcoder.hpp"
#include "store/store.hpp"

namespace pawl::detail {
namespace {

using Path = std::vector<std::string>;

constexpr std::size_t name_size_max = 63;  // PostgreSQL cuts longer ones.

bool is_decimal_mark(const std::string& mark) { return mark.empty() || mark == "." || mark == ","; }

// Keeps the first mistake.
class Checker {
 public:
  void require(bool condition, Path path, const std::string& message) {
    if (condition || mistake) return;
    path.insert(path.begin(), prefix.begin(), prefix.end());
    mistake = {.path = std::move(path), .message = subject + message};
  }

  void in_range(std::int64_t value, std::int64_t least, std::int64_t most, const Path& path) {
    require(value >= least && value <= most, path,
            fmt::format("`{}` must be from {} to {}", join(path, "."), grouped(least), grouped(most)));
  }

  Path prefix;
  std::string subject;
  std::optional<Mistake> mistake;
};

void check_field(Checker& checker, const Field& field) {
  const auto require = [&](bool condition, const char* key, const std::string& message) {
    checker.require(condition, {"fields", field.name, key},
                    fmt::format("field \"{}\": {}", printable(field.name), message));
  };
  const bool timed = field.type == Type::timestamp || field.type == Type::date;
  const bool exact = field.type == Type::integer || field.type == Type::decimal;
  require(!field.name.empty() && field.name.size() <= name_size_max && !field.name.contains('"') &&
              printable(field.name) == field.name,
          "", "a name needs 1 to 63 bytes and no double quote; choose another, and put this one in `from`");
  require(Relation{.columns = system_columns()}.find(field.name) == nullptr, "",
          "`batch` has a column of that name already; choose another, and put this one in `from`");
  require(timed || field.format.empty(), "format", "`format` is for a timestamp or a date");
  require(field.format.empty() || field.format.contains('%') ||
              std::set<std::string>{"unix", "unix_ms", "unix_us", "unix_ns"}.contains(field.format),
          "format", R"(`format` must be unix, unix_ms, unix_us, unix_ns, or a pattern such as "%d/%m/%Y %H:%M")");
  require(field.type == Type::timestamp || field.zone.empty(), "zone", "`zone` is for a timestamp");
  require(field.zone.empty() || TimeReader::zone_exists(field.zone), "zone",
          fmt::format("there is no time zone \"{}\"; write a name such as Europe/Berlin", printable(field.zone)));
  require(exact || !field.scale, "scale", "`scale` is for an int or a decimal");
  const int scale_max = field.type == Type::integer ? 18 : 1000;
  require(field.scale.value_or(0) >= 0 && field.scale.value_or(0) <= scale_max, "scale",
          fmt::format("`scale` must be from 0 to {}", scale_max));
  require(is_decimal_mark(field.decimal_mark), "decimal_mark", R"(`decimal_mark` must be "." or ",")");
}

class PipelineChecker {
 public:
  PipelineChecker(Checker& checker, const Pipeline& pipeline) : checker_{checker}, pipeline_{pipeline} {
    std::ranges::transform(pipeline.fields, std::back_inserter(field_names_), &Field::name);
  }

  void check() {
    const auto fits_name = [](char c) { return is_word(c) || c == '-' || c == '.'; };
    checker_.require(!pipeline_.name.empty() && pipeline_.name.size() <= 100 &&
                         std::ranges::all_of(pipeline_.name, fits_name) && printable(pipeline_.name) == pipeline_.name,
                     {}, "a pipeline's name must be 1 to 100 letters, digits, _, - or .");
    check_numbers();
    std::set<std::string> seen;
    for (const Field& field : pipeline_.fields) {
      check_field(checker_, field);
      checker_.require(
          seen.insert(lower(field.name)).second, {"fields", field.name},
          fmt::format("two fields are named \"{}\", since SQL ignores letter case", printable(field.name)));
    }
    if (!pipeline_.key.empty()) require_fields({pipeline_.key}, {"key"});
    require_fields(pipeline_.dedupe, {"dedupe"});
    check_source();
    check_sink();
  }

 private:
  void check_numbers() {
    constexpr std::int64_t gibibyte = std::int64_t{1} << 30;
    checker_.in_range(pipeline_.batch.size, 1, 1'000'000, {"batch", "size"});
    checker_.in_range(static_cast<std::int64_t>(pipeline_.batch.bytes), 1, gibibyte, {"batch", "bytes"});
    checker_.in_range(static_cast<std::int64_t>(pipeline_.batch.queue), 1, 64 * gibibyte, {"batch", "queue"});
    checker_.in_range(pipeline_.retry.attempts, 1, 1'000'000, {"retry", "attempts"});
    checker_.in_range(static_cast<std::int64_t>(pipeline_.limits.record_size), 1, gibibyte / 4,
                      {"limits", "record_size"});
    checker_.in_range(pipeline_.limits.nesting, 1, 1000, {"limits", "nesting"});
    checker_.in_range(pipeline_.limits.columns, 1, 100'000, {"limits", "columns"});
    checker_.require(std::ssize(pipeline_.fields) <= pipeline_.limits.columns, {"fields"},
                     "there are more fields than `limits.columns`");
    checker_.require(pipeline_.retry.delay >= Duration{} && pipeline_.retry.max_delay >= Duration{}, {"retry"},
                     "a delay cannot be negative");
    checker_.require(pipeline_.max_rejected >= 0 && pipeline_.max_rejected <= 1, {"max_rejected"},
                     "`max_rejected` is a share: from 0 to 1, or from 0% to 100%");
  }

  [[nodiscard]] const Field* field(const std::string& name) const {
    const auto found =
        std::ranges::find_if(pipeline_.fields, [&](const Field& known) { return same_letters(known.name, name); });
    return found == pipeline_.fields.end() ? nullptr : &*found;
  }

  void require_fields(const std::vector<std::string>& names, const Path& path) {
    std::set<std::string> seen;
    for (const std::string& name : names) {
      checker_.require(field(name) != nullptr, path,
                       fmt::format("`{}` names \"{}\", which is not one of the `fields`{}", path.back(),
                                   printable(name), did_you_mean(name, field_names_)));
      checker_.require(seen.insert(lower(name)).second, path,
                       fmt::format("`{}` names \"{}\" twice", path.back(), printable(name)));
    }
  }

  void check_source() {
    const Decoding& decoding = pipeline_.decoding;
    checker_.require(decoding.encoding.empty() || Transcoder::exists(decoding.encoding), {"encoding"},
                     fmt::format("there is no encoding \"{}\"; `iconv -l` lists them", printable(decoding.encoding)));
    checker_.require(is_decimal_mark(decoding.decimal_mark), {"decimal_mark"}, R"(`decimal_mark` must be "." or ",")");
    if (const auto* own = std::get_if<std::shared_ptr<pawl::Source>>(&pipeline_.source); own != nullptr && *own) return;
    const auto* file = std::get_if<FileSource>(&pipeline_.source);
    checker_.require(file != nullptr && !file->file.empty(), {"source"},
                     "it needs a source, such as `source: {file: events.jsonl}`");
    if (file == nullptr) return;
    checker_.require(file->settle >= Duration{} && file->settle != forever, {"source", "settle"},
                     "`settle` must be a length of time");
    checker_.require(file->rewritten != Rewritten::replace ||
                         (std::holds_alternative<TableSink>(pipeline_.sink) && !pipeline_.processor),
                     {"source", "rewritten"},
                     "`rewritten: replace` needs a `table` sink and no processor; otherwise use `pawl pipeline reset` "
                     "to load corrected files");
  }

  void check_sink() {
    const auto* own = std::get_if<std::shared_ptr<pawl::Sink>>(&pipeline_.sink);
    checker_.require(pipeline_.sink.index() != 0 && (own == nullptr || *own), {"sink"},
                     "it needs a sink, such as `sink: {table: events}`");
    const auto is_ours = [](const std::string& table) { return lower(table).starts_with("pawl_"); };
    checker_.require(std::ranges::none_of(pipeline_.owns, is_ours), {"sink", "owns"},
                     "tables named pawl_* are Pawl's own");
    const auto* set = std::get_if<SqlSink>(&pipeline_.sink);
    const auto* each = std::get_if<EachSink>(&pipeline_.sink);
    checker_.require(
        (set == nullptr || !trim(set->sql.text).empty()) && (each == nullptr || !trim(each->each.text).empty()),
        {"sink"}, "the sink's SQL is empty");
    const auto* sink = std::get_if<TableSink>(&pipeline_.sink);
    if (sink == nullptr) return;
    checker_.require(!sink->table.empty() && !is_ours(sink->table) && !same_letters(sink->table, "batch"),
                     {"sink", "table"}, "`table` needs a name other than batch and pawl_*");
    checker_.require(!pipeline_.fields.empty(), {"sink", "table"},
                     "a `table` sink needs `fields`; `pawl init SAMPLE` works them out");
    require_fields(sink->key, {"sink", "key"});
    checker_.require(!sink->key.empty() || sink->newer.empty(), {"sink", "newer"}, "`newer` needs a `key` in the sink");
    checker_.require(!sink->key.empty() || sink->delete_when.text.empty(), {"sink", "delete_when"},
                     "`delete_when` needs a `key` in the sink");
    if (sink->newer.empty()) return;
    require_fields({sink->newer}, {"sink", "newer"});
    const Type type = field(sink->newer) != nullptr ? field(sink->newer)->type : Type::integer;
    checker_.require(type != Type::decimal && type != Type::json && type != Type::boolean, {"sink", "newer"},
                     "`newer` must name an int, float, timestamp, date or text field");
    checker_.require(
        std::ranges::none_of(sink->key, [&](const std::string& name) { return same_letters(name, sink->newer); }),
        {"sink", "newer"}, "`newer` cannot be part of `key`");
  }

  Checker& checker_;
  const Pipeline& pipeline_;
  std::vector<std::string> field_names_;
};

}  // namespace

std::optional<Mistake> find_mistake(const Settings& settings) {
  Checker checker;
  checker.require(!settings.store.empty() && (is_postgres(settings.store) || !settings.store.contains("://")),
                  {"store"}, "`store` must be the path of a SQLite file, or start with postgresql://");
  std::set<std::string> names;
  int readers_of_input = 0;
  for (const Pipeline& pipeline : settings.pipelines) {
    checker.prefix = {"pipelines", pipeline.name};
    checker.subject = fmt::format("pipeline \"{}\": ", printable(pipeline.name));
    PipelineChecker{checker, pipeline}.check();
    for (const Field& field : pipeline.fields) {
      const bool reserved =
          std::set<std::string>{"cmax", "cmin", "ctid", "tableoid", "xmax", "xmin"}.contains(lower(field.name));
      checker.require(
          !reserved || !is_postgres(settings.store), {"fields", field.name},
          fmt::format("PostgreSQL keeps the column name \"{}\" for itself; choose another, and put this one in `from`",
                      field.name));
    }
    checker.require(names.insert(pipeline.name).second, {}, "another pipeline has this name");
    const auto* file = std::get_if<FileSource>(&pipeline.source);
    if (file != nullptr && file->file == "-")
      checker.require(++readers_of_input == 1, {"source"}, "only one pipeline can read standard input");
  }
  return checker.mistake;
}

}  // namespace pawl::detail
