#include <fmt/core.h>

#include "core/check.hpp"
#include "core/varint.hpp"
#include "schemas/packing.hpp"
#include "schemas/wire_prefix.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t translators_kept = 1000;

class SchemaUnpacker final : public Unpacker {
 public:
  explicit SchemaUnpacker(PackingOptions options)
      : options_{std::move(options)}, format_{format_of(options_.format, options_.schema)} {}

  Result<std::optional<std::string_view>> unpack(Batch& batch, Row row) override {
    PAWL_TRY(load_own());
    if (own_ && !batch.shard_of(row).header.empty())
      return fatal("`schema` is for JSON, and this is CSV; `fields` checks its rows");
    written_schema_ = nullptr;
    std::string_view bytes = batch.entries[row].raw;
    Translator* translator = own_translator_.get();
    if (Writer* writer = PAWL_TRY(take_writer(batch, row, value_schema_header, bytes))) {
      if (writer->schema->format == Format::json) written_schema_ = writer->translator;
      const Format wanted = is_binary(format_) ? format_ : Format::json;
      if (writer->schema->format != wanted && (own_ || format_ != Format::automatic)) {
        return reject(fmt::format("it was written as {}, and not as {}", format_name(writer->schema->format),
                                  format_name(wanted)));
      }
      if (writer->schema->format == Format::json) return batch.arena.copy(bytes);
      translator = writer->translator.get();
    } else if (!is_binary(format_)) {
      return std::nullopt;
    } else if (options_.registry) {
      return reject("it carries no id of a schema; for values without, set `registry: false` in `schema`");
    }
    json_.clear();
    Result<> read = translator->to_json(bytes, json_);
    if (read) return batch.arena.copy(json_);
    if (!options_.registry && !take_schema_tag(bytes, false).empty())
      read.error().message += ". If it begins with a schema's id, set `schema_registry`";
    return Failure{read.error()};
  }

  Result<> validate(std::string_view json) override {
    json_.clear();
    if (written_schema_) PAWL_TRY(written_schema_->to_json(json, json_));
    return own_translator_ && !is_binary(format_) ? own_translator_->to_json(json, json_) : Result<>{};
  }

  Result<std::optional<std::string_view>> unpack_key(Batch& batch, Row row) override {
    std::string_view bytes = batch.entries[row].key.text();
    Writer* writer = PAWL_TRY(take_writer(batch, row, "__key_schema_id", bytes));
    if (writer == nullptr) return std::nullopt;
    json_.clear();
    PAWL_TRY(writer->translator->to_json(bytes, json_));
    return batch.arena.copy(json_);
  }

 private:
  struct Writer {
    std::shared_ptr<const SchemaText> schema{};
    std::shared_ptr<Translator> translator{};
  };

  Result<> load_own() {
    if (own_translator_ || options_.schema.file.empty()) return {};
    own_translator_ = PAWL_TRY(compile_schema({.writer = own_.emplace(PAWL_TRY(options_.load())),
                                               .message = options_.schema.message,
                                               .nesting_max = options_.nesting_max}));
    return {};
  }

  // Null if no schema is named. What names it is taken off `bytes`.
  Result<Writer*> take_writer(const Batch& batch, Row row, std::string_view header_name, std::string_view& bytes) {
    if (!options_.registry) return nullptr;
    const std::optional<std::string> header = batch.header(row, header_name);
    std::string_view in_header = header ? std::string_view{*header} : "";
    std::string_view& tagged = header ? in_header : bytes;
    std::string key{take_schema_tag(tagged, header.has_value())};
    if (key.empty())
      return header ? Result<Writer*>{reject(fmt::format("its header {} holds no id", header_name))} : nullptr;

    const bool of_value = header_name == value_schema_header;
    if (key != last_tag_) last_schema_ = PAWL_TRY(options_.registry->find(registry_id(key)));
    last_tag_ = key;
    const MessageIndexes indexes =
        last_schema_->format == Format::protobuf ? PAWL_TRY(take_message_indexes(tagged)) : MessageIndexes{};
    for (const int index : indexes) append_zigzag(key, index);
    key += of_value ? 'v' : 'k';
    if (const auto known = writers_.find(key); known != writers_.end()) return &known->second;

    const bool resolves = of_value && own_ && own_->format == last_schema_->format;
    Compiled compiled = compile_schema({.writer = *last_schema_,
                                        .reader = resolves ? &*own_ : nullptr,
                                        .message = resolves ? options_.schema.message : "",
                                        .indexes = indexes,
                                        .nesting_max = options_.nesting_max});
    if (!compiled)
      return reject(fmt::format("its schema {} cannot be used: {}", registry_id(last_tag_), compiled.error().message));
    if (writers_.size() >= translators_kept) writers_.clear();
    return &(writers_[key] = {.schema = last_schema_, .translator = *std::move(compiled)});
  }

  PackingOptions options_;
  Format format_;
  std::optional<SchemaText> own_;
  std::unique_ptr<Translator> own_translator_;
  std::map<std::string, Writer> writers_;
  std::string last_tag_;
  std::shared_ptr<const SchemaText> last_schema_;
  std::shared_ptr<Translator> written_schema_;  // Of the last value, if that is a JSON Schema.
  std::string json_;
};

}  // namespace

std::unique_ptr<Unpacker> make_unpacker(PackingOptions options) {
  return options.is_used() ? std::make_unique<SchemaUnpacker>(std::move(options)) : nullptr;
}

}  // namespace pawl::detail
