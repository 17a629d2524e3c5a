#pragma once

// Reading a list a page at a time, in the order of its items' `id`.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include <pawl/result.hpp>

#include "core/check.hpp"

namespace pawl::detail {

struct Page {
  std::int64_t after_id = 0;
  std::int64_t size = 1000;
  bool payloads = true;
};

// Makes one page of those that were read from several queues.
template <class Item>
void merge_pages(std::vector<Item>& items, const Page& page) {
  std::ranges::sort(items, {}, &Item::id);
  if (std::ssize(items) > page.size) items.resize(page.size);
}

// Shows `visit` the first `limit` items. `read` gives those of a `Page`, which is small if it has payloads.
template <class Item, class Read>
[[nodiscard]] Result<> visit_pages(const Read& read, bool payloads, std::int64_t limit,
                                   const std::function<void(const Item&)>& visit) {
  for (Page page{.payloads = payloads}; limit > 0; limit -= page.size) {
    page.size = std::min<std::int64_t>(limit, payloads ? 10 : 1000);
    const std::vector<Item> items = PAWL_TRY(read(page));
    std::ranges::for_each(items, visit);
    if (std::ssize(items) < page.size) break;
    page.after_id = items.back().id;
  }
  return {};
}

}  // namespace pawl::detail
