#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "codec/field_reader.hpp"

namespace pawl::detail {

struct GuessedField {
  Field field{};
  std::string remark{};     // What its reader should know.
  bool doubtful = false;    // It is text only for the reason that the remark gives.
  bool like_money = false;  // A float with at most two decimals.
};

// Finds the most telling type that holds every value of a column, and changes none.
class TypeGuess {
 public:
  TypeGuess();
  void see(const Token& token, Arena& arena);
  [[nodiscard]] GuessedField result() const;

 private:
  std::vector<FieldReader> candidates_;  // Those that have read every value, best first.
  std::int64_t values_ = 0;
  std::int64_t numbers_ = 0;
  std::string first_other_;  // The first value that is no number.
  bool any_container_ = false;
  bool like_money_ = true;
};

}  // namespace pawl::detail
