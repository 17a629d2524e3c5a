#include <fmt/core.h>

#include "codec/json.hpp"
#include "schemas/avro_guard.hpp"
#include "schemas/avro_json.hpp"
#include "schemas/translator.hpp"

namespace pawl::detail {
namespace {

class AvroTranslator final : public Translator {
 public:
  AvroTranslator(std::unique_ptr<AvroSchema> writer, std::unique_ptr<AvroSchema> reader, int nesting_max)
      : writer_{std::move(writer)}, reader_{std::move(reader)}, nesting_max_{nesting_max} {}

  Result<> to_json(std::string_view bytes, std::string& out) override { return with_root(read(bytes, out)); }
  Result<> from_json(std::string_view json, std::string& out) override {
    const JsonTree tree = PAWL_TRY(JsonTree::parse(json, nesting_max_));
    PAWL_TRY(with_root(fill_avro(writer_->value(), writer_->root(), tree)));
    std::size_t size = 0;
    avro_value_sizeof(&writer_->value(), &size);
    out.resize(out.size() + size);
    const Owned<avro_writer_t_, avro_writer_free> writer{
        avro_writer_memory(&out[out.size() - size], static_cast<std::int64_t>(size))};
    return avro_value_write(writer.get(), &writer_->value()) == 0 ? Result<>{} : reject(avro_strerror());
  }
  [[nodiscard]] std::string name() const override { return writer_->root().name; }

 private:
  static Result<> with_root(Result<> result) {
    if (result) return result;
    std::string& message = result.error().message;
    message = fmt::format("it does not fit the Avro schema at {}{}", message.starts_with('/') ? "" : "/", message);
    return result;
  }

  Result<> read(std::string_view bytes, std::string& out) {
    PAWL_TRY(guard_avro(writer_->root(), bytes, nesting_max_));
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given.
    avro_reader_memory_set_source(source_.get(), bytes.data(), std::ssize(bytes));
    if (avro_value_read(source_.get(), &writer_->value()) != 0) return misfit_here(avro_strerror());
    PAWL_TRY(printer_.print(writer_->value(), writer_->root(), (reader_ ? reader_ : writer_)->root(), out));
    return is_utf8(out) ? Result<>{} : misfit_here("a string is not UTF-8");
  }

  std::unique_ptr<AvroSchema> writer_;
  std::unique_ptr<AvroSchema> reader_;
  int nesting_max_;
  AvroPrinter printer_;
  Owned<avro_reader_t_, avro_reader_free> source_{avro_reader_memory(nullptr, 0)};
};

}  // namespace

Compiled compile_avro(const Translation& translation) {
  std::unique_ptr<AvroSchema> writer = PAWL_TRY(AvroSchema::parse(translation.writer));
  std::unique_ptr<AvroSchema> reader;
  if (translation.reader != nullptr) reader = PAWL_TRY(AvroSchema::parse(*translation.reader));
  return std::make_unique<AvroTranslator>(std::move(writer), std::move(reader), translation.nesting_max);
}

}  // namespace pawl::detail
