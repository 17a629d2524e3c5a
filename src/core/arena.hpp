#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

namespace pawl::detail {

// Bytes whose addresses stay put until `clear`. Its blocks are reused, so a steady flow allocates nothing.
class Arena {
 public:
  // This many bytes may be read past the end of any copy, which the JSON parser needs.
  static constexpr std::size_t padding = 64;

  [[nodiscard]] char* allocate(std::size_t size) {
    while (current_ < blocks_.size() && used_ + size > blocks_[current_].size() - padding) {
      ++current_;
      used_ = 0;
    }
    // The first blocks are small, since a trickle makes many batches, and a queue is bounded by what they hold. The
    // spare eighth lets a block serve the next batch, which is rarely of just the same size.
    if (current_ == blocks_.size())
      blocks_.emplace_back(std::max(std::clamp(size_, first_block_size, block_size), size * 9 / 8) + padding);
    char* start = blocks_[current_].data() + used_;
    used_ += size;
    size_ += size;
    return start;
  }

  std::string_view copy(std::string_view bytes) {
    char* start = allocate(bytes.size());
    bytes.copy(start, bytes.size());
    return {start, bytes.size()};
  }

  void clear() {
    std::size_t capacity = 0;
    for (const std::vector<char>& block : blocks_) capacity += block.size();
    if (capacity > 2 * (size_ + block_size)) blocks_.clear();
    current_ = used_ = size_ = 0;
  }

  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  static constexpr std::size_t first_block_size = 512;
  static constexpr std::size_t block_size = std::size_t{64} << 10U;

  std::vector<std::vector<char>> blocks_;
  std::size_t current_ = 0;
  std::size_t used_ = 0;
  std::size_t size_ = 0;
};

}  // namespace pawl::detail
