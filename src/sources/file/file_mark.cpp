#include "sources/file/file_mark.hpp"

#include <map>

#include "core/json_text.hpp"
#include "core/text.hpp"

namespace pawl::detail {

FileMark FileMark::from(const Checkpoint& checkpoint) {
  const Headers pairs = unpack_pairs(checkpoint.detail);
  std::map<std::string, std::string> notes{pairs.begin(), pairs.end()};
  const auto number = [&notes](const char* name) { return Value{notes[name]}.integer(); };
  return {.shard = checkpoint.shard,
          .partition = checkpoint.partition,
          .site = notes["site"],
          .retired_at = number("retired_at"),
          .path = notes["path"],
          .identity = notes["identity"],
          .folder = notes["folder"],
          .modified_ns = number("modified"),
          .offset = checkpoint.next,
          .lines = number("lines"),
          .digest = notes["digest"],
          .layout = {.framing = static_cast<Framing>(number("framing")), .header = notes["header"]},
          .open_ended = number("open_ended") != 0,
          .tagged = number("tagged") != 0,
          .stamp = notes["stamp"]};
}

Checkpoint FileMark::checkpoint() const {
  return {.shard = shard,
          .partition = partition,
          .next = offset,
          .detail = pack_pairs({{"path", path},
                                {"site", site},
                                {"retired_at", std::to_string(retired_at)},
                                {"identity", identity},
                                {"folder", folder},
                                {"modified", std::to_string(modified_ns)},
                                {"lines", std::to_string(lines)},
                                {"digest", digest},
                                {"framing", std::to_string(std::to_underlying(layout.framing))},
                                {"header", layout.header},
                                {"open_ended", open_ended ? "1" : "0"},
                                {"tagged", tagged ? "1" : "0"},
                                {"stamp", stamp}})};
}

Shard FileMark::as_shard() const {
  return {.name = shard, .partition = partition, .file = printable(path), .header = layout.header};
}

FileMark FileMark::restarted() const {
  return {.shard = shard,
          .partition = partition,
          .path = path,
          .identity = identity,
          .folder = folder,
          .modified_ns = modified_ns};
}

}  // namespace pawl::detail
