// From a file's bytes to its records and cells.

#include <algorithm>
#include <array>
#include <memory>
#include <set>
#include <tuple>
#include <vector>

#include "codec/decoder.hpp"
#include "codec/json.hpp"
#include "core/text.hpp"
#include "fuzz/fuzz.hpp"
#include "sources/file/record_reader.hpp"

namespace pawl::detail::fuzz {
namespace {

constexpr std::array<std::size_t, 4> piece_sizes{1, 2, 5, 13};

// Gives its bytes in pieces, with a pause before each.
class Pieces final : public Stream {
 public:
  Pieces(std::string_view bytes, std::size_t size) : rest_{bytes}, size_{size} {}

  Result<std::size_t> read(std::span<char> out) override {
    waiting_ = !waiting_ && size_ < SIZE_MAX;
    const std::size_t count = waiting_ ? 0 : rest_.copy(out.data(), std::min(size_, out.size()));
    rest_.remove_prefix(count);
    return count;
  }
  [[nodiscard]] Pause pause() const override { return rest_.empty() ? Pause::closed : Pause::pending; }

 private:
  std::string_view rest_;
  std::size_t size_;
  bool waiting_ = false;
};

void csv_row(Input input) {
  constexpr std::array<CsvDialect, 4> dialects{{{','}, {';'}, {'\t'}, {',', true}}};
  static CellSplitter splitter{1000};
  const CsvDialect dialect = input.pick(dialects);
  const std::string_view row = input.rest;
  RowScan scan{dialect};
  if (scan.feed(row) || scan.blank()) return;  // The framer gives no such row.
  const Result<CellSplitter::Cells> cells = splitter.split(row, dialect);
  if (!cells) return;
  PAWL_CHECK(cells->size() == scan.cells());

  const std::vector<std::optional<std::string>> kept{cells->begin(), cells->end()};
  std::string quoted;
  for (const std::optional<std::string>& cell : kept) {
    if (&cell != kept.data()) quoted += dialect.separator;
    if (!cell) continue;
    quoted += '"';
    for (const char c : *cell) quoted.append(c == '"' ? 2 : 1, c);
    quoted += '"';
  }
  PAWL_CHECK(std::ranges::equal(splitter.split(quoted, dialect).value(), kept));
}

// The records, with none for a failure at the end.
std::vector<std::optional<std::string_view>> cut_all(const Framer& framer, std::string_view bytes, std::size_t piece) {
  std::vector<std::optional<std::string_view>> records;
  for (std::size_t at = 0, known = 0;;) {
    const bool all = known == bytes.size();
    const Result<Cut> cut = framer.cut(bytes.substr(at, known - at), all ? Ending::closed : Ending::more);
    if (!cut) records.emplace_back();
    if (!cut || (all && cut->consumed == 0)) return records;
    PAWL_CHECK(cut->consumed <= known - at);
    if (cut->record) records.push_back(cut->record);
    at += cut->consumed;
    if (cut->consumed == 0) known += std::min(piece, bytes.size() - known);
  }
}

void framing(Input input) {
  static const std::array<Layout, 5> layouts{
      {{Framing::lines}, {Framing::array}, {Framing::values}, {Framing::csv, ",a,b"}, {Framing::csv, ";a; b"}}};
  Framer framer{input.pick(layouts), 2};
  const std::size_t piece = input.pick(piece_sizes);
  const std::string_view bytes = input.rest;
  PAWL_CHECK(cut_all(framer, bytes, piece) == cut_all(framer, bytes, SIZE_MAX));

  framer.begin_skip();
  const std::optional<std::size_t> end = framer.skip(bytes);
  framer.begin_skip();
  for (std::size_t at = 0; at < bytes.size(); at += piece) {
    const std::optional<std::size_t> found = framer.skip(bytes.substr(at, piece));
    if (found) return PAWL_CHECK(end == at + *found);
  }
  PAWL_CHECK(!end);
}

struct FileRecord {
  std::int64_t offset = 0;
  std::int64_t line = 0;
  std::string raw{};
  bool operator==(const FileRecord&) const = default;
};

struct FileContents {
  std::vector<FileRecord> records{};
  std::vector<FileMark> marks{};  // After each record.
  bool failed = false;
};

void decode_and_check(Batch& batch, const ReadOptions& options) {
  make_decoder(options)->decode(batch);
  for (const auto& [row, fault] : batch.faults) PAWL_CHECK(is_utf8(fault.error.text()));
  for (const Row row : batch.rows_in(Stage::fresh)) {
    for (std::size_t field = 0; field < options.fields.size(); ++field) {
      const Cell cell = batch.cell(row, field);
      if (cell.is_null()) continue;
      std::string text;
      append_text(text, cell, options.fields[field].type);
      PAWL_CHECK(options.fields[field].type == Type::json ? is_valid_json(text) : is_utf8(text));
    }
  }
}

FileContents read_contents(std::string_view bytes, const FileMark& from, const ReadOptions& options,
                           std::size_t piece) {
  RecordReader reader{std::make_unique<Pieces>(bytes.substr(from.offset), piece), options};
  PAWL_CHECK(reader.adopt(from).has_value());
  FileContents contents;
  Batch batch;
  for (Result<Reading> reading = Reading::more; !contents.failed && reading != Reading::closed;) {
    reading = reader.read(batch, {.records = 10'000, .bytes = SIZE_MAX}, Ending::follow);
    contents.failed = !reading;
  }
  for (Row row = 0; row < batch.size(); ++row) {
    const Entry& entry = batch.entries[row];
    PAWL_CHECK(entry.raw == bytes.substr(entry.offset, entry.raw.size()));
    contents.records.push_back({entry.offset, entry.line, std::string{entry.raw}});
  }
  if (piece < SIZE_MAX || from.offset > 0 || batch.size() == 0) return contents;
  contents.marks = marks_after(batch, RowList{0});
  decode_and_check(batch, options);
  return contents;
}

void records(Input input) {
  static const std::array<ReadOptions, 4> choices{
      {{.fields = {{.name = "a"}, {.name = "b", .type = Type::integer}}, .dedupe = {"a"}},
       {.fields = {{.name = "a", .type = Type::json}, {.name = "b", .type = Type::decimal}}},
       {.fields = {{.name = "a", .type = Type::timestamp}, {.name = "b", .type = Type::boolean, .required = false}}},
       {}}};
  const ReadOptions& options = input.pick(choices);
  const std::size_t piece = input.pick(piece_sizes) + (input.rest.size() / 8);
  const std::string_view bytes = input.rest;
  const FileContents whole = read_contents(bytes, {}, options, SIZE_MAX);
  if (whole.marks.empty()) return;

  const FileMark mark = FileMark::from(whole.marks.back().checkpoint());
  const FileContents resumed = read_contents(bytes, mark, options, piece);
  PAWL_CHECK(std::ranges::equal(resumed.records, std::span{whole.records}.subspan(1)));
  PAWL_CHECK(resumed.failed == whole.failed);
  // Which row is a CSV file's header is judged by the rows at hand.
  if (mark.layout.framing == Framing::csv) return;
  PAWL_CHECK(read_contents(bytes, {}, options, piece).records == whole.records);
}

// The bytes and the last pause, or none if the stream is damaged.
std::optional<std::pair<std::string, Pause>> unpacked(std::string_view bytes, const char* encoding, std::size_t piece) {
  const StreamPtr stream = narrowed(decompressed(std::make_unique<Pieces>(bytes, piece)), encoding);
  std::string out;
  std::array<char, 256> buffer{};
  while (out.size() < 20'000) {
    const Result<std::size_t> count = stream->read(buffer);
    if (!count) return std::nullopt;
    if (*count == 0 && stream->pause() != Pause::pending) return std::pair{out, stream->pause()};
    out.append(buffer.data(), *count);
  }
  return std::nullopt;
}

void streams(Input input) {
  constexpr std::array encodings{"", "utf-16"};
  const char* encoding = input.pick(encodings);
  const std::size_t piece = input.pick(piece_sizes) + (input.rest.size() / 16);
  const auto whole = unpacked(input.rest, encoding, SIZE_MAX);
  const auto in_pieces = unpacked(input.rest, encoding, piece);
  // How soon damage shows may depend on the pieces.
  const auto is_sound = [](const auto& result) { return result && result->second == Pause::closed; };
  // libzstd lets a wrong size in a frame's header pass, if the frame comes in pieces and ends in an empty block.
  const bool lenient = input.rest.contains("\x28\xb5\x2f\xfd");
  if (is_sound(whole) || (is_sound(in_pieces) && !lenient)) PAWL_CHECK(whole == in_pieces);
}

void file_mark(Input input) {
  const FileMark mark = FileMark::from({.detail = std::string{input.rest}});
  const Checkpoint stored = mark.checkpoint();
  PAWL_CHECK(FileMark::is_in(stored) && FileMark::from(stored).checkpoint().detail == stored.detail);
  const ReadOptions options;
  RecordReader reader{std::make_unique<Pieces>("a,b\n[1]\n", SIZE_MAX), options};
  static_cast<void>(reader.adopt(mark));
}

void glob(Input input) {
  static const std::set<std::string> files = [] {
    const std::set<std::string> names{"a.csv", ".hidden", "[1].csv", "in/2.csv", "in/10.csv", "in/deep/er/b.json"};
    for (const std::string& name : names) write_scratch_file(name, "");
    return names;
  }();
  const std::string pattern{input.rest};
  if (pattern.starts_with('/') || pattern.contains("..") || pattern.contains('\0')) return;  // It stays in its folder.
  std::set<std::string> seen;
  for (const FoundFile& file : find_files(scratch_folder(), pattern).value_or(std::vector<FoundFile>{}))
    PAWL_CHECK(files.contains(file.name) && seen.insert(file.name).second);
  if (files.contains(pattern)) PAWL_CHECK(seen == std::set{pattern});
}

const std::array file_targets{Target{"csv_row", csv_row}, Target{"framing", framing},     Target{"records", records},
                              Target{"streams", streams}, Target{"file_mark", file_mark}, Target{"glob", glob}};

}  // namespace
}  // namespace pawl::detail::fuzz
