#include "codec/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "codec/json.hpp"
#include "core/check.hpp"
#include "core/errors.hpp"
#include "core/text.hpp"
#include "core/units.hpp"
#include "io/transcoder.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t header_rows_max = 100;

// Lines, unless the first one is only the start of something larger. `full` says that no more bytes may be held.
std::optional<Framing> json_framing(std::string_view body, std::string_view name, Ending ending, bool full) {
  const std::string_view text = trim(body);
  const std::string_view second = trim(text.substr(1));
  if (text.front() != '[' && text.front() != '{') return Framing::lines;
  if (second.empty() && ending < Ending::drain && !full) return std::nullopt;
  if (text.front() == '[') {
    const bool of_objects = second.empty() || second.front() == '{' || second.front() == ']';
    return of_objects || lower(name).contains(".json.") || lower(name).ends_with(".json") ? Framing::array
                                                                                          : Framing::lines;
  }
  const bool indented = text.substr(0, second.data() - text.data()).contains('\n') && second.starts_with('"');
  const std::string_view rest = body.substr(text.data() - body.data());
  const bool old_mac = rest.substr(0, rest.find('\n')).contains("}\r{");
  if (indented || old_mac) return Framing::values;
  return rest.contains('\n') || full || ending >= Ending::drain ? std::optional{Framing::lines} : std::nullopt;
}

struct Candidate {
  std::string header;
  std::vector<std::string> names;
  std::size_t end = 0;
  std::size_t cells = 0;
  bool after_gap = false;
};

class HeaderSearch {
 public:
  HeaderSearch(std::string_view head, Ending ending, const ReadOptions& options) : options_{options} {
    for (const char separator : std::string_view{options.decoding.format == Format::tsv ? "\t" : ",;\t|"}) {
      collect(head, separator, ending);
    }
    std::ranges::stable_sort(rows_, {},
                             [](const Candidate& row) { return std::pair{row.end, -std::ssize(row.names)}; });
    for (const Field& field : options.fields) {
      if (!reads_header(field)) fields_.push_back(&field);
    }
  }

  [[nodiscard]] bool exhausted() const { return exhausted_; }
  [[nodiscard]] bool empty() const { return rows_.empty() && !problem_; }

  [[nodiscard]] Result<const Candidate*> find() const {
    if (fields_.empty()) return guess();
    const Candidate* best = nullptr;
    std::size_t fewest_absent = fields_.size();
    for (const Candidate& row : rows_) {
      const std::vector<const Field*> absent = absent_from(row);
      if (absent.size() < fewest_absent &&
          std::ranges::all_of(absent, [](const Field* f) { return f->required == false; })) {
        best = &row;
        fewest_absent = absent.size();
      }
      if (fewest_absent == 0) break;
    }
    if (best == nullptr) return nullptr;
    for (const Field* field : fields_) PAWL_TRY(find_column(*field, best->names));
    return best;
  }

  [[nodiscard]] Failure explain() const {
    const auto nearest = std::ranges::min_element(
        rows_, {}, [this](const Candidate& row) { return std::pair{absent_from(row).size(), -std::ssize(row.names)}; });
    if (problem_) return Failure{Error{.message = problem_->message, .kind = problem_->kind}};
    if (nearest == rows_.end() || fields_.empty()) return fatal("there is no header row");
    std::vector<const Field*> absent = absent_from(*nearest);
    const bool none_there = absent.size() == fields_.size();
    if (!none_there) std::erase_if(absent, [](const Field* field) { return field->required == false; });
    std::vector<std::string> names;
    for (const Field* field : absent) names.push_back('"' + source_name(*field) + '"');
    if (none_there) {
      return fatal(fmt::format(
          "no header row holds the columns {}; check `fields`, and that this is the right file, or set `format`",
          join(names)));
    }
    const std::string hint = did_you_mean(source_name(*absent.front()), nearest->names);
    return fatal(fmt::format(
        "the header lacks {}{} Name the field's column with `from`, or allow its absence with `required: false`",
        join(names), hint.empty() ? "." : hint));
  }

 private:
  void collect(std::string_view head, char separator, Ending ending) {
    std::size_t at = 0;
    bool gap = false;
    for (std::size_t count = 0; count < header_rows_max; ++count) {
      const std::string_view rest = head.substr(at);
      const std::string line = separator + std::string{rest.substr(0, rest.find_first_of("\r\n"))};
      const Cut cut = *Framer{{.framing = Framing::csv, .header = line}, 0}.cut(rest, ending);
      if (cut.consumed == 0) return;
      at += cut.consumed;
      const bool after_gap = std::exchange(gap, !cut.record);
      if (!cut.record) continue;
      Candidate row{.header = separator + std::string{*cut.record}, .names = {}, .end = at, .after_gap = after_gap};
      Result<std::vector<std::string>> names = header_names(row.header, options_);
      RowScan scan{CsvDialect::of(row.header)};
      const bool stray_quote = !scan.feed_whole(*cut.record);
      if (names) {
        row.names = *std::move(names);
        row.cells = scan.cells();
        rows_.push_back(std::move(row));
      } else if (count == 0 && (!stray_quote || names.error().kind == Error::Kind::encoding)) {
        problem_ = names.error();
      }
    }
    exhausted_ = true;
  }

  [[nodiscard]] std::vector<const Field*> absent_from(const Candidate& row) const {
    std::vector<const Field*> absent = fields_;
    std::erase_if(absent, [&](const Field* field) {
      const Result<std::optional<std::size_t>> column = find_column(*field, row.names);
      return !column || column->has_value();  // A name that is there twice is there.
    });
    return absent;
  }

  // With no fields to go by: the table has the separator and the width that most rows share, and its header is
  // the first such row that names most of its columns.
  [[nodiscard]] const Candidate* guess() const {
    if (problem_) return nullptr;
    std::map<std::pair<char, std::size_t>, std::size_t> votes;
    std::map<std::pair<char, std::size_t>, std::ptrdiff_t> fullest;
    const auto shape = [](const Candidate& row) { return std::pair{row.header.front(), row.cells}; };
    const auto filled = [](const Candidate& row) { return std::ssize(row.names) - std::ranges::count(row.names, ""); };
    for (const Candidate& row : rows_) {
      ++votes[shape(row)];
      fullest[shape(row)] = std::max(fullest[shape(row)], filled(row));
    }
    const auto typical = std::ranges::max_element(rows_, {}, [&](const Candidate& row) {
      return std::tuple{row.cells > 1 && 3 * votes[shape(row)] >= votes[{row.header.front(), 1}], votes[shape(row)],
                        row.cells};
    });
    if (typical == rows_.end()) return nullptr;
    const std::ptrdiff_t most = fullest[shape(*typical)];
    const Candidate* header = nullptr;
    for (const Candidate& row : rows_) {
      // Data frames are saved with no name over their first column.
      const bool indexed = row.names.size() == typical->cells && row.names.front().empty();
      const bool named = 2 * (filled(row) + (indexed ? 1 : 0)) > most;
      if (row.header.front() != typical->header.front() || !named || row.cells + 1 < typical->cells) continue;
      // A title may fill several cells too, but stands apart from the wider header below it.
      if (header != nullptr && (!row.after_gap || row.names.size() <= header->names.size())) break;
      header = &row;
    }
    return header;
  }

  const ReadOptions& options_;
  std::vector<const Field*> fields_;
  std::vector<Candidate> rows_;
  std::optional<Error> problem_;  // Why the first row could not be read.
  bool exhausted_ = false;
};

}  // namespace

Format format_by_name(std::string_view file) {
  std::string name = lower(file);
  if (name.ends_with(".gz") || name.ends_with(".zst")) name.erase(name.rfind('.'));
  if (name.ends_with(".csv") || name.ends_with(".tsv")) return Format::csv;
  if (name.ends_with(".json") || name.ends_with(".jsonl") || name.ends_with(".ndjson")) return Format::json;
  return Format::automatic;
}

ReadOptions ReadOptions::of(const Pipeline& pipeline) {
  const bool messages =
      std::holds_alternative<TopicSource>(pipeline.source) || std::holds_alternative<OutboxSource>(pipeline.source) ||
      std::holds_alternative<WebhookSource>(pipeline.source) || std::holds_alternative<Leases>(pipeline.source);
  const Format format = pipeline.decoding.format;
  const auto* topic = std::get_if<TopicSink>(&pipeline.sink);
  const bool converts =
      std::holds_alternative<FileSink>(pipeline.sink) || std::holds_alternative<MessageSink>(pipeline.sink) ||
      (topic != nullptr &&
       ((topic->format != Format::automatic && topic->format < Format::raw) || !topic->schema.file.empty()));
  const auto* table = std::get_if<TableSink>(&pipeline.sink);
  return {.fields = pipeline.fields,
          .decoding = pipeline.decoding,
          .limits = pipeline.limits,
          .key = pipeline.key,
          .table_key = table != nullptr ? table->key : std::vector<std::string>{},
          .dedupe = pipeline.dedupe,
          .opaque = format == Format::raw ||
                    (messages && format == Format::automatic && pipeline.decoding.schema.file.empty() && !converts &&
                     std::ranges::all_of(pipeline.fields, reads_header))};
}

Result<std::vector<std::string>> header_names(std::string_view header, const ReadOptions& options) {
  std::optional<Transcoder> transcoder = Transcoder::for_records(options.decoding.encoding);
  std::string_view row = header.substr(1);
  if (transcoder) row = PAWL_TRY(transcoder->convert_all(row));
  if (!is_utf8(row)) return not_utf8();
  return CellSplitter{options.limits.columns}.names(row, CsvDialect::of(header));
}

Result<std::optional<Preamble>> read_preamble(std::string_view name, std::string_view head, Ending ending,
                                              const ReadOptions& options) {
  if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF")) {
    return wrong_encoding(Outcome::fatal,
                          "the bytes are not UTF-8; if the file was saved as UTF-16, set `encoding: utf-16`");
  }
  if (head.starts_with("Obj\x01"))
    return fatal("this is a file of Avro, which Pawl reads only from topics; convert it to JSON Lines");
  if (head.starts_with("PK\x03\x04"))
    return fatal("this is a zip archive or a spreadsheet; save it as CSV, or unpack it");
  const std::size_t mark = head.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
  const std::string_view body = head.substr(mark);
  const std::string_view text = trim(body);
  const bool full = head.size() > options.limits.record_size;
  if ((text.empty() && !full) || byte_order_mark.starts_with(head)) return std::nullopt;

  Format format = options.decoding.format == Format::automatic ? format_by_name(name) : options.decoding.format;
  if (format == Format::automatic) format = text.starts_with('{') || text.starts_with('[') ? Format::json : Format::csv;
  if (format == Format::jsonl || format == Format::raw || format == Format::text || text.empty())
    return Preamble{.layout = {.framing = Framing::lines}, .size = mark};
  if (format == Format::json) {
    const std::optional<Framing> framing =
        json_framing(body, options.decoding.format == Format::json ? ".json" : name, ending, full);
    if (!framing) return std::nullopt;
    const std::size_t size = framing == Framing::array ? text.data() + 1 - head.data() : mark;
    return Preamble{.layout = {.framing = *framing}, .size = size};
  }

  const HeaderSearch search{body, ending, options};
  if (const Candidate* row = PAWL_TRY(search.find()); row != nullptr) {
    return Preamble{.layout = {.framing = Framing::csv, .header = row->header}, .size = mark + row->end};
  }
  if (full && search.empty()) {
    return fatal(fmt::format("no row ends within {}; if the header is that long, raise `limits.record_size`",
                             size_text(options.limits.record_size)));
  }
  if (!full && !search.exhausted() && (ending == Ending::more || search.empty())) return std::nullopt;
  return search.explain();
}

}  // namespace pawl::detail
