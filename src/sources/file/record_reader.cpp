#include "sources/file/record_reader.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t chunk_min = std::size_t{16} << 10U;
constexpr std::size_t chunk_max = std::size_t{512} << 10U;
constexpr std::size_t outsize_kept = 1024;

bool ends_line(std::string_view bytes) { return bytes.ends_with('\n') || bytes.ends_with('\r'); }

}  // namespace

Failure RecordReader::located(Error error, std::int64_t line) const {
  error.message = fmt::format("{}:{}: {}", printable(mark_.path), line, error.message);
  if (error.outcome != Outcome::unavailable) error.outcome = Outcome::fatal;
  return Failure{std::move(error)};
}

// The chunks grow with the file, so that thousands of small files need no large buffer each.
Result<bool> RecordReader::refill() {
  const std::size_t chunk = std::clamp(buffer_.size(), chunk_min, chunk_max);
  if (begin_ > 0) {
    std::char_traits<char>::move(buffer_.data(), pending().data(), pending().size());
    end_ -= std::exchange(begin_, 0);
  }
  if (buffer_.size() < end_ + chunk || buffer_.size() < chunk_max)
    buffer_.resize(std::max(buffer_.size(), end_) + chunk);
  const std::size_t count = PAWL_TRY(stream_->read(std::span{buffer_}.subspan(end_, chunk)));
  end_ += count;
  return count > 0;
}

void RecordReader::consume(std::size_t size, std::int64_t lines) {
  hash_.add(pending().substr(0, size));
  begin_ += size;
  mark_.offset += static_cast<std::int64_t>(size);
  mark_.lines += lines;
}

Result<bool> RecordReader::holds(const FileMark& mark) {
  while (mark_.offset < mark.offset) {
    if (pending().empty() && !PAWL_TRY(refill())) return false;
    consume(std::min<std::size_t>(pending().size(), mark.offset - mark_.offset), 0);
  }
  if (mark.offset > 0 && hash_.digest() != mark.digest) return false;
  if (!mark.open_ended || (pending().empty() && !PAWL_TRY(refill()))) return true;
  return ends_line(pending().substr(0, 1));
}

Result<> RecordReader::adopt(FileMark mark) {
  mark_ = std::move(mark);
  mark_.stamp.clear();
  has_records_ = mark_.offset > 0;
  if (mark_.layout.framing == Framing::unknown) return {};
  std::size_t columns = 0;
  if (!mark_.layout.header.empty()) {
    const Result<std::vector<std::string>> names = header_names(mark_.layout.header, options_);
    if (!names) return located(names.error(), 1);
    columns = names->size();
  }
  framer_.emplace(mark_.layout, columns);
  return {};
}

Ending RecordReader::ending(bool refilled, Ending at_end) const {
  if (refilled || stream_->pause() == Pause::pending) return Ending::more;
  if (stream_->pause() == Pause::truncated) return Ending::follow;
  return stream_->pause() == Pause::closed ? Ending::closed : at_end;
}

Reading RecordReader::paused() const {
  const Pause pause = stream_->pause();
  return pause == Pause::pending ? Reading::pending : pause == Pause::closed ? Reading::closed : Reading::caught_up;
}

Result<bool> RecordReader::read_head(Ending at_end) {
  for (bool refilled = true; refilled;) {
    refilled = PAWL_TRY(refill());
    // A header is judged on as many rows as a chunk holds, and a long first row is not searched again for each chunk.
    const std::size_t wanted = std::min(options_.limits.record_size + 1, std::max(chunk_max / 4, 2 * pending().size()));
    while (refilled && pending().size() < wanted) refilled = PAWL_TRY(refill());
    const std::optional<Preamble> preamble =
        PAWL_TRY(read_preamble(mark_.path, pending(), ending(refilled, at_end), options_));
    if (!preamble) continue;
    FileMark mark = mark_;
    mark.layout = preamble->layout;
    PAWL_TRY(adopt(std::move(mark)));
    consume(preamble->size, count_lines(pending().substr(0, preamble->size), preamble->layout.framing));
    return true;
  }
  return false;
}

Result<Reading> RecordReader::read(Batch& batch, const Budget& budget, Ending at_end) {
  if (!framer_) {
    const Result<bool> known = read_head(at_end);
    if (!known) return located(known.error(), 1);
    if (!*known) return paused();
  }
  const Result<Reading> reading = read_records(batch, budget, at_end);
  return reading ? reading : located(reading.error(), mark_.lines + 1);
}

Result<Reading> RecordReader::read_records(Batch& batch, const Budget& budget, Ending at_end) {
  const Framer& framer = framer_.value();
  const Framing framing = mark_.layout.framing;
  const Row first = batch.size();
  const std::size_t overhead = Batch::bytes_per_record(options_.fields.size());
  const auto shard = static_cast<std::uint32_t>(batch.shards.size());
  std::size_t weight = batch.arena.size() + (first * overhead);
  std::size_t size = 0;
  std::int64_t lines = 0;
  Ending end = Ending::more;
  Result<Reading> reading = Reading::more;
  starts_.clear();

  while (batch.size() < budget.records && (weight < budget.bytes || size == 0)) {
    const std::string_view rest = pending().substr(size);
    const bool outsize = rest.size() > options_.limits.record_size + chunk_min;
    // An open quote with that much behind it is more likely a stray one.
    const Result<Cut> cut = framer.cut(rest, outsize && end == Ending::more ? Ending::follow : end);
    if (cut && cut->consumed > 0) {
      const std::string_view taken = rest.substr(0, cut->consumed);
      if (cut->record) {
        const std::size_t lead = cut->record->data() - rest.data();
        const auto offset = mark_.offset + static_cast<std::int64_t>(size);
        starts_.push_back(size + lead);
        batch.add({.raw = *cut->record,
                   .offset = offset + static_cast<std::int64_t>(lead),
                   .next = offset + std::ssize(taken),
                   .line = mark_.lines + lines + 1 + (lead == 0 ? 0 : count_lines(taken.substr(0, lead), framing)),
                   .shard = shard});
        weight += overhead;
      }
      lines += framing == Framing::lines ? std::int64_t{taken.ends_with('\n') ? 1 : 0} : count_lines(taken, framing);
      size += taken.size();
      weight += taken.size();
      continue;
    }
    if (size > 0 && (!cut || outsize)) break;  // What was read so far goes first.
    if (!cut) return Failure{cut.error()};
    if (outsize) return skip_outsize(batch, at_end);
    if (end != Ending::more) {
      reading = paused();
      break;
    }
    const Result<bool> refilled = refill();
    end = ending(refilled.value_or(false), at_end);
    if (!refilled || (!*refilled && end == Ending::more)) {
      reading = refilled ? Result<Reading>{Reading::pending} : Failure{refilled.error()};
      break;
    }
  }
  if (size > 0) take_segment(batch, first, size, lines);
  return reading;
}

void RecordReader::note_record(std::string_view raw) {
  if (!std::exchange(has_records_, true))
    mark_.site = fmt::format("{:016x}/{}", hash64(raw.substr(0, outsize_kept)), mark_.identity);
}

void RecordReader::take_segment(Batch& batch, Row first, std::size_t size, std::int64_t lines) {
  Segment segment{.first = first,
                  .end = batch.size(),
                  .bytes = batch.arena.copy(pending().substr(0, size)),
                  .lines_before = mark_.lines,
                  .hash_before = hash_};
  for (Row row = first; row < batch.size(); ++row) {
    std::string_view& raw = batch.entries[row].raw;
    raw = segment.bytes.substr(starts_[row - first], raw.size());
  }
  consume(size, lines);
  mark_.digest = hash_.digest();
  mark_.open_ended = mark_.layout.framing == Framing::csv && !ends_line(segment.bytes);
  if (batch.size() > first) note_record(batch.entries[first].raw);
  if (!has_records_) return;
  segment.after = mark_;
  batch.shards.push_back(mark_.as_shard());
  segments_of(batch).push_back(std::move(segment));
}

// Goes through a record that is too large to hold, and keeps only its beginning, as a dead letter.
Result<Reading> RecordReader::skip_outsize(Batch& batch, Ending at_end) {
  Framer& framer = framer_.value();
  const Framing framing = mark_.layout.framing;
  const std::string why = fmt::format("the record is over the limit of {}; raise `limits.record_size`",
                                      size_text(options_.limits.record_size));
  if (mark_.path == "-") return fatal(why);  // Its bytes could be had nowhere else.

  const FileMark before = mark_;
  Result<bool> more = true;
  const std::size_t lead = framer.lead(pending());
  consume(lead, count_lines(pending().substr(0, lead), framing));
  Entry entry{.raw = batch.arena.copy(pending().substr(0, outsize_kept)),
              .offset = mark_.offset,
              .line = mark_.lines + 1,
              .shard = static_cast<std::uint32_t>(batch.shards.size()),
              .cut_short = true};
  framer.begin_skip();
  std::optional<std::size_t> end;
  do {
    end = framer.skip(pending());
    const std::string_view piece = pending().substr(0, end.value_or(std::string_view::npos));
    consume(piece.size(), count_lines(piece, Framing::lines));
    if (!end) more = refill();
  } while (!end && more.value_or(false));

  if (!end && (!more || framing != Framing::lines || ending(false, at_end) < Ending::drain)) {
    mark_ = before;
    spent_ = true;
    return more ? Result<Reading>{paused()} : Failure{more.error()};
  }
  entry.next = mark_.offset;
  mark_.digest = hash_.digest();
  mark_.open_ended = !end;
  note_record(entry.raw);
  const Row row = batch.add(entry);
  batch.fail(row, reject(why).error());
  batch.shards.push_back(mark_.as_shard());
  segments_of(batch).push_back({.after = mark_, .first = row, .end = row + 1});
  return Reading::more;
}

std::optional<std::string> RecordReader::unfinished() const {
  std::optional<std::string> why;
  std::int64_t line = mark_.lines + 1;
  if (spent_) {
    why = fmt::format(
        "a record is over the limit of {} (`limits.record_size`) and has no end; is a quote or a bracket left open?",
        size_text(options_.limits.record_size));
  } else if (stream_->pause() == Pause::truncated) {
    why = "the file ends in the middle of compressed data or of a character";
  } else if (framer_) {
    why = framer_->unfinished(pending());
    line += count_lines(pending().substr(0, framer_->lead(pending())), mark_.layout.framing);
  } else if (const std::string_view text = trim(pending()); !text.empty() && text != byte_order_mark) {
    why = "the file ends before its header or its first record does";
  }
  return why ? std::optional{fmt::format("{}:{}: {}", printable(mark_.path), line, *why)} : std::nullopt;
}

}  // namespace pawl::detail
