#include "io/stream.hpp"

#include <fmt/core.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <vector>

#include "core/check.hpp"
#include "core/errors.hpp"
#include "io/transcoder.hpp"

namespace pawl::detail {
namespace {

// Turns one stream's bytes into another's.
class Filter : public Stream {
 public:
  explicit Filter(StreamPtr input, std::string start = {}) : input_{std::move(input)}, buffer_{std::move(start)} {}

  Result<std::size_t> read(std::span<char> out) override {
    while (true) {
      std::string_view in = std::string_view{buffer_}.substr(taken_);
      const std::size_t before = in.size();
      const std::size_t made = PAWL_TRY(convert(in, out));
      taken_ += before - in.size();
      if (made > 0) return made;
      if (in.size() == before && PAWL_TRY(refill()) == 0) return 0;
    }
  }

  [[nodiscard]] Pause pause() const override {
    const Pause below = input_->pause();
    return below != Pause::pending && (midway() || taken_ < buffer_.size()) ? Pause::truncated : below;
  }

 private:
  // Takes from the front of `in`, and returns how much of `out` it filled.
  virtual Result<std::size_t> convert(std::string_view& in, std::span<char> out) = 0;
  [[nodiscard]] virtual bool midway() const { return false; }

  Result<std::size_t> refill() {
    buffer_.erase(0, std::exchange(taken_, 0));
    const std::size_t kept = buffer_.size();
    buffer_.resize(kept + (std::size_t{64} << 10U));
    Result<std::size_t> count = input_->read(std::span{buffer_}.subspan(kept));
    buffer_.resize(kept + count.value_or(0));
    return count;
  }

  StreamPtr input_;
  std::string buffer_;
  std::size_t taken_ = 0;
};

class Gzip final : public Filter {
 public:
  Gzip(StreamPtr input, std::string start) : Filter{std::move(input), std::move(start)} {
    PAWL_CHECK(inflateInit2(&state_, MAX_WBITS + 16) == Z_OK);
  }
  Gzip(const Gzip&) = delete;
  Gzip& operator=(const Gzip&) = delete;
  ~Gzip() override { inflateEnd(&state_); }

 private:
  Result<std::size_t> convert(std::string_view& in, std::span<char> out) override {
    if (!midway_) in.remove_prefix(std::min(in.size(), in.find_first_not_of('\0')));  // Padding after a member.
    if (in.empty() && !midway_) return 0;
    state_.next_in = reinterpret_cast<const Bytef*>(in.data());
    state_.avail_in = static_cast<uInt>(in.size());
    state_.next_out = reinterpret_cast<Bytef*>(out.data());
    const auto room = state_.avail_out = static_cast<uInt>(std::min<std::size_t>(out.size(), 1U << 30U));
    const int code = inflate(&state_, Z_NO_FLUSH);
    if (code != Z_OK && code != Z_STREAM_END && code != Z_BUF_ERROR) {
      return fatal(fmt::format("the gzip data is damaged ({}); replace the file with a sound copy",
                               state_.msg != nullptr ? state_.msg : zError(code)));
    }
    in.remove_prefix(in.size() - state_.avail_in);
    const std::size_t made = room - state_.avail_out;
    midway_ = code != Z_STREAM_END;
    if (!midway_) inflateReset(&state_);  // Another member may follow.
    return made;
  }
  [[nodiscard]] bool midway() const override { return midway_; }

  z_stream state_{};
  bool midway_ = false;
};

class Zstd final : public Filter {
 public:
  using Filter::Filter;

 private:
  Result<std::size_t> convert(std::string_view& in, std::span<char> out) override {
    if (in.empty() && !midway_) return 0;
    ZSTD_inBuffer from{.src = in.data(), .size = in.size(), .pos = 0};
    ZSTD_outBuffer to{.dst = out.data(), .size = out.size(), .pos = 0};
    if (in.empty() && drained_) return 0;  // zstd takes repeated calls without progress for an error.
    const std::size_t code = ZSTD_decompressStream(state_.get(), &to, &from);
    if (ZSTD_isError(code) != 0) {
      return fatal(
          fmt::format("the zstd data is damaged ({}); replace the file with a sound copy", ZSTD_getErrorName(code)));
    }
    in.remove_prefix(from.pos);
    midway_ = code != 0;
    drained_ = to.pos < to.size;
    return to.pos;
  }
  [[nodiscard]] bool midway() const override { return midway_; }

  Owned<ZSTD_DStream, ZSTD_freeDStream> state_{ZSTD_createDStream()};
  bool midway_ = false;
  bool drained_ = true;
};

class Narrowing final : public Filter {
 public:
  Narrowing(StreamPtr input, const std::string& encoding) : Filter{std::move(input)}, transcoder_{encoding} {}

 private:
  Result<std::size_t> convert(std::string_view& in, std::span<char> out) override {
    Result<std::size_t> made = transcoder_.convert(in, out);
    return made ? made : wrong_encoding(Outcome::fatal, made.error().message);
  }

  Transcoder transcoder_;
};

// Looks at the first bytes, and then stands aside.
class Sniffer final : public Stream {
 public:
  explicit Sniffer(StreamPtr input) : input_{std::move(input)} {}

  Result<std::size_t> read(std::span<char> out) override {
    if (decided_) return input_->read(out);
    while (undecided()) {
      const std::size_t count = PAWL_TRY(input_->read(out.subspan(0, out.size() - start_.size())));
      if (count == 0 && (start_.empty() || input_->pause() != Pause::closed)) return 0;
      if (count == 0) break;
      start_.append(out.data(), count);
    }
    decided_ = true;
    std::string start = std::exchange(start_, {});
    if (start.starts_with(gzip_magic)) {
      input_ = std::make_unique<Gzip>(std::move(input_), std::move(start));
    } else if (start.starts_with(zstd_magic) || start.starts_with(zstd_skippable_magic)) {
      input_ = std::make_unique<Zstd>(std::move(input_), std::move(start));
    } else {
      std::ranges::copy(start, out.begin());
      return start.size();
    }
    return input_->read(out);
  }

  [[nodiscard]] Pause pause() const override {
    return start_.empty() || input_->pause() == Pause::pending ? input_->pause() : Pause::truncated;
  }

 private:
  static constexpr std::string_view gzip_magic = "\x1F\x8B";
  static constexpr std::string_view zstd_magic = "\x28\xB5\x2F\xFD";
  static constexpr std::string_view zstd_skippable_magic = "\x50\x2A\x4D\x18";

  [[nodiscard]] bool undecided() const {
    const auto may_become = [this](std::string_view magic) { return magic != start_ && magic.starts_with(start_); };
    return may_become(gzip_magic) || may_become(zstd_magic) || may_become(zstd_skippable_magic);
  }

  StreamPtr input_;
  std::string start_;
  bool decided_ = false;
};

}  // namespace

StreamPtr decompressed(StreamPtr input) { return std::make_unique<Sniffer>(std::move(input)); }

StreamPtr narrowed(StreamPtr input, const std::string& encoding) {
  if (!Transcoder::is_wide(encoding)) return input;
  return std::make_unique<Narrowing>(std::move(input), encoding);
}

}  // namespace pawl::detail
