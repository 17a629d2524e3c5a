#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "codec/field_reader.hpp"

namespace pawl::detail {

[[nodiscard]] bool is_utf8(std::string_view bytes);
[[nodiscard]] bool is_valid_json(std::string_view text);
[[nodiscard]] Failure not_utf8();

// Validates whole JSON records, keeping every digit, and picks values out of them on the way.
class JsonReader {
 public:
  // Each path is a JSON Pointer or a member's name; `slot` is where its token goes.
  struct Wanted {
    std::string path;
    std::size_t slot;
  };
  using Visitor = std::function<void(std::string_view name, const Token&)>;

  JsonReader(std::span<const Wanted> wanted, int nesting_max, bool hash_content);
  JsonReader(const JsonReader&) = delete;
  JsonReader& operator=(const JsonReader&) = delete;
  ~JsonReader();

  // `record` must be in an Arena, for its padding. Tokens borrow from it and from `arena`. The result is a hash of
  // the content, if asked for, which spacing and the order of members do not change.
  [[nodiscard]] Result<std::uint64_t> read(std::string_view record, std::span<Token> tokens, Arena& arena);
  // Calls `visitor` with each member of an object instead.
  [[nodiscard]] Result<> members(std::string_view record, Arena& arena, const Visitor& visitor);

 private:
  class Walker;
  std::unique_ptr<Walker> walker_;
};

}  // namespace pawl::detail
