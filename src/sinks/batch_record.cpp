#include "sinks/batch_record.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"

namespace pawl::detail {

const Column* BatchRecord::find(std::string_view name, bool only_fields) const {
  const Column* column = relation_.find(name);
  if (column != nullptr && (!only_fields || column->origin == Origin::field)) return column;
  misuse_ = fatal(fmt::format("\"{}\" is not one of the pipeline's fields{}", printable(name),
                              column == nullptr ? did_you_mean(name, relation_.names()) : ""))
                .error();
  return nullptr;
}

Value BatchRecord::operator[](std::string_view name) const {
  const Column* column = find(name, false);
  if (column == nullptr) return {};
  const auto changed = std::ranges::find(changes_, column->field, &Changes::value_type::first);
  if (column->origin == Origin::field && changed != changes_.end()) return changed->second;
  std::string scratch;
  return to_value(relation_.at(batch_, row_, *column, scratch), column->type);
}

void BatchRecord::set(std::string_view name, const Value& value) {
  const Column* column = find(name, true);
  if (column == nullptr) return;
  if (std::ranges::count(relation_.id, column->field, &Column::field) > 0) {
    misuse_ = fatal(fmt::format("the field \"{}\" is part of `dedupe`, so it cannot be set", column->name)).error();
  }
  std::erase_if(changes_, [column](const auto& change) { return change.first == column->field; });
  changes_.emplace_back(column->field, value);
}

Result<> BatchRecord::verdict(Result<> answer) const {
  if (misuse_) return Failure{*misuse_};
  return !answer && answer.error().outcome == Outcome::done ? Result<>{} : std::move(answer);
}

}  // namespace pawl::detail
