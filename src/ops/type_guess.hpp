#pragma once

#include <string>
#include <vector>

#include "codec/field_reader.hpp"

namespace pawl::detail {

struct GuessedField {
  Field field{};
  std::string remark{};  // What its reader should know.
};

// Finds the most telling type that holds every value of a column, and changes none.
class TypeGuess {
 public:
  TypeGuess();
  void see(const Token& token, Arena& arena);
  [[nodiscard]] GuessedField result() const;

 private:
  std::vector<FieldReader> candidates_;  // Those that have read every value, best first.
  bool any_value_ = false;
  bool any_container_ = false;
  bool like_money_ = true;
};

}  // namespace pawl::detail
