#include "io/transcoder.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <cstdint>

#include "core/errors.hpp"
#include "core/text.hpp"

namespace pawl::detail {
namespace {

Owned<void, iconv_close> open_converter(const std::string& encoding) {
  // Python and Excel users write these, and iconv does not know them.
  const std::string name = lower(encoding);
  const char* known = name == "latin-1" ? "latin1" : name == "utf-8-sig" ? "utf-8" : name.c_str();
  iconv_t handle = iconv_open("UTF-8", known);
  return Owned<void, iconv_close>{reinterpret_cast<std::intptr_t>(handle) == -1 ? nullptr : handle};
}

}  // namespace

bool Transcoder::exists(const std::string& encoding) { return open_converter(encoding) != nullptr; }

bool Transcoder::is_wide(const std::string& encoding) {
  return !encoding.empty() && Transcoder{encoding}.convert_all("\n").value_or("") != "\n";
}

std::optional<Transcoder> Transcoder::for_records(const std::string& encoding) {
  if (encoding.empty() || is_wide(encoding)) return std::nullopt;
  return Transcoder{encoding};
}

Transcoder::Transcoder(const std::string& encoding) : encoding_{encoding}, handle_{open_converter(encoding)} {
  PAWL_CHECK(handle_ != nullptr);
}

Failure Transcoder::invalid() const {
  return wrong_encoding(Outcome::reject,
                        fmt::format("the bytes are not {}; set `encoding` to what the file was saved in", encoding_));
}

Result<std::size_t> Transcoder::convert(std::string_view& in, std::span<char> out) {
  if (in.empty()) return 0;
  char* from = const_cast<char*>(in.data());  // iconv does not write there.
  std::size_t left = in.size();
  char* to = out.data();
  std::size_t room = out.size();
  const bool bad = iconv(handle_.get(), &from, &left, &to, &room) == static_cast<std::size_t>(-1) && errno == EILSEQ;
  if (bad && room == out.size()) return invalid();
  in.remove_prefix(in.size() - left);
  return out.size() - room;
}

Result<std::string_view> Transcoder::convert_all(std::string_view in) {
  iconv(handle_.get(), nullptr, nullptr, nullptr, nullptr);
  buffer_.resize((in.size() * 4) + 16);
  const std::size_t size = PAWL_TRY(convert(in, buffer_));
  if (!in.empty()) return invalid();
  return std::string_view{buffer_}.substr(0, size);
}

}  // namespace pawl::detail
