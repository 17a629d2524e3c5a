#include <algorithm>
#include <cstdio>

#include "codec/json.hpp"
#include "core/json_text.hpp"
#include "sinks/call_maker.hpp"
#include "sinks/database_sink.hpp"
#include "sinks/output_files.hpp"
#include "sinks/sinks.hpp"

namespace pawl::detail {
namespace {

class LineSink final : public DatabaseSink {
 public:
  explicit LineSink(FileSinkOptions options)
      : DatabaseSink{std::move(options.setup)},
        piped_{options.sink.file == "-"},
        rotates_{options.sink.rotate > 0},
        is_json_{!options.read.opaque && options.read.decoding.format != Format::text},
        calls_{std::move(options.relation), std::move(options.read), false},
        files_{std::move(options.pipeline), std::move(options.sink), options.directory} {}

  Result<> prepare() override { return piped_ ? Result<>{} : files_.lock(); }
  Result<> resume(Tx& tx) override {
    if (piped_) return {};
    PAWL_TRY(files_.lock());
    return files_.recover(tx);
  }
  void close() override { files_.unlock(); }

  std::size_t fitting(const Batch& batch, Rows rows) override {
    if (!rotates_) return rows.size();
    lines_.clear();
    std::size_t room = SIZE_MAX;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (batch.verdicts[rows[i]].outcome != Outcome::done || !add_lines(batch, rows[i]) || lines_.empty()) continue;
      if (lines_.size() > room) return i;
      if (room == SIZE_MAX) room = files_.room(lines_.size());
    }
    return rows.size();
  }

  RowResult<RowList> write(Tx& tx, const Batch& batch, Rows rows) override {
    RowList tombstones;
    lines_.clear();
    for (const Row row : rows) {
      const std::size_t before = lines_.size();
      if (Result<> added = add_lines(batch, row); !added) return blame(row, std::move(added).error());
      if (lines_.size() == before) tombstones.push_back(row);
    }
    if (!piped_ && !lines_.empty()) PAWL_TRY(files_.append(tx, lines_));
    if (piped_ && (std::fwrite(lines_.data(), 1, lines_.size(), stdout) != lines_.size() || std::fflush(stdout) != 0))
      return fatal("cannot write to standard output");
    return tombstones;
  }

 private:
  // In JSON, a line end can only be a space between its parts.
  Result<> add_line(std::string_view payload, bool known_as_json) {
    const bool json = known_as_json || is_valid_json(payload);
    if (!json && !is_utf8(payload)) return reject("it is not text, so it cannot be a line of JSON");
    const auto start = std::ssize(lines_);
    lines_ += json ? std::string{payload} : json_string(payload);
    std::replace_if(lines_.begin() + start, lines_.end(), [](char c) { return c == '\n' || c == '\r'; }, ' ');
    lines_ += '\n';
    return {};
  }

  Result<> add_lines(const Batch& batch, Row row) {
    const Entry& entry = batch.entries[row];
    for (const Part& part : batch.parts_of(row)) {
      if (!part.payload.is_null()) PAWL_TRY(add_line(part.payload.text(), false));
    }
    if (entry.deleted || !batch.parts_of(row).empty()) return {};
    if (batch.shard_of(row).header.empty()) return add_line(entry.text.empty() ? entry.raw : entry.text, is_json_);
    return add_line(PAWL_TRY(calls_.make(batch, row)).payload.value_or(""), true);
  }

  bool piped_;
  bool rotates_;
  bool is_json_;
  CallMaker calls_;
  OutputFiles files_;
  std::string lines_;
};

}  // namespace

std::unique_ptr<Sink> make_file_sink(FileSinkOptions options) { return std::make_unique<LineSink>(std::move(options)); }

}  // namespace pawl::detail
