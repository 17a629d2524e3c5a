#include "schemas/avro_guard.hpp"

#include <fmt/core.h>

#include "core/varint.hpp"

namespace pawl::detail {
namespace {

class AvroGuard {
 public:
  AvroGuard(std::string_view bytes, int nesting_max) : rest_{bytes}, levels_left_{nesting_max} {}

  Result<> check(const AvroType& type) {
    if (!walk(type)) return Failure{std::move(error_)};
    return rest_.empty() ? Result<>{} : misfit_here("bytes follow its end, so it was written with another schema");
  }

 private:
  bool fail(std::string_view why) {
    error_ = misfit_here(why).error();
    return false;
  }
  bool skip(std::uint64_t size) {
    if (size > rest_.size()) return fail("the bytes end in the middle of it");
    rest_.remove_prefix(size);
    return true;
  }
  bool number(std::int64_t& value, std::int64_t least = INT64_MIN, std::int64_t most = INT64_MAX) {
    if (!take_zigzag(rest_, value)) return fail("the bytes end in the middle of it, or are no number");
    return (value >= least && value <= most) || fail("a number, length or index is out of range");
  }

  bool walk(const AvroType& type) {
    if (--values_left_ < 0) return fail("the record has more than 4,000,000 values");
    std::int64_t value = 0;
    switch (type.kind) {
      case AVRO_NULL: return true;
      case AVRO_BOOLEAN: return !rest_.empty() && (rest_[0] & ~1) != 0 ? fail("it is not true or false") : skip(1);
      case AVRO_INT32: return number(value, INT32_MIN, INT32_MAX);
      case AVRO_INT64: return number(value);
      case AVRO_FLOAT: return skip(4);
      case AVRO_DOUBLE: return skip(8);
      case AVRO_FIXED: return skip(type.size);
      case AVRO_BYTES:
      case AVRO_STRING: return number(value, 0) && skip(value);
      case AVRO_ENUM: return number(value, 0, std::ssize(type.symbols) - 1);
      case AVRO_UNION: return number(value, 0, std::ssize(type.parts) - 1) && walk(*type.parts[value]);
      default: break;
    }
    if (--levels_left_ < 0) return fail("it is nested too deep; raise `limits.nesting`");
    const bool sound = type.kind == AVRO_RECORD ? walk_fields(type) : walk_blocks(type);
    ++levels_left_;
    return sound;
  }

  bool fail_in(std::string_view step) {
    error_ = inside(step, std::move(error_)).error();
    return false;
  }

  bool walk_fields(const AvroType& type) {
    for (const AvroField& field : type.fields) {
      if (!walk(*field.type)) return fail_in(field.name);
    }
    return true;
  }

  // A negative count is followed by the block's size.
  bool walk_blocks(const AvroType& type) {
    std::int64_t index = 0;
    for (std::int64_t count = 0, size = 0; number(count, -INT64_MAX) && (count >= 0 || number(size, 0));) {
      if (count == 0) return true;
      for (count = std::abs(count); count > 0; --count, ++index) {
        const bool keyed = type.kind != AVRO_MAP || (number(size, 0) && skip(size));
        if (!keyed || !walk(*type.parts[0])) return fail_in(std::to_string(index));
      }
    }
    return false;
  }

  std::string_view rest_;
  int levels_left_;
  std::int64_t values_left_ = avro_values_max;
  Error error_;
};

}  // namespace

Result<> guard_avro(const AvroType& type, std::string_view bytes, int nesting_max) {
  return AvroGuard{bytes, nesting_max}.check(type);
}

}  // namespace pawl::detail
