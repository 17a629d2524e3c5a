#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "core/relation.hpp"

namespace pawl::detail {

// Records as the data of one COPY. The binary format is the faster, but would be misread by a column of another
// type. The text format suits any column that the value fits, and also carries decimals.
class CopyData {
 public:
  // `same_types` if the table's columns have exactly the relation's.
  CopyData(const Relation& relation, bool same_types);

  [[nodiscard]] bool binary() const { return binary_; }
  // After a failure, the data is of no use.
  [[nodiscard]] Result<> add(const Batch& batch, Row row);
  void finish();

  [[nodiscard]] std::size_t size() const { return size_; }
  // What was added since the last call, valid until the next `add`.
  [[nodiscard]] std::string_view take();

 private:
  void put(std::string_view bytes);
  template <class Integer>
  void put_integer(Integer number);
  void put_binary(Cell cell, Type type);
  void put_text(Cell cell, const Column& column);

  const Relation& relation_;
  bool binary_;
  std::string buffer_;
  std::size_t size_ = 0;
  std::string scratch_;
  std::string spelled_;
};

}  // namespace pawl::detail
