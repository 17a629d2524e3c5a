#pragma once

#include <set>
#include <string>

#include "store/tx.hpp"

// Whose turn it is, among the rows of one key.
namespace pawl::detail {

using Keys = std::set<std::string>;

// Needed before any change to a row that has an exclusive or a unique key, other than claiming or renewing it.
// Otherwise one transaction could add a row behind a head that another is removing, and strand it.
[[nodiscard]] Result<> lock_turns(Tx& tx);
[[nodiscard]] Result<bool> try_lock_turns(Tx& tx);
// Enough to admit jobs that do not affect the order, so that nodes can do that side by side.
[[nodiscard]] Result<bool> try_share_turns(Tx& tx);

// The values of a statement's first column that are not NULL.
[[nodiscard]] Keys keys_in(const Table& table);

// Gives each key's turn to its first row, unless a row that has begun holds it. Queues other than `own_queue` that gain
// a ready row are told. It must follow every change that blocks a row, ends a turn or alters an order.
[[nodiscard]] Result<> pass_turns(Tx& tx, const Keys& keys, std::string_view own_queue = {});

// Those of `keys` whose turn is held.
[[nodiscard]] Result<Keys> held_turns(Tx& tx, const Keys& keys);
// Those whose turn is neither held nor waited for. A row may be added with it, while `lock_turns` is held.
[[nodiscard]] Result<Keys> vacant_turns(Tx& tx, const Keys& keys);

// The key under which a pipeline parks the records of one lane, which may be any bytes.
[[nodiscard]] std::string turn_of(std::string_view pipeline, std::string_view lane);

}  // namespace pawl::detail
