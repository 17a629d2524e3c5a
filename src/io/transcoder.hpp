#pragma once

#include <iconv.h>

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/check.hpp"

namespace pawl::detail {

// Converts one encoding to UTF-8.
class Transcoder {
 public:
  [[nodiscard]] static bool exists(const std::string& encoding);
  [[nodiscard]] static bool is_wide(const std::string& encoding);
  // The converter for single records, if `encoding` needs one.
  [[nodiscard]] static std::optional<Transcoder> for_records(const std::string& encoding);

  explicit Transcoder(const std::string& encoding);

  // Takes whole characters from the front of `in`, and returns how much of `out` it filled.
  [[nodiscard]] Result<std::size_t> convert(std::string_view& in, std::span<char> out);
  // The result is valid until the next call.
  [[nodiscard]] Result<std::string_view> convert_all(std::string_view in);

 private:
  [[nodiscard]] Failure invalid() const;

  std::string encoding_;
  Owned<void, iconv_close> handle_;
  std::string buffer_;
};

}  // namespace pawl::detail
