#pragma once

// A sink of your own, and the transaction that it writes in.

#include <functional>
#include <memory>
#include <string_view>

#include <pawl/record.hpp>
#include <pawl/result.hpp>
#include <pawl/value.hpp>

namespace pawl {

// The transaction that also moves the checkpoint: what is written through it happens exactly once.
class Transaction {
 public:
  virtual ~Transaction() = default;

  // Runs one statement, whose parameters are $1, $2 and so on, on either store. It cannot end the
  // transaction. A failure fails the record even if the caller drops it.
  [[nodiscard]] virtual Result<Table> query(std::string_view sql, const Values& parameters = {}) = 0;

  Result<> execute(std::string_view sql, const Values& parameters = {}) {
    Result<Table> result = query(sql, parameters);
    return result ? Result<>{} : Failure{result.error()};
  }
};

class Sink {
 public:
  virtual ~Sink() = default;

  // Applies one record, and answers as a `Processor` does. When a record fails, what its neighbours wrote
  // is undone and they are written again, so an effect outside `tx` must be idempotent on `record.id()`.
  [[nodiscard]] virtual Result<> write(Transaction& tx, const Record& record) = 0;
};

[[nodiscard]] std::shared_ptr<Sink> make_sink(std::function<Result<>(Transaction&, const Record&)> write);

}  // namespace pawl
