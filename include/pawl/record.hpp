#pragma once

// A pipeline's fields, and its records as a processor or a sink sees them.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <pawl/result.hpp>
#include <pawl/value.hpp>

namespace pawl {

// In pawl.yaml these are text, int, float, decimal, bool, timestamp, date and json.
enum class Type : std::uint8_t { text, integer, real, decimal, boolean, timestamp, date, json };

// One typed column of a pipeline's records. docs/settings.md describes each member.
struct Field {
  std::string name{};
  Type type = Type::text;
  // True: a record without a value is rejected. False: a CSV file may even lack the column.
  std::optional<bool> required{};
  std::string from{};
  std::string format{};
  std::string zone{};
  std::optional<int> scale{};
  std::string decimal_mark{};
};

// One decoded record, borrowed for the length of a call.
class Record {
 public:
  virtual ~Record() = default;

  // A declared field, or one of the columns of `batch` such as "_line". Any other name stops the pipeline.
  [[nodiscard]] virtual Value operator[](std::string_view name) const = 0;
  // Replaces a declared field's value, if the processor then succeeds. A value that does not fit the
  // field's type rejects the record.
  virtual void set(std::string_view name, const Value& value) = 0;
  // 1 on the first try.
  [[nodiscard]] virtual int attempt() const = 0;

  [[nodiscard]] std::string text(std::string_view name) const { return (*this)[name].text(); }
  [[nodiscard]] std::int64_t integer(std::string_view name) const { return (*this)[name].integer(); }
  // The idempotency key: the same on every retry, restart and replay.
  [[nodiscard]] std::string id() const { return text("_id"); }
};

// Sees each record in order, after `where` and `dedupe` and outside any transaction, so it may call out.
// It returns {} to pass the record on, or `ignore()`, `retry(why)`, `reject(why)`, `unavailable(why)` or
// `fatal(why)`. An exception counts as `retry`. After a crash it may see a record again.
using Processor = std::function<Result<>(Record&)>;

}  // namespace pawl
