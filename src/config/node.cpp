#include "config/node.hpp"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "codec/json.hpp"
#include "codec/numbers.hpp"
#include "core/check.hpp"
#include "core/json_text.hpp"
#include "core/secrets.hpp"
#include "core/text.hpp"
#include "io/file.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t file_size_max = std::size_t{1} << 20U;
constexpr int depth_max = 16;
constexpr int nodes_max = 100'000;  // Aliases can multiply a small file.

// A file's path may have variables in it, but no further file.
std::size_t end_of_reference(std::string_view text, std::size_t at) {
  std::size_t end = text.find('}', at);
  if (!text.substr(at).starts_with("${file:")) return end;
  while (end != std::string_view::npos && (at = text.find("${", at + 1)) < end &&
         !text.substr(at).starts_with("${file:"))
    end = text.find('}', end + 1);
  return end;
}

// At a token that begins nothing, such as a comma, yaml-cpp finds empty documents until memory runs out.
class StallWatch final : public YAML::EventHandler {
 public:
  static void check(const std::string& source) {
    std::istringstream stream{source};
    YAML::Parser parser{stream};
    for (StallWatch watch; parser.HandleNextDocument(watch);) continue;
  }

 private:
  using Style = YAML::EmitterStyle::value;

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(position_, mark.pos) == mark.pos) throw YAML::ParserException{mark, "something is out of place"};
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
  void OnScalar(const YAML::Mark&, const std::string&, YAML::anchor_t, const std::string&) override {}
  void OnSequenceStart(const YAML::Mark&, const std::string&, YAML::anchor_t, Style) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark&, const std::string&, YAML::anchor_t, Style) override {}
  void OnMapEnd() override {}

  int position_ = -1;
};

class Converter {
 public:
  Converter(const std::filesystem::path& file, std::string_view source) : file_{file}, source_{source} {}

  Result<Node> convert(const YAML::Node& yaml, int depth) {
    Node node{.file = file_.string(), .line = std::max(1, yaml.Mark().line + 1)};
    if (depth > depth_max || ++nodes_ > nodes_max) return node.wrong("the settings are nested too deeply, or too many");
    if (yaml.IsScalar()) {
      const char first = source_[std::min<std::size_t>(yaml.Mark().pos, source_.size() - 1)];
      node.kind = Node::Kind::scalar;
      node.plain = yaml.Tag() == "?";
      node.text_line = node.line + (first == '|' || first == '>' ? 1 : 0);
      node.text = PAWL_TRY(expand(node, yaml.Scalar()));
    } else if (yaml.IsSequence()) {
      node.kind = Node::Kind::list;
      for (const YAML::Node& item : yaml) node.children.push_back(PAWL_TRY(convert(item, depth + 1)));
    } else if (yaml.IsMap()) {
      node.kind = Node::Kind::map;
      PAWL_TRY(add_members(node, yaml, depth));
    }
    return node;
  }

 private:
  Result<> add_members(Node& map, const YAML::Node& yaml, int depth) {
    std::vector<Node> merged;
    for (const auto& member : yaml) {
      Node child = PAWL_TRY(convert(member.second, depth + 1));
      child.line = member.first.Mark().line + 1;
      if (!member.first.IsScalar()) return child.wrong("a key must be plain text; put it in quotes");
      child.key = member.first.Scalar();
      if (const Node* earlier = map.find(child.key)) {
        return child.wrong(
            fmt::format("the key \"{}\" is repeated; it is also on line {}", printable(child.key), earlier->line));
      }
      if (child.key == "<<" && child.kind == Node::Kind::map) {
        merged = std::move(child.children);
      } else {
        map.children.push_back(std::move(child));
      }
    }
    std::erase_if(merged, [&map](const Node& child) { return map.find(child.key) != nullptr; });
    map.children.insert(map.children.begin(), merged.begin(), merged.end());
    return {};
  }

  Result<std::string> value_of(const Node& node, std::string_view reference) const {
    if (reference.starts_with("file:") && !reference.starts_with("file:-")) {
      const std::string path = PAWL_TRY(expand(node, reference.substr(std::size("file:") - 1)));
      Result<std::string> text = read_small_file(file_.parent_path() / path, file_size_max);
      if (!text) return node.wrong(fmt::format("cannot read {}: {}", path, text.error().message));
      keep_secret(text->erase(text->find_last_not_of("\r\n") + 1));
      return text;
    }
    const std::size_t split = reference.find(":-");
    const std::string name{reference.substr(0, split)};
    const char* value = std::getenv(name.c_str());
    if (split != std::string_view::npos && (value == nullptr || *value == '\0'))
      return std::string{reference.substr(split + 2)};
    if (value != nullptr) return value;
    return node.wrong(
        fmt::format("the environment variable {0} is not set; set it, or write ${{{0}:-default}}", printable(name)));
  }

  Result<std::string> expand(const Node& node, std::string_view text) const {
    std::string result;
    for (std::size_t at = 0; (at = text.find("${")) != std::string_view::npos;) {
      const bool escaped = at > 0 && text[at - 1] == '$';
      result += text.substr(0, escaped ? at - 1 : at);
      const std::size_t end = escaped ? at + 1 : end_of_reference(text, at);
      if (end == std::string_view::npos)
        return node.wrong("a ${ is never closed; write $${ for the characters themselves");
      result += escaped ? "${" : PAWL_TRY(value_of(node, text.substr(at + 2, end - at - 2)));
      text.remove_prefix(end + 1);
    }
    result += text;
    if (result.contains('\0')) return node.wrong("a setting cannot hold the character NUL");
    return result;
  }

  const std::filesystem::path& file_;
  std::string_view source_;
  int nodes_ = 0;
};

}  // namespace

const Node* Node::find(std::string_view name) const {
  const auto found = std::ranges::find(children, name, &Node::key);
  return found == children.end() ? nullptr : &*found;
}

Failure Node::wrong(std::string_view message) const { return fatal(fmt::format("{}:{}: {}", file, line, message)); }

Result<Node> read_yaml(const std::filesystem::path& file) {
  Result<std::string> source = read_small_file(file, file_size_max);
  if (!source) {
    return fatal(fmt::format("{}: {}{}", file.string(), source.error().message,
                             stat_file(file) ? "" : "; `pawl init` writes one, and -c names another"));
  }
  if (!is_utf8(*source)) return fatal(file.string() + ": the file is not UTF-8; save it as that");
  if (source->starts_with(byte_order_mark)) source->erase(0, byte_order_mark.size());
  try {
    StallWatch::check(*source);
    std::vector<YAML::Node> documents = YAML::LoadAll(*source);
    std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
    if (documents.size() > 1)
      throw YAML::ParserException{documents[1].Mark(), "a second document begins; remove the ---"};
    return Converter{file, *source}.convert(documents.empty() ? YAML::Node{} : documents[0], 0);
  } catch (const YAML::Exception& error) {
    return fatal(fmt::format(
        "{}:{}: not valid YAML: {}; check the indentation (spaces, not tabs), and quote text that holds : {{ [ @ or *",
        file.string(), error.mark.line + 1, printable(error.msg)));
  }
}

std::string node_to_json(const Node& node) {
  if (node.kind == Node::Kind::null) return "null";
  if (node.kind == Node::Kind::scalar) {
    if (node.plain && (same_letters(node.text, "true") || same_letters(node.text, "false"))) return lower(node.text);
    return node.plain && is_json_number(node.text) ? node.text : json_string(node.text);
  }
  const bool map = node.kind == Node::Kind::map;
  std::vector<std::string> items;
  for (const Node& child : node.children)
    items.push_back((map ? json_string(child.key) + ":" : "") + node_to_json(child));
  return (map ? "{" : "[") + join(items, ",") + (map ? "}" : "]");
}

std::string yaml_text(std::string_view text) {
  const auto plain = [](char c) { return is_letter(c) || is_digit(c) || c == '_' || c == '.' || c == '/' || c == '-'; };
  if (!text.empty() && text.front() != '-' && std::ranges::all_of(text, plain) && !same_letters(text, "null"))
    return std::string{text};
  std::string quoted = json_string(text);
  for (std::size_t at = 0; (at = quoted.find("${", at)) != std::string::npos; at += 3) quoted.insert(at, "$");
  return quoted;
}

}  // namespace pawl::detail
