#include "ops/topics/line_input.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "core/text.hpp"

namespace pawl::detail {
namespace {

const Budget one_read{.records = 5000, .bytes = std::size_t{2} << 20U};

}  // namespace

LineInput::LineInput(const std::string& path, const std::string& encoding)
    : options_{.decoding = {.format = format_by_name(path) == Format::json ? Format::automatic : Format::jsonl,
                            .encoding = encoding}},
      reader_{narrowed(decompressed(standard_input()), encoding), options_},
      transcoder_{Transcoder::for_records(encoding)} {
  reader_.mark().path = path;
}

Result<std::unique_ptr<LineInput>> LineInput::open(const std::string& path, const std::string& encoding) {
  if (!encoding.empty() && !Transcoder::exists(encoding))
    return fatal(fmt::format("there is no encoding \"{}\"; try utf-16 or windows-1252", printable(encoding, 100)));
  if (stat_file(path).value_or(FileStat{}).folder) return fatal(fmt::format("{} is a folder", printable(path)));
  // As standard input, it may as well be a pipe.
  if (path != "-" && std::freopen(path.c_str(), "rb", stdin) == nullptr)
    return fatal(fmt::format("cannot read {}: {}", printable(path), std::generic_category().message(errno)));
  return std::unique_ptr<LineInput>{new LineInput{path, encoding}};
}

Result<bool> LineInput::read(Batch& batch, Duration wait) {
  batch.clear();
  if (state_ == Reading::caught_up || state_ == Reading::closed) {
    const std::optional<std::string> unfinished = reader_.unfinished();
    return unfinished ? Result<bool>{fatal(*unfinished)} : false;
  }
  if (state_ == Reading::pending) {
    pollfd request{.fd = STDIN_FILENO, .events = POLLIN, .revents = 0};
    poll(&request, 1, static_cast<int>(wait / std::chrono::milliseconds{1}));
  }
  Result<Reading> reading = reader_.read(batch, one_read, Ending::drain);
  convert(batch);
  if (!reading) {
    if (reading.error().kind == Error::Kind::encoding) reading.error().detail = "here that is --encoding";
    return Failure{reading.error()};
  }
  state_ = *reading;
  return true;
}

void LineInput::convert(Batch& batch) {
  for (Row row = 0; row < batch.size(); ++row) {
    Entry& entry = batch.entries[row];
    entry.text = entry.raw;
    if (entry.text.starts_with(byte_order_mark))
      entry.text.remove_prefix(byte_order_mark.size());  // Files joined end to end.
    if (!transcoder_ || entry.cut_short) continue;
    if (const Result<std::string_view> text = transcoder_->convert_all(entry.text)) {
      entry.text = batch.arena.copy(*text);
    } else {
      batch.fail(row, text.error());
    }
  }
}

}  // namespace pawl::detail
