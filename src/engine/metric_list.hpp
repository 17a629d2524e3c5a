#pragma once

#include <string>
#include <vector>

#include <pawl/report.hpp>

#include "core/meter.hpp"

namespace pawl::detail {

class Run;

// Adds metrics that share some labels.
class MetricList {
 public:
  MetricList(std::vector<Metric>& metrics, Headers labels) : metrics_{metrics}, labels_{std::move(labels)} {}

  [[nodiscard]] MetricList with(std::string label, std::string_view value) const;

  // The names lack their "pawl_".
  void counter(std::string_view name, auto value, const char* help) const {
    add(name, Metric::Kind::counter, static_cast<double>(value), help);
  }
  void gauge(std::string_view name, auto value, const char* help) const {
    add(name, Metric::Kind::gauge, static_cast<double>(value), help);
  }
  void histogram(std::string_view name, const Histogram& histogram, const char* help) const;

 private:
  void add(std::string_view name, Metric::Kind kind, double value, const char* help) const;

  std::vector<Metric>& metrics_;
  Headers labels_;
};

void add_publish_metrics(const MetricList& list, const PublishMeter& meter);

}  // namespace pawl::detail
