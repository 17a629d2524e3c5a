// Protobuf through its own JSON mapping, with the fields' names as they are declared, and their defaults written out.

#include <fmt/core.h>
#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/descriptor_database.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/util/json_util.h>
#include <google/protobuf/util/type_resolver_util.h>

#include <algorithm>

#include "core/check.hpp"
#include "core/text.hpp"
#include "io/crypto.hpp"
#include "schemas/translator.hpp"

namespace pawl::detail {
namespace {

namespace pb = google::protobuf;

constexpr const char* type_prefix = "type.googleapis.com";

// Keeps the first complaint of the parser or of the linker.
class Complaints final : public pb::io::ErrorCollector, public pb::DescriptorPool::ErrorCollector {
 public:
  void AddError(int line, pb::io::ColumnNumber /*column*/, const std::string& message) override {
    if (first.empty()) first = fmt::format("line {}: {}", line + 1, message);
  }
  void AddError(const std::string& file, const std::string& element, const pb::Message* /*descriptor*/,
                ErrorLocation /*location*/, const std::string& message) override {
    if (first.empty()) first = fmt::format("{}: {}: {}", file, element, message);
  }

  std::string first;
};

// Some clients register a file's descriptor in base64 instead of its text.
Result<pb::FileDescriptorProto> parse_proto(const std::string& text, const std::string& name) {
  const pb::LogSilencer quiet;
  pb::FileDescriptorProto file;
  if (const std::optional<std::string> bytes = from_base64(text); !bytes || !file.ParseFromString(*bytes)) {
    Complaints complaints;
    pb::io::ArrayInputStream input{text.data(), static_cast<int>(text.size())};
    pb::io::Tokenizer tokenizer{&input, &complaints};
    pb::compiler::Parser parser;
    parser.RecordErrorsTo(&complaints);
    file.Clear();
    if (!parser.Parse(&tokenizer, &file) || !complaints.first.empty())
      return fatal(fmt::format("{}: {}", printable(name), printable(complaints.first)));
  }
  file.set_name(name);
  return file;
}

// A file and its imports, with Google's well-known types built in.
struct ProtoFiles {
  Result<> load(const SchemaText& schema) {
    const pb::LogSilencer quiet;
    const std::string name = schema.name.empty() ? "pawl-schema.proto" : schema.name;
    for (const SchemaText* imported : schema.all_references())
      own.Add(PAWL_TRY(parse_proto(imported->text, imported->name)));
    own.Add(PAWL_TRY(parse_proto(schema.text, name)));
    file = pool.FindFileByName(name);
    if (file == nullptr) return fatal(printable(complaints.first));
    return file->message_type_count() > 0 ? Result<>{} : fatal("it declares no message");
  }

  [[nodiscard]] const pb::Descriptor* by_name(const std::string& name) const {
    const pb::Descriptor* found = pool.FindMessageTypeByName(name);
    return found != nullptr ? found : pool.FindMessageTypeByName(file->package() + "." + name);
  }

  [[nodiscard]] Result<const pb::Descriptor*> by_indexes(const MessageIndexes& indexes) const {
    const pb::Descriptor* found = nullptr;
    for (const int index : indexes) {
      if (index >= (found == nullptr ? file->message_type_count() : found->nested_type_count()))
        return fatal("it has no message with the record's index");
      found = found == nullptr ? file->message_type(index) : found->nested_type(index);
    }
    return found != nullptr ? found : file->message_type(0);
  }

  Complaints complaints;
  pb::SimpleDescriptorDatabase own;
  pb::DescriptorPoolDatabase built_in{*pb::DescriptorPool::generated_pool()};
  pb::MergedDescriptorDatabase both{&built_in, &own};
  pb::DescriptorPool pool{&both, &complaints};
  const pb::FileDescriptor* file = nullptr;
};

class ProtobufTranslator final : public Translator {
 public:
  ProtobufTranslator(std::unique_ptr<ProtoFiles> files, const pb::Descriptor& type, int nesting_max)
      : files_{std::move(files)},
        type_{type},
        nesting_max_{nesting_max},
        message_{factory_.GetPrototype(&type)->New()},
        resolver_{pb::util::NewTypeResolverForDescriptorPool(type_prefix, &files_->pool)},
        url_{fmt::format("{}/{}", type_prefix, type.full_name())} {
    print_.preserve_proto_field_names = true;
    print_.always_print_primitive_fields = true;
  }

  // The converter to JSON checks little and merges nothing, so it gets what the parser has made of the bytes.
  Result<> to_json(std::string_view bytes, std::string& out) override {
    const pb::LogSilencer quiet;
    PAWL_TRY(parse(bytes));
    std::string json;
    const pb::util::Status status =
        pb::util::BinaryToJsonString(resolver_.get(), url_, message_->SerializeAsString(), &json, print_);
    if (!status.ok()) return misfit(status);
    out += json;
    return {};
  }

  Result<> from_json(std::string_view json, std::string& out) override {
    const pb::LogSilencer quiet;
    std::string bytes;
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given.
    const pb::util::Status status =
        pb::util::JsonToBinaryString(resolver_.get(), url_, {json.data(), json.size()}, &bytes);
    if (!status.ok()) return misfit(status);
    PAWL_TRY(parse(bytes));
    message_->AppendToString(&out);
    return {};
  }

  [[nodiscard]] std::string name() const override { return type_.full_name(); }
  [[nodiscard]] MessageIndexes indexes() const override {
    MessageIndexes indexes;
    for (const pb::Descriptor* type = &type_; type != nullptr; type = type->containing_type())
      indexes.insert(indexes.begin(), type->index());
    return indexes;
  }

 private:
  // Its text begins with the path, and may go on to quote the value.
  [[nodiscard]] Failure misfit(const pb::util::Status& status) const {
    const std::string text = status.message().as_string();
    std::string path = text.substr(0, text.contains(':') ? text.find(':') : 0);
    std::erase_if(path, [](char c) { return c == '(' || c == ')' || c == ']'; });
    std::ranges::replace_if(path, [](char c) { return c == '.' || c == '[' || c == ' '; }, '/');
    return reject(fmt::format("it does not fit the Protobuf message {} at /{}", name(), printable(trim(path), 200)),
                  printable(text, 300));
  }

  Result<> parse(std::string_view bytes) {
    pb::io::CodedInputStream input{reinterpret_cast<const std::uint8_t*>(bytes.data()), static_cast<int>(bytes.size())};
    input.SetRecursionLimit(nesting_max_);
    if (!message_->ParsePartialFromCodedStream(&input) || !input.ConsumedEntireMessage()) {
      return reject(fmt::format(
          "it is no Protobuf message {}: it is cut short, too deep, or has text that is not UTF-8", name()));
    }
    if (message_->IsInitialized()) return {};
    return reject(fmt::format("it does not fit the Protobuf message {} at /{}: it is required", name(),
                              printable(message_->InitializationErrorString(), 200)));
  }

  std::unique_ptr<ProtoFiles> files_;
  const pb::Descriptor& type_;
  int nesting_max_;
  pb::DynamicMessageFactory factory_;
  std::unique_ptr<pb::Message> message_;
  std::unique_ptr<pb::util::TypeResolver> resolver_;
  std::string url_;
  pb::util::JsonPrintOptions print_;
};

}  // namespace

Compiled compile_protobuf(const Translation& translation) {
  auto files = std::make_unique<ProtoFiles>();
  PAWL_TRY(files->load(translation.writer));
  const pb::Descriptor* type = PAWL_TRY(files->by_indexes(translation.indexes));
  std::string wanted = translation.message;
  if (translation.reader != nullptr) {
    const std::string full = type->full_name();
    const std::string plain = type->name();
    files = std::make_unique<ProtoFiles>();
    PAWL_TRY(files->load(*translation.reader));
    if (wanted.empty()) wanted = files->by_name(full) != nullptr ? full : plain;
  }
  if (!wanted.empty()) type = files->by_name(wanted);
  if (type == nullptr)
    return fatal(fmt::format("`schema` has no message \"{}\"; name one with `message`", printable(wanted)));
  return std::make_unique<ProtobufTranslator>(std::move(files), *type, translation.nesting_max);
}

std::vector<std::string> protobuf_imports(const std::string& text) {
  const pb::FileDescriptorProto file = parse_proto(text, "").value_or(pb::FileDescriptorProto{});
  return {file.dependency().begin(), file.dependency().end()};
}

}  // namespace pawl::detail
