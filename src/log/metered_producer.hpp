#pragma once

#include <memory>

#include "core/meter.hpp"
#include "log/producer.hpp"

namespace pawl::detail {

void count_attempt(PublishMeter& meter, const Outgoing& record);
void count_failure(PublishMeter& meter, PublishFailure kind);

// It pairs receipts with records in the order in which each came, which keeps the mean time exact at no cost for
// looking them up. `meter` must outlive it.
[[nodiscard]] std::unique_ptr<Producer> metered(std::unique_ptr<Producer> producer, PublishMeter& meter);

}  // namespace pawl::detail
