#include "codec/decoder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "codec/json.hpp"
#include "core/check.hpp"
#include "core/hash.hpp"
#include "core/json_tree.hpp"
#include "core/relation.hpp"
#include "core/text.hpp"
#include "io/transcoder.hpp"

namespace pawl::detail {
namespace {

using Kind = Token::Kind;

constexpr int rows_in_one_cell = 5;

std::vector<JsonReader::Wanted> json_paths(const std::vector<Field>& fields) {
  std::vector<JsonReader::Wanted> wanted;
  for (std::size_t slot = 0; slot < fields.size(); ++slot) {
    if (!reads_header(fields[slot])) wanted.push_back({.path = source_name(fields[slot]), .slot = slot});
  }
  return wanted;
}

// What one CSV header means for the fields.
struct CsvPlan {
  std::string header{};
  CsvDialect dialect{};
  std::vector<std::string> names{};
  std::vector<std::uint64_t> name_hashes{};
  std::vector<std::optional<std::size_t>> column_of_field{};
  // A writer that quotes even the header quotes everything, so its "" is an empty cell, and not the empty text.
  bool quotes_everything = false;
};

class RecordDecoder final : public Decoder {
 public:
  RecordDecoder(ReadOptions options, std::unique_ptr<Unpacker> unpacker)
      : options_{std::move(options)},
        unpacker_{std::move(unpacker)},
        relation_{batch_relation(options_.fields, options_.dedupe)},
        key_{options_.key.empty() ? nullptr : relation_.find(options_.key)},
        transcoder_{Transcoder::for_records(options_.decoding.encoding)},
        json_{json_paths(options_.fields), options_.limits.nesting, !options_.dedupe.empty()},
        splitter_{options_.limits.columns},
        tokens_(options_.fields.size()) {
    for (const Field& field : options_.fields) {
      if (reads_header(field)) header_fields_.push_back(readers_.size());
      readers_.emplace_back(field, options_.decoding.decimal_mark);
    }
  }

  void decode(Batch& batch) override {
    batch.undecoded.reset();
    batch.width = readers_.size();
    batch.cells.resize(batch.size() * batch.width);
    batch.seen.assign(batch.width, false);
    unseen_.resize(batch.width);
    std::iota(unseen_.begin(), unseen_.end(), 0);
    for (Row row = 0; row < batch.size(); ++row) {
      if (batch.verdicts[row].stage != Stage::fresh) continue;
      Result<> decoded = decode(batch, row);
      if (decoded) continue;
      if (is_open(decoded.error().outcome)) {
        batch.undecoded = std::move(decoded).error();
        return;
      }
      batch.fail(row, std::move(decoded).error());
    }
  }

 private:
  Result<> decode(Batch& batch, Row row) {
    Entry& entry = batch.entries[row];
    for (Token& token : tokens_) {
      token.kind = Kind::missing;
      token.after_semicolon = false;
    }
    if (entry.raw.size() > options_.limits.record_size) {
      return reject(fmt::format("the record is over the limit of {}; raise `limits.record_size`",
                                size_text(options_.limits.record_size)));
    }
    if (entry.deleted) {
      if (!entry.key.is_null()) PAWL_TRY(read_tombstone(batch, row));
    } else if (options_.opaque) {
      if (!options_.dedupe.empty()) entry.content = hash64(entry.raw);
    } else {
      entry.content = PAWL_TRY(read_value(batch, row));
    }
    for (const std::size_t field : header_fields_) {
      const std::string_view name =
          trim(std::string_view{options_.fields[field].from}.substr(std::size("header:") - 1));
      std::optional<std::string> value = batch.header(row, name);
      // A CloudEvent's attributes are kept as Kafka spells them.
      if (!value && same_letters(name.substr(0, 3), "ce-"))
        value = batch.header(row, fmt::format("ce_{}", name.substr(3)));
      if (value) {
        if (!is_utf8(*value))
          return reject(fmt::format("field \"{}\": the header is not UTF-8", options_.fields[field].name));
        tokens_[field] = {.kind = Kind::cell, .text = batch.arena.copy(*value)};
      }
    }
    return fill_cells(batch, row);
  }

  // Fills in the tokens, and returns a hash of the content.
  Result<std::uint64_t> read_value(Batch& batch, Row row) {
    Entry& entry = batch.entries[row];
    const bool plain = options_.decoding.format == Format::text;
    const std::optional<std::string_view> json =
        unpacker_ && !plain ? PAWL_TRY(unpacker_->unpack(batch, row)) : std::nullopt;
    entry.unpacked = json.has_value();
    std::string_view text = json          ? *json
                            : transcoder_ ? batch.arena.copy(PAWL_TRY(transcoder_->convert_all(entry.raw)))
                                          : entry.raw;
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());  // Files joined end to end.
    if (text.data() != entry.raw.data()) entry.text = text;
    if (plain) return read_text(text);
    if (const std::string& header = batch.shard_of(row).header; !header.empty())
      return read_row(header, text, batch.arena);
    const std::uint64_t content = PAWL_TRY(json_.read(text, tokens_, batch.arena));
    if (unpacker_) PAWL_TRY(unpacker_->validate(text));
    return content;
  }

  Result<std::uint64_t> read_text(std::string_view text) {
    if (!is_utf8(text)) return not_utf8();
    for (std::size_t field = 0; field < tokens_.size(); ++field) {
      if (!reads_header(options_.fields[field])) tokens_[field] = {.kind = Kind::cell, .text = text};
    }
    return hash64(text);
  }

  // It has only its key. That stands for one field, or is a JSON object of several.
  Result<> read_tombstone(Batch& batch, Row row) {
    Arena& arena = batch.arena;
    std::string_view key = batch.entries[row].key.text();
    const bool reads_key = key_ != nullptr || !options_.table_key.empty();
    if (const auto json = unpacker_ && reads_key ? PAWL_TRY(unpacker_->unpack_key(batch, row)) : std::nullopt) {
      if (json->starts_with('{')) {
        PAWL_TRY(json_.read(*json, tokens_, arena));
        return {};
      }
      key = arena.copy(PAWL_TRY(JsonTree::parse(*json)).text);
    }
    const std::vector<std::string>& table_key = options_.table_key;
    const Column* column = key_ == nullptr && table_key.size() == 1 ? relation_.find(table_key.front()) : key_;
    if (table_key.size() > 1 && key.starts_with('{')) {
      PAWL_TRY(json_.read(arena.copy(key), tokens_, arena));
    } else if (column != nullptr) {
      tokens_[column->field] = {.kind = Kind::cell, .text = key};
    }
    return {};
  }

  Result<> fill_cells(Batch& batch, Row row) {
    Entry& entry = batch.entries[row];
    const std::span<Cell> cells = batch.cells_of(row);
    std::erase_if(unseen_, [&](std::size_t field) { return batch.seen[field] = tokens_[field].kind != Kind::missing; });
    for (std::size_t field = 0; field < cells.size(); ++field) {
      if (readers_[field].read_plain(tokens_[field], cells[field])) continue;
      if (entry.deleted && tokens_[field].kind == Kind::missing) continue;
      cells[field] = PAWL_TRY(readers_[field].read(tokens_[field], batch.arena));
    }
    if (key_ != nullptr && entry.key.is_null() && !cells[key_->field].is_null()) {
      scratch_.clear();
      append_text(scratch_, cells[key_->field], key_->type);
      entry.key = Cell{batch.arena.copy(scratch_)};
    }
    const auto absent = [cells](const Column& column) {
      return cells[column.field].is_null() || (column.type == Type::text && cells[column.field].text().empty());
    };
    if (!relation_.id.empty() && !entry.deleted && std::ranges::all_of(relation_.id, absent)) {
      return reject(fmt::format("field \"{}\": `dedupe` needs a value", relation_.id.front().name));
    }
    return {};
  }

  Result<> plan_for(const std::string& header) {
    if (plan_.header == header) return {};
    CsvPlan plan{.header = header, .dialect = CsvDialect::of(header)};
    const std::vector<std::string> names = PAWL_TRY(header_names(header, options_));
    for (const std::string& name : names) plan.name_hashes.push_back(hash64(lower(name)));
    for (const Field& field : options_.fields) plan.column_of_field.push_back(PAWL_TRY(find_column(field, names)));
    plan.quotes_everything = std::cmp_greater_equal(std::ranges::count(header, '"'), 2 * names.size());
    plan.names = names;
    plan_ = std::move(plan);
    return {};
  }

  Result<std::uint64_t> read_row(const std::string& header, std::string_view text, Arena& arena) {
    if (const Result<> planned = plan_for(header); !planned) return reject(planned.error().message);
    if (!is_utf8(text)) return not_utf8();
    const std::size_t columns = plan_.name_hashes.size();

    const CellSplitter::Cells cells = PAWL_TRY(splitter_.split(text, plan_.dialect));
    const auto holds_text = [](const auto& cell) { return !trim(cell.value_or("")).empty(); };
    if (cells.size() < columns || std::ranges::any_of(cells.subspan(columns), holds_text)) {
      return reject(fmt::format("the row has {} but the header has {}", counted(std::ssize(cells), "column"), columns));
    }
    // Files that were joined end to end repeat their header.
    const auto is_name = [](const auto& cell, const std::string& name) {
      return same_letters(trim(cell.value_or("")), name);
    };
    if (columns > 1 && std::ranges::equal(cells.first(columns), plan_.names, is_name)) return ignore();
    if (options_.decoding.format == Format::automatic && text.contains('\n') &&
        rows_follow(text, plan_.dialect.separator, columns, rows_in_one_cell)) {
      return reject(
          "a quoted cell holds lines that look like rows, so two stray quotes may have joined them; "
          "remove those, or set `format: csv` to take the cell as it is");
    }
    for (std::size_t field = 0; field < tokens_.size(); ++field) {
      const std::optional<std::size_t> column = plan_.column_of_field[field];
      if (!column) continue;
      const std::optional<std::string_view>& cell = cells[*column];
      if (!cell || (cell->empty() && (plan_.quotes_everything || options_.fields[field].required == true))) {
        tokens_[field].kind = Kind::null;
      } else {
        tokens_[field] = {
            .kind = Kind::cell, .text = arena.copy(*cell), .after_semicolon = plan_.dialect.separator == ';'};
      }
    }
    std::uint64_t content = 0;
    for (std::size_t column = 0; column < columns && !relation_.id.empty(); ++column) {
      const std::string_view cell = cells[column].value_or("");
      if (!cell.empty()) content += hash64(cell, plan_.name_hashes[column]);
    }
    return content;
  }

  ReadOptions options_;
  std::unique_ptr<Unpacker> unpacker_;
  Relation relation_;
  const Column* key_;
  std::optional<Transcoder> transcoder_;
  std::vector<FieldReader> readers_;
  std::vector<std::size_t> header_fields_;
  JsonReader json_;
  CellSplitter splitter_;
  CsvPlan plan_;
  std::vector<Token> tokens_;
  std::vector<std::size_t> unseen_;  // The fields that no record of this batch has had yet.
  std::string scratch_;
};

}  // namespace

std::unique_ptr<Decoder> make_decoder(ReadOptions options, std::unique_ptr<Unpacker> unpacker) {
  return std::make_unique<RecordDecoder>(std::move(options), std::move(unpacker));
}

}  // namespace pawl::detail
