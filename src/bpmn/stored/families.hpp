#pragma once

#include <map>
#include <span>
#include <string>

#include "bpmn/instance.hpp"
#include "store/tx.hpp"

namespace pawl::detail {

// The root's id is the beginning of every other's.
[[nodiscard]] inline std::string root_of(const std::string& instance) { return instance.substr(0, 36); }

struct StoredFamily {
  Family family{};
  std::string suspensions{};

  [[nodiscard]] bool is_suspended(const std::string& instance) const { return suspensions.contains(instance + " "); }
};

// Whether each of `wanted` is there with the same value.
[[nodiscard]] bool has_all(const Variables& variables, const Variables& wanted);

enum class Locking : std::uint8_t { none, until_commit };

// Those that are live, by root.
[[nodiscard]] Result<std::map<std::string, StoredFamily>> read_families(Tx& tx, std::span<const std::string> roots,
                                                                        Locking locking);
// Fails unless that instance is live.
[[nodiscard]] Result<StoredFamily> read_family_of(Tx& tx, const std::string& instance, Locking locking = Locking::none);
[[nodiscard]] Failure no_live_instance(const std::string& instance);

// Also its jobs. Those that it has called go on.
[[nodiscard]] Result<> suspend_instance(Tx& tx, const std::string& instance, bool suspended);
// Removes instances that ended before `oldest`, and returns whether that may have left some.
[[nodiscard]] Result<bool> expire_instances(Tx& tx, Instant oldest);

}  // namespace pawl::detail
