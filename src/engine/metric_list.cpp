#include "engine/metric_list.hpp"

#include <limits>

namespace pawl::detail {

MetricList MetricList::with(std::string label, std::string_view value) const {
  MetricList narrower = *this;
  narrower.labels_.emplace_back(std::move(label), value);
  return narrower;
}

void MetricList::add(std::string_view name, Metric::Kind kind, double value, const char* help) const {
  metrics_.push_back(
      {.name = "pawl_" + std::string{name}, .help = help, .kind = kind, .labels = labels_, .value = value});
}

void MetricList::histogram(std::string_view name, const Histogram& histogram, const char* help) const {
  const double unit = &histogram.bounds == &Histogram::microseconds ? 1e6 : 1;
  add(name, Metric::Kind::histogram, static_cast<double>(histogram.sum.get()) / unit, help);
  std::int64_t count = 0;
  for (std::size_t i = 0; i < histogram.counts.size(); ++i) {
    const double bound = i < histogram.bounds.size() ? static_cast<double>(histogram.bounds[i]) / unit
                                                     : std::numeric_limits<double>::infinity();
    metrics_.back().buckets.push_back({.bound = bound, .count = count += histogram.counts[i].get()});
  }
}

void add_publish_metrics(const MetricList& list, const PublishMeter& meter) {
  list.counter("publish_attempts_total", meter.attempts.get(), "Records handed to the log.");
  for (std::size_t kind = 0; kind < meter.failures.size(); ++kind) {
    list.with("class", to_string(static_cast<PublishFailure>(kind)))
        .counter("publish_failures_total", meter.failures[kind].get(), "Records that the log did not take.");
  }
  list.histogram("publish_bytes", meter.size, "The size of a published record's key and value.");
  list.histogram("publish_seconds", meter.time, "From handing a record to the log until its answer.");
}

}  // namespace pawl::detail
