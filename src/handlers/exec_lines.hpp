#pragma once

// The JSON lines that a child reads and writes.

#include <string>
#include <string_view>

#include "codec/json.hpp"
#include "core/arena.hpp"
#include "core/handler.hpp"

namespace pawl::detail {

// It ends in its only line break.
[[nodiscard]] Result<std::string> call_line(const Call& call);

class AnswerReader {
 public:
  explicit AnswerReader(bool wants_results);

  // The reply lacks its ticket. An error is a `retry` that says why the line is no answer.
  [[nodiscard]] Result<Reply> read(std::string_view line);

 private:
  bool wants_results_;
  JsonReader json_;
  Arena arena_;
};

}  // namespace pawl::detail
