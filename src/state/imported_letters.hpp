#pragma once

// Dead letters that were made elsewhere.

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>

#include <pawl/report.hpp>

#include "core/hash.hpp"
#include "store/tx.hpp"

namespace pawl::detail {

// Adds dead letters of topics to the store, over any number of transactions.
class LetterImporter {
 public:
  // Passes over a letter if its pipeline holds one with that origin and value. Returns how many each pipeline got.
  [[nodiscard]] Result<std::map<std::string, std::int64_t>> add(Tx& tx, std::span<const DeadLetter> letters);

 private:
  [[nodiscard]] Result<> catch_up(Tx& tx, const std::string& pipeline, std::int64_t& last_id);

  std::map<std::string, std::int64_t> last_ids_;  // How far `held_` knows each pipeline's dead letters.
  std::set<Hash128> held_;
  std::int64_t next_seq_ = INT64_MIN;
};

}  // namespace pawl::detail
