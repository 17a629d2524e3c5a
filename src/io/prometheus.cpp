#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <array>

#include <pawl/report.hpp>

namespace pawl {

std::string prometheus_text(std::span<const Metric> metrics) {
  using prometheus::MetricType;
  constexpr std::array types{MetricType::Counter, MetricType::Gauge, MetricType::Histogram};
  std::vector<prometheus::MetricFamily> families;
  for (const Metric& metric : metrics) {
    auto family = std::ranges::find(families, metric.name, &prometheus::MetricFamily::name);
    if (family == families.end())
      family = families.insert(family, {metric.name, metric.help, types.at(std::to_underlying(metric.kind)), {}});
    prometheus::ClientMetric& sample = family->metric.emplace_back();
    for (const auto& [name, value] : metric.labels) sample.label.push_back({name, value});
    sample.counter.value = sample.gauge.value = sample.histogram.sample_sum = metric.value;
    for (const auto& [bound, count] : metric.buckets)
      sample.histogram.bucket.push_back({sample.histogram.sample_count = count, bound});
  }
  return prometheus::TextSerializer{}.Serialize(families);
}

}  // namespace pawl
