// simdjson's DOM validates but drops digits; its On-Demand reader keeps them but does not validate what it
// skips. So this walks every value of a record with On-Demand, and checks each one.

#include "codec/json.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <ranges>

#include "core/errors.hpp"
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
      if (node.name.size() == key.size() && (key.empty() || node.name[0] == key[0]) && node.name == key) return &node;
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

  // The hot loops below use results where they lie and keep to scalars: copying even these small structs made the
  // processor wait on its own stores, and doubled the time.
  template <class Holder>
  [[gnu::flatten]] error_code walk_object(Holder& holder, const Node* node, int depth, std::uint64_t path) {
    if (depth > nesting_max_) return simdjson::DEPTH_ERROR;
    ondemand::object object;
    SIMDJSON_TRY(holder.get_object().get(object));
    for (auto member : object) {
      SIMDJSON_TRY(member.error());
      ondemand::field& field = member.value_unsafe();
      const char* key_start = field.key().raw();
      const char* key_end = field.value().raw_json_token().data() - 1;
      while (*key_end != '"') --key_end;
      if (escapes_) {
        std::string_view unescaped;
        SIMDJSON_TRY(field.unescaped_key().get(unescaped));
        key_start = unescaped.data();
        key_end = key_start + unescaped.size();
      }
      const std::string_view key{key_start, key_end};
      const bool visited = visitor_ != nullptr && depth == 1;
      const Node* child = visited ? &visited_ : node != nullptr ? node->child(key) : nullptr;
      SIMDJSON_TRY(walk(field.value(), child, depth, hash_content_ ? hash64(key, path) : 0));
      if (visited) (*visitor_)(key, tokens_.front());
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
      SIMDJSON_TRY(element.error());
      const Node* child = node != nullptr && !node->children.empty() ? node->child(std::to_string(index)) : nullptr;
      SIMDJSON_TRY(walk(element.value_unsafe(), child, depth, hash_content_ ? hash64({}, path + index + 1) : 0));
      ++index;
    }
    root_elements_ = index;
    return simdjson::SUCCESS;
  }

  [[gnu::always_inline]] error_code walk(ondemand::value& value, const Node* node, int depth, std::uint64_t path) {
    const char* start = value.raw_json_token().data();
    if (start >= end_) return simdjson::TAPE_ERROR;
    const char* end = start + value.raw_json_token().size();
    if (*start == '{' || *start == '[') {
      SIMDJSON_TRY(walk_container(value, *start == '{', node, depth + 1, path));
      end = inner_end_;
    }
    while (is_space(end[-1])) --end;
    const std::string_view json{start, end};

    if (*start == '"') {
      if (escapes_ && json.contains('\\')) return walk_escaped(value, node, path, json);
      SIMDJSON_TRY(value.get_raw_json_string().error());
      found(node, path, Kind::string, {start + 1, end - 1}, json);
    } else if (*start == '{' || *start == '[') {
      found(node, path, Kind::container, json, json);
    } else if (is_json_number(json)) {
      found(node, path, Kind::number, json, json);
    } else if (json == "null" || json == "true" || json == "false") {
      found(node, path, *start == 'n' ? Kind::null : Kind::boolean, json, json);
    } else {
      return is_word(*start) || *start == '-' ? simdjson::NUMBER_ERROR : simdjson::TAPE_ERROR;
    }
    return simdjson::SUCCESS;
  }

  [[gnu::always_inline]] void found(const Node* node, std::uint64_t path, Kind kind, std::string_view text,
                                    std::string_view json) {
    if (hash_content_)
      content_ += hash64(kind == Kind::container ? text.substr(0, 1) : text, path ^ std::to_underlying(kind));
    if (node == nullptr) return;
    for (const std::size_t slot : node->slots) {
      Token& token = tokens_[slot];
      token.kind = kind;
      token.text = text;
      token.json = json;
    }
  }

  error_code walk_escaped(ondemand::value value, const Node* node, std::uint64_t path, std::string_view json) {
    std::string_view text;
    SIMDJSON_TRY(value.get_string().get(text));
    found(node, path, Kind::string, node != nullptr ? arena_->copy(text) : text, json);
    return simdjson::SUCCESS;
  }

  [[gnu::noinline]] error_code walk_container(ondemand::value value, bool object, const Node* node, int depth,
                                              std::uint64_t path) {
    SIMDJSON_TRY(object ? walk_object(value, node, depth, path) : walk_array(value, node, depth, path));
    return document_.current_location().get(inner_end_);
  }

  const Node visited_{.slots = {0}};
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
  const char* inner_end_ = nullptr;  // Of the container that was walked last.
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
  Token token;
  const Result<std::uint64_t> walked = walker_->read(record, {&token, 1}, arena, &visitor);
  return walked ? Result<>{} : Failure{walked.error()};
}

bool is_utf8(std::string_view bytes) { return simdjson::validate_utf8(bytes); }

Failure not_utf8() {
  return wrong_encoding(Outcome::reject,
                        "the bytes are not UTF-8; set `encoding` to what the file was saved in, such as windows-1252");
}

bool is_valid_json(std::string_view text) {
  constexpr int deepest_setting = 1000;
  thread_local JsonReader reader{{}, deepest_setting, false};
  thread_local Arena arena;
  arena.clear();
  return reader.read(arena.copy(text), {}, arena).has_value();
}

}  // namespace pawl::detail
