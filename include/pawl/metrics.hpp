#pragma once

// What `/metrics` serves, as values. docs/metrics.md explains each.

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace pawl {

struct Metric {
  enum class Kind : std::uint8_t { counter, gauge, histogram };
  struct Bucket {
    double bound = 0;        // The last one's is infinite.
    std::int64_t count = 0;  // Of all observations up to the bound.
  };

  std::string name{};
  std::string help{};
  Kind kind = Kind::gauge;
  std::vector<std::pair<std::string, std::string>> labels{};
  double value = 0;  // Of a histogram: the sum of its observations.
  std::vector<Bucket> buckets{};
};

// In Prometheus's text format, for a server of your own.
[[nodiscard]] std::string prometheus_text(std::span<const Metric> metrics);

}  // namespace pawl
