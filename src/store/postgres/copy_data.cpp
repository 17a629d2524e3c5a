#include "store/postgres/copy_data.hpp"

#include <algorithm>
#include <bit>

#include "core/text.hpp"
#include "core/units.hpp"
#include "store/postgres/wire.hpp"

namespace pawl::detail {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view binary_header = "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0"sv;  // No flags, and no extension.
constexpr std::int64_t days_until_2000 = 10'957;                                    // PostgreSQL counts from then.
constexpr std::int8_t jsonb_version = 1;

}  // namespace

CopyData::CopyData(const Relation& relation, bool same_types)
    : relation_{relation},
      binary_{same_types && std::ranges::count(relation.columns, Type::decimal, &Column::type) == 0} {
  if (binary_) put(binary_header);
}

inline void CopyData::put(std::string_view bytes) {
  if (size_ + bytes.size() > buffer_.size()) buffer_.resize((2 * size_) + bytes.size());
  size_ += bytes.copy(buffer_.data() + size_, bytes.size());
}

template <class Integer>
inline void CopyData::put_integer(Integer number) {
  if constexpr (std::endian::native == std::endian::little) number = std::byteswap(number);
  put({reinterpret_cast<const char*>(&number), sizeof number});
}

void CopyData::put_binary(Cell cell, Type type) {
  const auto put_sized = [this](auto number) {
    put_integer<std::int32_t>(sizeof number);
    put_integer(number);
  };
  if (cell.is_null()) {
    put_integer<std::int32_t>(-1);
  } else if (holds_text(type)) {
    put_integer(static_cast<std::int32_t>(cell.text().size() + (type == Type::json ? 1 : 0)));
    if (type == Type::json) put_integer(jsonb_version);
    put(cell.text());
  } else if (type == Type::boolean) {
    put_sized(static_cast<std::int8_t>(cell.integer()));
  } else if (type == Type::date) {
    put_sized(static_cast<std::int32_t>(cell.integer() - days_until_2000));
  } else {
    put_sized(cell.integer() -
              (type == Type::timestamp ? days_until_2000 * microseconds_per_day : 0));  // Or a float's bits.
  }
}

void CopyData::put_text(Cell cell, const Column& column) {
  const auto special = [](char c) { return c == '\\' || c == '\t' || c == '\n' || c == '\r'; };
  spelled_.clear();
  if (cell.is_null()) {
    spelled_ = "\\N";
  } else if (column.binary) {
    spelled_ = "\\\\x" + hex(cell.text());
  } else if (!holds_text(column.type) || std::ranges::none_of(cell.text(), special)) {
    append_text(spelled_, cell, column.type);
  } else {
    for (const char c : cell.text()) {
      if (special(c)) spelled_ += '\\';
      spelled_ += c == '\t' ? 't' : c == '\n' ? 'n' : c == '\r' ? 'r' : c;
    }
  }
  put(spelled_ += &column == &relation_.columns.back() ? '\n' : '\t');
}

Result<> CopyData::add(const Batch& batch, Row row) {
  if (binary_) put_integer(static_cast<std::int16_t>(relation_.columns.size()));
  for (const Column& column : relation_.columns) {
    const Cell cell = relation_.at(batch, row, column, scratch_);
    if (holds_text(column.type) && !column.binary && !cell.is_null()) PAWL_TRY(check_storable(column, cell.text()));
    if (binary_) {
      put_binary(cell, column.type);
    } else {
      put_text(cell, column);
    }
  }
  return {};
}

void CopyData::finish() {
  if (binary_) put_integer<std::int16_t>(-1);
}

std::string_view CopyData::take() { return {buffer_.data(), std::exchange(size_, 0)}; }

}  // namespace pawl::detail
