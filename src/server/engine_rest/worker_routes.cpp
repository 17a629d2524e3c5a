// All but the fetch, which `TaskPolls` answers.

#include "bpmn/stored/external_tasks.hpp"
#include "server/engine_rest/listing.hpp"

namespace pawl::detail {
namespace {

enum class Holder : std::uint8_t { its_worker, anybody };

RestAnswer on_task(const RestCall& call, Holder holder, const std::function<Result<>(HeldTask&)>& act) {
  std::optional<std::string> worker;
  if (holder == Holder::its_worker) worker = call.body.text("workerId");
  return no_content_after(call.desk.transact(Access::write, [&](Tx& tx) -> Result<> {
    HeldTask task = PAWL_TRY(HeldTask::take(tx, call.names[0], worker));
    return act(task);
  }));
}

RestAnswer post_task_complete(const RestCall& call) {
  const Variables variables = PAWL_TRY(call.body.variables("variables"));
  const Variables local = PAWL_TRY(call.body.variables("localVariables"));
  return on_task(call, Holder::its_worker, [&](HeldTask& task) { return task.complete(variables, local); });
}

RestAnswer post_task_error(const RestCall& call) {
  const Variables variables = PAWL_TRY(call.body.variables("variables"));
  return on_task(call, Holder::its_worker, [&](HeldTask& task) -> Result<> {
    return task.throw_error(PAWL_TRY(call.body.required("errorCode")), call.body.text("errorMessage"), variables);
  });
}

RestAnswer post_task_failure(const RestCall& call) {
  PAWL_TRY(call.body.refuse({"localVariables"}));
  HeldTask::Setback setback{.message = call.body.text("errorMessage"), .details = call.body.text("errorDetails")};
  setback.retries = std::min<std::int64_t>(PAWL_TRY(call.body.number("retries", INT64_MIN, 0)), INT32_MAX);
  setback.wait = PAWL_TRY(call.body.milliseconds("retryTimeout", 0, 0));
  setback.variables = PAWL_TRY(call.body.variables("variables"));
  return on_task(call, Holder::its_worker, [&](HeldTask& task) { return task.fail(setback); });
}

RestAnswer post_task_extension(const RestCall& call) {
  return on_task(call, Holder::its_worker, [&](HeldTask& task) -> Result<> {
    return task.extend(PAWL_TRY(call.body.milliseconds("newDuration", 1)));
  });
}

RestAnswer post_task_lock(const RestCall& call) {
  return on_task(call, Holder::anybody, [&](HeldTask& task) -> Result<> {
    const std::string worker = PAWL_TRY(call.body.required("workerId"));
    return task.lock(worker, PAWL_TRY(call.body.milliseconds("lockDuration", 1)));
  });
}

RestAnswer post_task_unlock(const RestCall& call) {
  return on_task(call, Holder::anybody, [](HeldTask& task) { return task.unlock(); });
}

RestAnswer get_task_details(const RestCall& call) {
  const std::int64_t id = PAWL_TRY(listed_job(call, external_task_listing));
  const Value details = PAWL_TRY(call.desk.transact(
      Access::read, [id](Tx& tx) { return tx.value("SELECT details FROM pawl_work WHERE id = $1", {id}); }));
  return details.is_null() ? no_content() : text_reply(details.text());
}

}  // namespace

std::span<const RestRoute> worker_routes() {
  static constexpr std::array routes{
      RestRoute{"GET", "/external-task", get_list<external_task_listing>, "*"},
      RestRoute{"GET", "/external-task/count", get_count<external_task_listing>, "*"},
      RestRoute{"GET", "/external-task/{}", get_one<external_task_listing>},
      RestRoute{"GET", "/external-task/{}/errorDetails", get_task_details},
      RestRoute{"POST", "/external-task/{}/complete", post_task_complete},
      RestRoute{"POST", "/external-task/{}/bpmnError", post_task_error},
      RestRoute{"POST", "/external-task/{}/failure", post_task_failure},
      RestRoute{"POST", "/external-task/{}/extendLock", post_task_extension},
      RestRoute{"POST", "/external-task/{}/lock", post_task_lock},
      RestRoute{"POST", "/external-task/{}/unlock", post_task_unlock},
  };
  return routes;
}

}  // namespace pawl::detail
