#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace pawl::detail {

Result<Exit> sql_command(const Invocation& invocation) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  print_table(PAWL_TRY(read_store(desk, invocation.sql)), invocation.json);
  return Exit::fine;
}

Result<Exit> audit_command(const Invocation& invocation) {
  Desk desk = PAWL_TRY(desk_for(invocation));
  const std::int64_t limit = invocation.limit > 0 ? invocation.limit : INT64_MAX;
  print_table(PAWL_TRY(desk.transact(Access::read, [limit](Tx& tx) { return read_audit(tx, limit); })),
              invocation.json);
  return Exit::fine;
}

}  // namespace pawl::detail
