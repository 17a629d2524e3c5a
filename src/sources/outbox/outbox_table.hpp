#pragma once

// The SQL on an outbox table, be it pawl_outbox or one of the user's.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <pawl/topic.hpp>

#include "core/ports.hpp"
#include "store/tx.hpp"

namespace pawl::detail {

// A column that the table lacks is NULL.
struct OutboxRow {
  Value id{};
  Value order{};
  Value topic{};
  Value key{};
  Value payload{};
  Value event_id{};
  Value event_type{};
  Value headers{};
  std::optional<Instant> time{};
};

struct OutboxLag {
  std::int64_t rows = 0;
  std::optional<Instant> oldest{};
};

class OutboxTable {
 public:
  // Fails unless the columns fit. One that was left at its default name may be missing, if it can be done without.
  [[nodiscard]] static Result<OutboxTable> open(Tx& tx, const OutboxSource& source, bool needs_topic);

  // The first rows that are not among `taken`. It never asks for those above some id, since a lower one may commit
  // later, and one statement sees every row that committed before one that it sees. Ids are given as JSON.
  [[nodiscard]] Result<std::vector<OutboxRow>> read(Tx& tx, const std::vector<std::string>& taken,
                                                    const Budget& budget) const;
  [[nodiscard]] Result<> remove(Tx& tx, const std::vector<std::string>& ids) const;
  [[nodiscard]] Result<bool> is_empty(Tx& tx) const;
  [[nodiscard]] Result<OutboxLag> lag(Tx& tx) const;

  [[nodiscard]] const OutboxColumns& columns() const { return columns_; }

 private:
  std::string name_;
  OutboxColumns columns_;
  std::string read_;
  std::string remove_;
  std::string lag_;
};

}  // namespace pawl::detail
