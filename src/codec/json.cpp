// simdjson's DOM validates but drops digits; its On-Demand reader keeps them but does not validate what it
// skips. So this walks every value of a record with On-Demand, and checks each one.

#include "codec/json.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <ranges>

#include "core/hash.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

namespace ondemand = simdjson::ondemand;
using simdjson::error_code;
using Kind = Token::Kind;

static_assert(Arena::padding >= simdjson::SIMDJSON_PADDING);

// The wanted paths, as a tree.
struct Node {
  std::string name{};
  std::vector<std::size_t> slots{};
  std::vector<Node> children{};

  [[nodiscard]] const Node* child(std::string_view key) const {
    for (const Node& node : children) {
      if (node.name == key) return &node;
    }
    return nullptr;
  }

  Node& grow(const std::string& key) {
    const auto found = std::ranges::find(children, key, &Node::name);
    return found != children.end() ? *found : children.emplace_back(Node{.name = key});
  }
};

std::vector<std::string> steps_of(const std::string& path) {
  if (!path.starts_with('/')) return {path};
  std::vector<std::string> steps;
  for (std::size_t i = 0; i < path.size(); ++i) {
    if (path[i] == '/') {
      steps.emplace_back();
    } else if (path[i] == '~' && (path[i + 1] == '0' || path[i + 1] == '1')) {
      steps.back() += path[++i] == '0' ? '~' : '/';
    } else {
      steps.back() += path[i];
    }
  }
  return steps;
}

}  // namespace

class JsonReader::Walker {
 public:
  Walker(std::span<const Wanted> wanted, int nesting_max, bool hash_content)
      : nesting_max_{nesting_max}, hash_content_{hash_content} {
    for (const auto& [path, slot] : wanted) {
      Node* node = &root_;
      for (const std::string& step : steps_of(path)) node = &node->grow(step);
      node->slots.push_back(slot);
    }
    needs_object_ =
        std::ranges::any_of(root_.children, [](const Node& node) { return !std::ranges::all_of(node.name, is_digit); });
  }

  Result<std::uint64_t> read(std::string_view record, std::span<Token> tokens, Arena& arena, const Visitor* visitor) {
    record = trim(record);
    tokens_ = tokens;
    arena_ = &arena;
    visitor_ = visitor;
    content_ = 0;
    const bool object = record.starts_with('{');
    const bool scalar = !object && !record.starts_with('[');
    // On-Demand checks less of a lone scalar than of one in an array.
    error_code error = walk_record(scalar ? arena.copy(fmt::format("[{}]", record)) : record);
    if (error == simdjson::SUCCESS && scalar && root_elements_ != 1) error = simdjson::TAPE_ERROR;

    if (error == simdjson::UTF8_ERROR) return not_utf8();
    if (error == simdjson::DEPTH_ERROR) {
      return reject(fmt::format("the JSON is nested more than {} deep; raise `limits.nesting`", nesting_max_));
    }
    if (error != simdjson::SUCCESS) return reject(fmt::format("not valid JSON: {}", explain(error)));
    if (!object && (needs_object_ || visitor != nullptr || (scalar && !root_.children.empty()))) {
      return reject("the record is not a JSON object");
    }
    return content_;
  }

 private:
  static const char* explain(error_code error) {
    switch (error) {
      case simdjson::UNCLOSED_STRING: return "a string is never closed";
      case simdjson::UNESCAPED_CHARS: return "a string holds a control character";
      case simdjson::STRING_ERROR: return "a string holds a wrong escape";
      case simdjson::NUMBER_ERROR: return "a value is not a string, a number, true, false or null";
      case simdjson::TRAILING_CONTENT: return "text follows its end";
      default: return "a comma, colon, quote, brace or bracket is missing or out of place";
    }
  }

  error_code walk_record(std::string_view record) {
    end_ = record.data() + record.size();
    escapes_ = record.contains('\\');
    SIMDJSON_TRY(parser_.iterate(record.data(), record.size(), record.size() + Arena::padding).get(document_));
    SIMDJSON_TRY(record.front() == '{' ? walk_object(document_, &root_, 1, 0) : walk_array(document_, &root_, 1, 0));
    return document_.current_location().error() == simdjson::OUT_OF_BOUNDS ? simdjson::SUCCESS
                                                                           : simdjson::TRAILING_CONTENT;
  }

  template <class Holder>
  error_code walk_object(Holder& holder, const Node* node, int depth, std::uint64_t path) {
    if (depth > nesting_max_) return simdjson::DEPTH_ERROR;
    ondemand::object object;
    SIMDJSON_TRY(holder.get_object().get(object));
    for (auto member : object) {
      ondemand::field field;
      SIMDJSON_TRY(std::move(member).get(field));
      std::string_view key;
      if (escapes_) {
        SIMDJSON_TRY(field.unescaped_key().get(key));
      } else {
        const char* end = field.value().raw_json_token().data() - 1;
        while (*end != '"') --end;
        key = {field.key().raw(), end};
      }
      Token token;
      SIMDJSON_TRY(walk(field.value(), node != nullptr ? node->child(key) : nullptr, depth,
                        hash_content_ ? hash64(key, path) : 0, token));
      if (visitor_ != nullptr && depth == 1) (*visitor_)(key, token);
    }
    return simdjson::SUCCESS;
  }

  template <class Holder>
  error_code walk_array(Holder& holder, const Node* node, int depth, std::uint64_t path) {
    if (depth > nesting_max_) return simdjson::DEPTH_ERROR;
    ondemand::array array;
    SIMDJSON_TRY(holder.get_array().get(array));
    std::size_t index = 0;
    for (auto element : array) {
      ondemand::value value;
      SIMDJSON_TRY(std::move(element).get(value));
      const Node* child = node != nullptr && !node->children.empty() ? node->child(std::to_string(index)) : nullptr;
      Token token;
      SIMDJSON_TRY(walk(value, child, depth, hash_content_ ? hash64({}, path + index + 1) : 0, token));
      ++index;
    }
    root_elements_ = index;
    return simdjson::SUCCESS;
  }

  [[gnu::always_inline]] error_code walk(ondemand::value& value, const Node* node, int depth, std::uint64_t path,
                                         Token& token) {
    const char* start = value.raw_json_token().data();
    if (start >= end_) return simdjson::TAPE_ERROR;
    token.text = trim(value.raw_json_token());
    if (*start == '"') {
      token = {.kind = Kind::string, .text = token.text.substr(1, token.text.size() - 2), .json = token.text};
      if (escapes_ && token.json.contains('\\')) {
        SIMDJSON_TRY(value.get_string().get(token.text));
        if (node != nullptr) token.text = arena_->copy(token.text);
      } else {
        SIMDJSON_TRY(value.get_raw_json_string().error());
      }
    } else if (*start == '{' || *start == '[') {
      SIMDJSON_TRY(walk_container(value, node, depth + 1, path, token));
    } else if (token.text == "null") {
      token.kind = Kind::null;
    } else if (token.text == "true" || token.text == "false") {
      token.kind = Kind::boolean;
    } else if (is_json_number(token.text)) {
      token.kind = Kind::number;
    } else {
      return is_word(*start) || *start == '-' ? simdjson::NUMBER_ERROR : simdjson::TAPE_ERROR;
    }
    if (hash_content_) {
      const std::string_view leaf = token.kind == Kind::container ? token.text.substr(0, 1) : token.text;
      content_ += hash64(leaf, path ^ std::to_underlying(token.kind));
    }
    if (node != nullptr) {
      for (const std::size_t slot : node->slots) tokens_[slot] = token;
    }
    return simdjson::SUCCESS;
  }

  error_code walk_container(ondemand::value& value, const Node* node, int depth, std::uint64_t path, Token& token) {
    const char* start = token.text.data();
    SIMDJSON_TRY(*start == '{' ? walk_object(value, node, depth, path) : walk_array(value, node, depth, path));
    const char* next = nullptr;
    SIMDJSON_TRY(document_.current_location().get(next));
    token = {.kind = Kind::container, .text = trim({start, next})};
    return simdjson::SUCCESS;
  }

  Node root_;
  int nesting_max_;
  bool hash_content_;
  bool needs_object_ = false;
  ondemand::parser parser_;

  // Of the record being read.
  ondemand::document document_;
  std::span<Token> tokens_;
  Arena* arena_ = nullptr;
  const Visitor* visitor_ = nullptr;
  const char* end_ = nullptr;
  bool escapes_ = false;
  std::size_t root_elements_ = 0;
  std::uint64_t content_ = 0;
};

JsonReader::JsonReader(std::span<const Wanted> wanted, int nesting_max, bool hash_content)
    : walker_{std::make_unique<Walker>(wanted, nesting_max, hash_content)} {}

JsonReader::~JsonReader() = default;

Result<std::uint64_t> JsonReader::read(std::string_view record, std::span<Token> tokens, Arena& arena) {
  return walker_->read(record, tokens, arena, nullptr);
}

Result<> JsonReader::members(std::string_view record, Arena& arena, const Visitor& visitor) {
  const Result<std::uint64_t> walked = walker_->read(record, {}, arena, &visitor);
  return walked ? Result<>{} : Failure{walked.error()};
}

bool is_utf8(std::string_view bytes) { return simdjson::validate_utf8(bytes); }

Failure not_utf8() {
  return reject("the bytes are not UTF-8; set `encoding` to what the file was saved in, such as windows-1252");
}

bool is_valid_json(std::string_view text) {
  constexpr int deepest_setting = 1000;
  thread_local JsonReader reader{{}, deepest_setting, false};
  thread_local Arena arena;
  arena.clear();
  return reader.read(arena.copy(text), {}, arena).has_value();
}

}  // namespace pawl::detail
