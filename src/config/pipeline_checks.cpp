#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "config/checker.hpp"
#include "io/transcoder.hpp"

namespace pawl::detail {
namespace {

class PipelineChecker {
 public:
  PipelineChecker(Checker& checker, const Pipeline& pipeline) : checker_{checker}, pipeline_{pipeline} {
    std::ranges::transform(pipeline.fields, std::back_inserter(field_names_), &Field::name);
  }

  void check(bool is_version) {
    checker_.require(is_name(pipeline_.name, "-."), {},
                     "a pipeline's name must be 1 to 100 letters, digits, _, - or .");
    check_numbers();
    check_fields(checker_, pipeline_.fields);
    if (!pipeline_.key.empty()) require_fields({pipeline_.key}, {"key"});
    require_fields(pipeline_.dedupe, {"dedupe"});
    check_source();
    check_sink();
    check_calling(is_version);
  }

 private:
  void check_numbers() {
    constexpr std::int64_t gibibyte = std::int64_t{1} << 30;
    checker_.in_range(pipeline_.batch.size, 1, 1'000'000, {"batch", "size"});
    checker_.in_range(static_cast<std::int64_t>(pipeline_.batch.bytes), 1, gibibyte, {"batch", "bytes"});
    checker_.in_range(static_cast<std::int64_t>(pipeline_.batch.queue), 1, 64 * gibibyte, {"batch", "queue"});
    checker_.in_range(static_cast<std::int64_t>(pipeline_.limits.record_size), 1, gibibyte / 4,
                      {"limits", "record_size"});
    checker_.in_range(static_cast<std::int64_t>(pipeline_.dedupe_memory), 1024, 16 * gibibyte, {"dedupe_memory"});
    checker_.in_range(pipeline_.limits.nesting, 1, 1000, {"limits", "nesting"});
    checker_.in_range(pipeline_.limits.columns, 1, 100'000, {"limits", "columns"});
    checker_.require(std::ssize(pipeline_.fields) <= pipeline_.limits.columns, {"fields"},
                     "there are more fields than `limits.columns`");
    check_retry(checker_, pipeline_.retry);
    check_pace(checker_, pipeline_.concurrency, pipeline_.rate);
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
    const auto* own = std::get_if<std::shared_ptr<pawl::Source>>(&pipeline_.source);
    const auto* file = std::get_if<FileSource>(&pipeline_.source);
    checker_.require(
        pipeline_.source.index() != 0 && (own == nullptr || *own) && (file == nullptr || !file->file.empty()),
        {"source"}, "it needs a source, such as `source: {file: events.jsonl}`");
    if (file == nullptr) return;
    checker_.require(is_length_of_time(file->settle), {"source", "settle"}, "`settle` must be a length of time");
    checker_.require(file->rewritten != Rewritten::replace ||
                         (std::holds_alternative<TableSink>(pipeline_.sink) && !pipeline_.processor),
                     {"source", "rewritten"},
                     "`rewritten: replace` needs a `table` sink and no processor; otherwise use `pawl pipeline reset` "
                     "to load corrected files");
  }

  void check_sink() {
    checker_.require(is_given(pipeline_.sink), {"sink"}, "it needs a sink, such as `sink: {table: events}`");
    const auto is_ours = [](const std::string& table) { return lower(table).starts_with("pawl_"); };
    checker_.require(std::ranges::none_of(pipeline_.owns, is_ours), {"sink", "owns"},
                     "tables named pawl_* are Pawl's own");
    check_handler(checker_, pipeline_.sink, pipeline_.fields, "sink");
    if (const auto* message = std::get_if<MessageSink>(&pipeline_.sink)) {
      checker_.require(!message->message.empty(), {"sink", "message"}, "`message` needs a name");
      checker_.require(!pipeline_.key.empty() || !std::holds_alternative<FileSource>(pipeline_.source),
                       {"sink", "message"},
                       "a file's records have no key; name the field that holds the business key in `key`");
      checker_.require(pipeline_.transform.text.empty() && !pipeline_.processor, {"sink", "message"},
                       "a `message` sink sends the record as it is, with no `transform` or processor");
    }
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

  void check_calling(bool is_version) {
    const bool calls = std::holds_alternative<HandlerSink>(pipeline_.sink);
    const auto needs_handler = [&](bool used, const std::string& key) {
      checker_.require(calls || !used, beside_or_in("sink", key),
                       fmt::format("`{}` is for a sink that calls a handler: `http`, `exec` or a C++ function", key));
    };
    checker_.require(!has_database_sink(pipeline_) || pipeline_.transform.text.empty(),
                     beside_or_in("sink", "transform"),
                     "`transform` is for a sink that calls a handler or publishes: `http`, `exec`, a C++ function, "
                     "`topic` or `file`");
    needs_handler(pipeline_.concurrency != 1, "concurrency");
    needs_handler(pipeline_.rate.calls != 0 && !is_version, "rate");
    checker_.require(!calls || !pipeline_.processor, {"sink"},
                     "a handler sink cannot have a `processor`; do its work in the handler, `where` or `transform`");
  }

  Checker& checker_;
  const Pipeline& pipeline_;
  std::vector<std::string> field_names_;
};

}  // namespace

void check_pipeline(Checker& checker, const Pipeline& pipeline, bool is_version) {
  PipelineChecker{checker, pipeline}.check(is_version);
}

}  // namespace pawl::detail
