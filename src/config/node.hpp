#pragma once

// A settings file as a tree in which everything knows its line.

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <pawl/result.hpp>

namespace pawl::detail {

struct Node {
  enum class Kind : std::uint8_t { null, scalar, list, map };

  Kind kind = Kind::null;
  std::string key{};  // If its parent is a map.
  std::string text{};
  bool plain = false;  // Written with no quotes, so YAML may mean a number or a boolean.
  std::vector<Node> children{};
  std::string file{};
  int line = 0;       // Of its key, if it has one.
  int text_line = 0;  // Where `text` begins.

  [[nodiscard]] const Node* find(std::string_view name) const;
  // An error with this node's file and line.
  [[nodiscard]] Failure wrong(std::string_view message) const;
};

// Reads YAML, expands ${NAME}, ${NAME:-default} and ${file:PATH} in its values, and refuses repeated keys.
[[nodiscard]] Result<Node> read_yaml(const std::filesystem::path& file);

// A plain scalar that JSON could read as a number or a boolean becomes one; any other is a string.
[[nodiscard]] std::string node_to_json(const Node& node);

// `text` as a YAML value that `read_yaml` gives back unchanged.
[[nodiscard]] std::string yaml_text(std::string_view text);

}  // namespace pawl::detail
