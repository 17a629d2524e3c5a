#include "ops/starter/sample.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "codec/json.hpp"
#include "core/relation.hpp"
#include "core/text.hpp"
#include "io/transcoder.hpp"

namespace pawl::detail {
namespace {

// A name that SQL takes without quotes, unless it is a keyword.
std::string plain_name(std::string_view original, std::set<std::string>& taken) {
  std::string name;
  for (const char c : printable(original, 50)) {
    if (is_word(c) || !name.ends_with('_')) name += is_word(c) ? c : '_';
  }
  if (name != original) {
    name = lower(name.substr(0, std::min(name.find("…"), name.find_last_not_of('_') + 1)));
    name.erase(0, name.find_first_not_of('_'));
  }
  if (name.empty() || is_digit(name.front())) name.insert(0, "field_");
  const std::string stem = name;
  for (int number = 2; !taken.insert(lower(name)).second; ++number) name = fmt::format("{}_{}", stem, number);
  return name;
}

std::string pointer_to(std::string_view member) {
  std::string pointer = "/";
  for (const char c : member) pointer += c == '~' ? "~0" : c == '/' ? "~1" : std::string(1, c);
  return pointer;
}

class Study {
 public:
  explicit Study(const ReadOptions& options)
      : options_{options},
        transcoder_{Transcoder::for_records(options.decoding.encoding)},
        json_{{}, options.limits.nesting, false},
        splitter_{options.limits.columns} {}

  Result<> read(RecordReader& reader) {
    ++files_;
    Batch batch;
    for (Reading reading = Reading::more; reading == Reading::more; batch.clear()) {
      reading = PAWL_TRY(reader.read(batch, {.records = 10'000, .bytes = std::size_t{4} << 20U}, Ending::drain));
      if (header_.empty() && batch.size() > 0) note_title(segments_of(batch).front());
      PAWL_TRY(take_header(reader.mark()));
      for (Row row = 0; row < batch.size(); ++row) PAWL_TRY(see(batch, row));
    }
    header_.clear();
    if (const std::optional<std::string> why = reader.unfinished()) note_problem(*why);
    return {};
  }

  Sample conclude() {
    std::set<std::string> taken;
    for (const Column& column : system_columns()) taken.insert(column.name);
    for (const Known& known : columns_) {
      GuessedField& guessed = sample_.fields.emplace_back(known.guess.result());
      guessed.field.name = plain_name(known.name, taken);
      if (guessed.field.name != known.name) {
        const bool misleading = known.name.empty() || known.name.starts_with('/') || known.name.starts_with("header:");
        guessed.field.from = known.files == 0 && misleading ? pointer_to(known.name) : known.name;
      }
      if (known.files > 0 && known.files < files_) guessed.field.required = false;
    }
    return std::move(sample_);
  }

 private:
  struct Known {
    std::string name;
    TypeGuess guess{};
    int files = 0;  // Whose CSV header has it.
  };

  std::size_t index_of(std::string_view key, std::string_view name) {
    auto found = index_.find(key);
    if (found == index_.end()) {
      found = index_.emplace(key, columns_.size()).first;
      columns_.push_back({.name = std::string{name}});
    }
    return found->second;
  }

  void note_problem(const std::string& problem) {
    if (++sample_.unreadable == 1) sample_.first_problem = problem;
  }

  void note_title(const Segment& first) {
    const Layout& layout = first.after.layout;
    const std::int64_t above = first.lines_before - 1 - count_lines(layout.header, layout.framing);
    if (layout.framing != Framing::csv || above <= 0) return;
    sample_.left_out.push_back(fmt::format("line {} of {} is taken as the header, and what is above it as a title",
                                           above + 1, printable(first.after.path)));
  }

  Result<> take_header(const FileMark& mark) {
    if (mark.layout.header == header_) return {};
    header_ = mark.layout.header;
    slots_.clear();
    const std::vector<std::string> names = PAWL_TRY(header_names(header_, options_));
    for (const std::string& name : names) {
      if (name.empty()) {
        sample_.left_out.push_back(fmt::format("column {} of {} has no name, so it is left out; name it in the file",
                                               slots_.size() + 1, printable(mark.path)));
        slots_.emplace_back();
        continue;
      }
      if (const auto column = find_column({.name = name}, names); !column)
        return fatal(printable(mark.path) + ": " + column.error().message);
      const bool clashes =
          std::ranges::count_if(names, [&](const std::string& other) { return same_letters(other, name); }) > 1;
      const std::size_t slot = index_of(clashes ? name : lower(name), name);
      ++columns_[slot].files;
      slots_.emplace_back(slot);
    }
    return {};
  }

  Result<> see(Batch& batch, Row row) {
    ++sample_.records;
    const Result<> seen =
        batch.faults.contains(row) ? Failure{batch.faults[row].error} : see_text(batch.entries[row].raw, batch.arena);
    if (!seen && seen.error().kind == Error::Kind::encoding) {
      return fatal(batch.origin(row) +
                   ": the bytes are not in the expected encoding; name the right one, as in --encoding windows-1252");
    }
    if (!seen) note_problem(batch.origin(row) + ": " + seen.error().message);
    if (std::ssize(columns_) <= options_.limits.columns) return {};
    return fatal(
        fmt::format("{}: the records have over {} different members; declare the `fields` that you need by hand",
                    batch.origin(row), grouped(options_.limits.columns)));
  }

  Result<> see_text(std::string_view text, Arena& arena) {
    if (transcoder_) text = arena.copy(PAWL_TRY(transcoder_->convert_all(text)));
    if (header_.empty()) {
      PAWL_TRY(json_.read(text, {}, arena));  // A broken record has no say.
      return json_.members(text, arena, [&](std::string_view name, const Token& token) {
        if (std::ssize(columns_) <= options_.limits.columns) columns_[index_of(name, name)].guess.see(token, arena);
      });
    }
    if (!is_utf8(text)) return not_utf8();
    if (text == std::string_view{header_}.substr(1)) return {};
    const CsvDialect dialect = CsvDialect::of(header_);
    const CellSplitter::Cells cells = PAWL_TRY(splitter_.split(text, dialect));
    const auto filled = [](const auto& cell) { return !trim(cell.value_or("")).empty(); };
    if (cells.size() < slots_.size() || std::ranges::any_of(cells.subspan(slots_.size()), filled)) {
      return reject(
          fmt::format("the row has {} but the header has {}", counted(std::ssize(cells), "column"), slots_.size()));
    }
    for (std::size_t i = 0; const std::optional<std::size_t>& slot : slots_) {
      const Token token{
          .kind = Token::Kind::cell, .text = cells[i++].value_or(""), .after_semicolon = dialect.separator == ';'};
      if (slot) columns_[*slot].guess.see(token, arena);
    }
    return {};
  }

  const ReadOptions& options_;
  std::optional<Transcoder> transcoder_;
  JsonReader json_;
  CellSplitter splitter_;
  Sample sample_;
  std::vector<Known> columns_;
  std::map<std::string, std::size_t, std::less<>> index_;
  int files_ = 0;
  std::string header_;
  std::vector<std::optional<std::size_t>> slots_;  // For each column of the header.
};

}  // namespace

Result<Sample> study_sample(const FileOptions& options) {
  const std::vector<FoundFile> files = PAWL_TRY(options.find());
  if (files.empty()) return fatal(fmt::format("{}: there is no such file", printable(options.source.file)));
  Study study{options.read};
  for (const FoundFile& file : files) {
    const std::unique_ptr<OpenFile> open = PAWL_TRY(OpenFile::open(options, file.name));
    PAWL_TRY(open->reader.adopt({.path = file.name}));
    PAWL_TRY(study.read(open->reader));
  }
  Sample sample = study.conclude();
  if (!sample.fields.empty()) return sample;
  return fatal(sample.unreadable > 0
                   ? sample.first_problem
                   : printable(options.source.file) + ": there is no record to learn the fields from");
}

}  // namespace pawl::detail
