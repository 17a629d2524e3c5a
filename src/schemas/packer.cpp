#include <fmt/core.h>

#include "codec/json.hpp"
#include "core/check.hpp"
#include "core/text.hpp"
#include "schemas/packing.hpp"
#include "schemas/wire_prefix.hpp"

namespace pawl::detail {

Result<SchemaText> PackingOptions::load() const {
  Result<SchemaText> text = load_schema(format_of(format, schema), schema, directory);
  if (!text) return fatal(text.error().message);
  const Compiled compiled = compile_schema({.writer = *text, .message = schema.message});
  if (compiled) return text;
  return fatal(fmt::format("{} is no {} schema that can be used: {}", printable(schema.file), format_name(text->format),
                           compiled.error().message));
}

Result<std::string> Packer::subject_for(std::string_view topic) const {
  const Schema& schema = options_.schema;
  if (!options_.registry || !schema.subject.empty()) return schema.subject;
  if (schema.naming == SubjectNaming::topic) return fmt::format("{}-value", topic);
  const std::string name = translator_ ? translator_->name() : "";
  if (name.empty())
    return fatal("naming a subject after its record takes a schema's file, with a name or a `title` in it");
  return schema.naming == SubjectNaming::record ? name : fmt::format("{}-{}", topic, name);
}

Result<const Packer::Outlet*> Packer::outlet_for(std::string_view topic) {
  const auto compile = [this](const SchemaText& text) {
    return compile_schema({.writer = text, .message = options_.schema.message, .nesting_max = options_.nesting_max});
  };
  if (!translator_ && !options_.schema.file.empty())
    translator_ = PAWL_TRY(compile(own_.emplace(PAWL_TRY(options_.load()))));
  const std::string subject = PAWL_TRY(subject_for(topic));
  if (const auto known = by_subject_.find(subject); known != by_subject_.end()) return &known->second;

  Outlet outlet{.translator = translator_};
  if (options_.registry) {
    const Result<RegisteredSchema> found = own_ ? options_.registry->publish(subject, *own_, options_.schema.registers)
                                                : options_.registry->latest(subject);
    if (!found) return found.error().outcome == Outcome::reject ? fatal(found.error().message) : Failure{found.error()};
    if (!own_ && options_.format != Format::automatic && found->schema.format != options_.format)
      return fatal(fmt::format("the subject \"{}\" holds {}", printable(subject), format_name(found->schema.format)));
    if (!own_) outlet.translator = PAWL_TRY(compile(found->schema));
    outlet.prefix = wire_prefix(found->id, outlet.translator->indexes());
  }
  return &(by_subject_[subject] = std::move(outlet));
}

Result<> Packer::prepare(std::string_view topic) {
  PAWL_TRY(outlet_for(topic));
  return {};
}

Result<std::string_view> Packer::pack(std::string_view topic, std::string_view json) {
  const Outlet& outlet = *PAWL_TRY(outlet_for(topic));
  if (!is_valid_json(json)) return reject("what is to be published is not valid JSON");
  packed_ = outlet.prefix;
  PAWL_TRY(outlet.translator->from_json(json, packed_));
  return packed_;
}

}  // namespace pawl::detail
