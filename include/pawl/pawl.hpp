#pragma once

// The whole library. The kit for tests is <pawl/testing/testing.hpp>.

#include <pawl/clock.hpp>
#include <pawl/engine.hpp>
#include <pawl/envelope.hpp>
#include <pawl/handler.hpp>
#include <pawl/job.hpp>
#include <pawl/pipeline.hpp>
#include <pawl/publisher.hpp>
#include <pawl/record.hpp>
#include <pawl/report.hpp>
#include <pawl/result.hpp>
#include <pawl/schema.hpp>
#include <pawl/sink.hpp>
#include <pawl/source.hpp>
#include <pawl/topic.hpp>
#include <pawl/value.hpp>
