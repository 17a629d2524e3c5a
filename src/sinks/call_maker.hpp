#pragma once

#include <pawl/handler.hpp>

#include "codec/csv.hpp"
#include "codec/layout.hpp"
#include "core/relation.hpp"

namespace pawl::detail {

// Turns a record into what a handler is given.
class CallMaker {
 public:
  CallMaker(Relation relation, ReadOptions read, bool with_fields);

  [[nodiscard]] Result<Call> make(const Batch& batch, Row row);

 private:
  [[nodiscard]] Result<std::string> csv_as_json(const Batch& batch, Row row, std::string_view text);

  Relation relation_;
  const Column& id_;
  ReadOptions read_;
  bool with_fields_;
  CellSplitter splitter_;
  std::string header_;
  std::vector<std::string> names_;
  std::vector<const Column*> declared_;  // For each name, the field that reads it, if there is one.
};

}  // namespace pawl::detail
