#include "core/json_tree.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "core/json_text.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

class TreeBuilder final : public nlohmann::json::json_sax_t {
 public:
  explicit TreeBuilder(int nesting_max) : nesting_max_{nesting_max} {}

  bool null() override { return add(JsonTree::Kind::null); }
  bool boolean(bool value) override { return add(JsonTree::Kind::boolean, value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return add(JsonTree::Kind::number, std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override { return add(JsonTree::Kind::number, std::to_string(value)); }
  bool number_float(number_float_t /*value*/, const string_t& text) override {
    return add(JsonTree::Kind::number, text);
  }
  bool string(string_t& value) override { return add(JsonTree::Kind::string, std::move(value)); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(JsonTree::Kind::object); }
  bool start_array(std::size_t /*size*/) override { return open(JsonTree::Kind::array); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool key(string_t& name) override {
    name_ = std::move(name);
    return true;
  }
  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    problem = fmt::format("not valid JSON at byte {}", position);
    return false;
  }

  JsonTree top;  // Its one child is the whole.
  std::string problem;

 private:
  bool add(JsonTree::Kind kind, std::string text = {}) {
    open_.back()->children.push_back({.kind = kind, .name = std::exchange(name_, {}), .text = std::move(text)});
    return true;
  }
  bool open(JsonTree::Kind kind) {
    add(kind);
    open_.push_back(&open_.back()->children.back());
    if (std::ssize(open_) > nesting_max_ + 1)
      problem = fmt::format("the JSON is nested more than {} deep", nesting_max_);
    return problem.empty();
  }
  bool close() {
    open_.pop_back();
    return true;
  }

  int nesting_max_;
  std::vector<JsonTree*> open_{&top};
  std::string name_;
};

}  // namespace

Result<JsonTree> JsonTree::parse(std::string_view json, int nesting_max) {
  // nlohmann takes a NUL for the end of the text.
  if (json.contains('\0')) return reject(fmt::format("not valid JSON at byte {}", json.find('\0') + 1));
  TreeBuilder builder{nesting_max};
  if (!nlohmann::json::sax_parse(json, &builder)) return reject(builder.problem);
  return std::move(builder.top.children.front());
}

const JsonTree* JsonTree::find(std::string_view member) const {
  const auto found = std::ranges::find(children, member, &JsonTree::name);
  return kind == Kind::object && found != children.end() ? &*found : nullptr;
}

const JsonTree& JsonTree::operator[](std::string_view member) const {
  static const JsonTree none;
  const JsonTree* found = find(member);
  return found != nullptr ? *found : none;
}

std::string JsonTree::json() const {
  if (kind == Kind::null) return "null";
  if (kind == Kind::string) return json_string(text);
  if (kind == Kind::boolean || kind == Kind::number) return text;
  std::vector<std::string> parts;
  parts.reserve(children.size());
  for (const JsonTree& child : children)
    parts.push_back(kind == Kind::object ? json_string(child.name) + ":" + child.json() : child.json());
  return kind == Kind::object ? "{" + join(parts, ",") + "}" : json_array(parts);
}

}  // namespace pawl::detail
