#include "schemas/wire_prefix.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "core/uuid.hpp"
#include "core/varint.hpp"

namespace pawl::detail {
namespace {

constexpr std::size_t id_tag_size = 5;
constexpr std::size_t guid_tag_size = 17;

}  // namespace

std::string_view take_schema_tag(std::string_view& bytes, bool in_header) {
  const std::size_t size = bytes.starts_with('\0')                ? id_tag_size
                           : in_header && bytes.starts_with('\1') ? guid_tag_size
                                                                  : 0;
  if (bytes.size() < size) return {};
  const std::string_view tag = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return tag;
}

std::string registry_id(std::string_view tag) {
  if (tag.size() == guid_tag_size) return "guids/" + uuid_text(tag.substr(1));
  return fmt::format("ids/{}", std::stoul(hex(tag.substr(1)), nullptr, 16));
}

Result<MessageIndexes> take_message_indexes(std::string_view& bytes) {
  MessageIndexes indexes;
  std::int64_t count = 0;
  bool sound = take_zigzag(bytes, count) && count >= 0 && count <= 100;
  for (std::int64_t index = 0; sound && std::ssize(indexes) < count; indexes.push_back(static_cast<int>(index)))
    sound = take_zigzag(bytes, index) && index >= 0 && index <= INT32_MAX;
  if (!sound) return reject("its Protobuf message indexes are broken");
  return indexes;
}

std::string wire_prefix(std::int64_t id, const MessageIndexes& indexes) {
  std::string prefix(1, '\0');
  for (const unsigned shift : {24U, 16U, 8U, 0U}) prefix += static_cast<char>(static_cast<std::uint64_t>(id) >> shift);
  if (indexes == MessageIndexes{0}) return prefix + '\0';
  if (!indexes.empty()) append_zigzag(prefix, std::ssize(indexes));
  for (const int index : indexes) append_zigzag(prefix, index);
  return prefix;
}

}  // namespace pawl::detail
