#include "log/embedded/embedded.hpp"
#include "log/metered_producer.hpp"
#include "sinks/database_sink.hpp"
#include "sinks/topic_sinks.hpp"

namespace pawl::detail {
namespace {

class AppendSink final : public DatabaseSink {
 public:
  AppendSink(EventOptions options, Sql setup, World world)
      : DatabaseSink{std::move(setup)}, world_{std::move(world)}, sink_{options.sink}, maker_{std::move(options)} {}

  Result<> setup(Tx& tx) override {
    PAWL_TRY(maker_.setup(tx));
    return DatabaseSink::setup(tx);
  }

  Result<> prepare() override { return maker_.prepare(); }

  RowResult<RowList> write(Tx& tx, const Batch& batch, Rows rows) override {
    if (rows.empty()) return RowList{};
    arena_.clear();
    std::vector<Outgoing> events;
    RowList makers;
    for (const Row row : rows) {
      if (Result<> made = maker_.make(batch, row, arena_, events); !made) return blame(row, std::move(made).error());
      makers.resize(events.size(), row);
    }
    PublishMeter& meter = world_.meter->publishing;
    const Instant begun = world_.clock.now();
    const auto fates = PAWL_TRY(append(tx, events, true));
    const Duration took = world_.clock.now() - begun;
    for (std::size_t i = 0; i < fates.size(); ++i) {
      count_attempt(meter, events[i]);
      meter.time.observe(took);
      if (fates[i]) continue;
      count_failure(meter, fates[i].error().kind);
      return blame(makers[i], verdict_on(fates[i].error(), sink_));
    }
    return RowList{};
  }

 private:
  World world_;
  TopicSink sink_;
  EventMaker maker_;
  Arena arena_;
};

}  // namespace

std::unique_ptr<Sink> make_append_sink(EventOptions options, Sql setup, const World& world) {
  return std::make_unique<AppendSink>(std::move(options), std::move(setup), world);
}

}  // namespace pawl::detail
