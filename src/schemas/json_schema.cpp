#include "schemas/pattern.hpp"
// That has to come first.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#define VALIJSON_USE_EXCEPTIONS 1  // Otherwise it aborts on a schema that is wrong.

#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "core/check.hpp"
#include "core/json_tree.hpp"
#include "core/text.hpp"
#include "schemas/translator.hpp"

namespace pawl::detail {
namespace {

// valijson would pass over them, and so let through what they forbid.
constexpr std::array later_keywords{"prefixItems",       "unevaluatedItems", "unevaluatedProperties",
                                    "dependentRequired", "dependentSchemas", "minContains",
                                    "maxContains",       "$dynamicRef",      "$recursiveRef"};
constexpr std::array name_maps{"properties", "patternProperties", "definitions", "$defs", "dependencies"};
constexpr std::array data_keywords{"const", "enum", "default", "examples"};

// These apply to the same value as the schema that has them.
constexpr std::array same_value_keywords{"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependencies"};

// Finds a schema that leads back to itself without going into the value, which valijson would follow for ever.
class CircleSearch {
 public:
  explicit CircleSearch(const nlohmann::json& whole) : whole_{whole} {}

  // It looks into data too, since a reference may point there.
  bool finds_in(const nlohmann::json& node) {
    if (!node.is_structured()) return false;
    return goes_round(node, false) ||
           std::any_of(node.begin(), node.end(), [this](auto& part) { return finds_in(part); });
  }

 private:
  // It reads a reference just as valijson does. Null if that leads nowhere.
  [[nodiscard]] const nlohmann::json* pointed_at(const std::string& reference) const {
    const nlohmann::json* node = &whole_;
    if (!reference.starts_with('#')) return nullptr;
    for (const auto part : std::views::split(std::string_view{reference}.substr(1), '/')) {
      const std::string written{part.begin(), part.end()};
      try {
        const std::string step =
            valijson::internal::json_pointer::extractReferenceToken(written.begin(), written.end());
        if (!step.empty()) node = node->is_array() ? &node->at(std::stoul(step)) : &node->at(step);
      } catch (const std::exception&) {
        return nullptr;
      }
    }
    return node;
  }

  bool goes_round(const nlohmann::json& schema, bool is_map) {
    if (!schema.is_structured()) return false;
    const std::pair place{&schema, is_map};
    if (const auto [earlier, is_new] = finished_.emplace(place, false); !is_new) return !earlier->second;
    for (const auto& [name, member] : schema.items()) {
      const nlohmann::json* target = name == "$ref" && member.is_string() ? pointed_at(member) : nullptr;
      if (target != nullptr && goes_round(*target, false)) return true;
      const bool follows = is_map || schema.is_array() || std::ranges::count(same_value_keywords, name) > 0;
      if (follows && goes_round(member, !is_map && name == "dependencies")) return true;
    }
    finished_[place] = true;
    return false;
  }

  const nlohmann::json& whole_;
  std::map<std::pair<const nlohmann::json*, bool>, bool> finished_;
};

// Makes one document of a schema and those that it refers to, since valijson would want to fetch them.
class Bundler {
 public:
  explicit Bundler(const SchemaText& schema) : parts_{schema.all_references()} {
    parts_.insert(parts_.begin(), &schema);
  }

  Result<JsonTree> bundle() {
    JsonTree whole{.kind = JsonTree::Kind::object};
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      Result<JsonTree> tree = JsonTree::parse(parts_[part]->text);
      if (!tree) return fatal(tree.error().message);
      if (part == 0) title = (*tree)["title"].text;
      if (part == 0) draft_4 = (*tree)["$schema"].text.contains("draft-04");
      own_id_ = (*tree)["$id"].text;
      PAWL_TRY(adapt(*tree, part));
      tree->name = fmt::format("part{}", part);
      whole.children.push_back(*std::move(tree));
    }
    whole.children.push_back(PAWL_TRY(JsonTree::parse(R"([{"$ref":"#/part0"}])")));
    whole.children.back().name = "allOf";
    return whole;
  }

  std::string title;
  bool draft_4 = false;

 private:
  Result<> redirect(std::string& reference, std::size_t part) {
    const std::size_t mark = std::min(reference.size(), reference.find('#'));
    const std::string file = reference.substr(0, mark);
    if (!file.empty() && file != own_id_) part = std::ranges::find(parts_, file, &SchemaText::name) - parts_.begin();
    if (part == parts_.size())
      return fatal(fmt::format("it refers to \"{}\", which is no file beside it", printable(file)));
    reference = fmt::format("#/part{}{}", part, reference.substr(std::min(reference.size(), mark + 1)));
    return {};
  }

  static Result<> require_pattern(const std::string& text) {
    return Pattern{text}.is_valid() ? Result<>{}
                                    : fatal(fmt::format("\"{}\" is not a regular expression", printable(text)));
  }

  Result<> adapt(JsonTree& schema, std::size_t part) {
    std::erase_if(schema.children, [](const JsonTree& member) { return member.name == "$id" || member.name == "id"; });
    for (JsonTree& member : schema.children) {
      const auto is_in = [&member](const auto& words) { return std::ranges::count(words, member.name) > 0; };
      if (is_in(later_keywords))
        return fatal(fmt::format("`{}` is of a later draft than 7, which is the latest that Pawl checks", member.name));
      if (member.name == "$ref") PAWL_TRY(redirect(member.text, part));
      if (member.name == "pattern") PAWL_TRY(require_pattern(member.text));
      if (is_in(data_keywords)) continue;
      if (!is_in(name_maps)) PAWL_TRY(adapt(member, part));
      for (std::size_t i = 0; is_in(name_maps) && i < member.children.size(); ++i) {
        if (member.name == "patternProperties") PAWL_TRY(require_pattern(member.children[i].name));
        PAWL_TRY(adapt(member.children[i], part));
      }
    }
    return {};
  }

  std::vector<const SchemaText*> parts_;
  std::string own_id_;
};

class JsonSchemaTranslator final : public Translator {
 public:
  Result<> load(const SchemaText& text) {
    Bundler bundler{text};
    const nlohmann::json document = nlohmann::json::parse(PAWL_TRY(bundler.bundle()).json(), nullptr, false);
    if (CircleSearch{document}.finds_in(document)) return fatal("a `$ref` leads back to itself");
    title_ = bundler.title;
    try {
      valijson::SchemaParser parser{bundler.draft_4 ? valijson::SchemaParser::kDraft4
                                                    : valijson::SchemaParser::kDraft7};
      parser.populateSchema(valijson::adapters::NlohmannJsonAdapter{document}, schema_);
    } catch (const std::exception& exception) {
      return fatal(printable(exception.what()));
    }
    return {};
  }

  Result<> to_json(std::string_view bytes, std::string& out) override { return from_json(bytes, out); }
  Result<> from_json(std::string_view json, std::string& out) override {
    const nlohmann::json document = nlohmann::json::parse(json, nullptr, false);
    if (document.is_discarded()) return reject("not valid JSON, or a number is too large to check against the schema");
    const valijson::adapters::NlohmannJsonAdapter adapter{document};
    valijson::ValidationResults results;
    try {
      if (!validator_.validate(schema_, adapter, &results)) return violation(results);
    } catch (const std::exception& exception) {
      return reject("it could not be checked against the JSON Schema", printable(exception.what(), 200));
    }
    out += json;
    return {};
  }
  [[nodiscard]] std::string name() const override { return title_; }

 private:
  // The first is the innermost. Its steps are "<root>" and then each in square brackets.
  static Failure violation(const valijson::ValidationResults& results) {
    if (results.numErrors() == 0) return reject("it does not fit the JSON Schema at /");
    const auto& [context, description] = *results.begin();
    std::string path;
    for (const std::string& step : context) {
      if (step.starts_with('[')) path += "/" + step.substr(1, step.size() - 2);
    }
    return reject(fmt::format("it does not fit the JSON Schema at {}: {}", path.empty() ? "/" : printable(path, 300),
                              printable(description, 300)));
  }

  valijson::Schema schema_;
  valijson::Validator validator_;
  std::string title_;
};

}  // namespace

Compiled compile_json_schema(const Translation& translation) {
  auto translator = std::make_unique<JsonSchemaTranslator>();
  PAWL_TRY(translator->load(translation.writer));
  return translator;
}

}  // namespace pawl::detail
