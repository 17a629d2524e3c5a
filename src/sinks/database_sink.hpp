#pragma once

#include <utility>

#include "core/ports.hpp"
#include "store/complaints.hpp"
#include "store/tx.hpp"

namespace pawl::detail {

// A sink that writes to the store, and so has a `setup`.
class DatabaseSink : public Sink {
 public:
  explicit DatabaseSink(Sql setup) : setup_{std::move(setup)} {}

  Result<> setup(Tx& tx) override {
    if (setup_.text.empty()) return {};
    Result<> done = tx.connection().script(setup_);
    if (!done && complaint_in(done.error().message) == Complaint::name_taken) {
      done.error().message += "; `setup` runs at each start, so write IF NOT EXISTS";
    }
    return done;
  }

 private:
  Sql setup_;
};

}  // namespace pawl::detail
