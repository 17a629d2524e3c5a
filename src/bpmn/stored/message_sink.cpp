#include "bpmn/stored/correlation.hpp"
#include "bpmn/stored/executor.hpp"
#include "sinks/call_maker.hpp"
#include "sinks/database_sink.hpp"

namespace pawl::detail {
namespace {

class CorrelatingSink final : public DatabaseSink {
 public:
  CorrelatingSink(MessageSink sink, const Relation& relation, ReadOptions read, Sql setup)
      : DatabaseSink{std::move(setup)}, message_{std::move(sink.message)}, maker_{relation, std::move(read), false} {}

  RowResult<RowList> write(Tx& tx, const Batch& batch, Rows rows) override {
    for (const Row row : rows) {
      if (Result<> sent = send(tx, batch, row); !sent) return blame(row, std::move(sent).error());
    }
    return RowList{};
  }

  // Each record costs several statements, and keeps its instance locked.
  std::size_t fitting(const Batch& /*batch*/, Rows rows) override { return std::min<std::size_t>(rows.size(), 200); }

 private:
  Result<> send(Tx& tx, const Batch& batch, Row row) {
    const Call call = PAWL_TRY(maker_.make(batch, row));
    if (!call.key) return reject("the record has no key to take for a business key; set `key` in the pipeline");
    const Variables variables = PAWL_TRY(variables_from_plain(PAWL_TRY(JsonTree::parse(call.payload.value_or("{}")))));
    const auto reached =
        PAWL_TRY(correlate(tx, {.message = message_, .business_key = call.key, .variables = variables}));
    // The instance may be just one job short of waiting for it.
    return reached.empty() ? retry(nothing_waits_for(message_)) : Result<>{};
  }

  std::string message_;
  CallMaker maker_;
};

}  // namespace

std::unique_ptr<Sink> make_message_sink(MessageSink sink, const Relation& relation, ReadOptions read, Sql setup) {
  return std::make_unique<CorrelatingSink>(std::move(sink), relation, std::move(read), std::move(setup));
}

}  // namespace pawl::detail
