// A worker on the stock JavaScript client, with its default settings but for long polling. stock_worker.py is its twin.
import { BasicAuthInterceptor, Client, Variables } from "camunda-external-task-client-js";

const [baseUrl, password] = process.argv.slice(2);
const interceptors = new BasicAuthInterceptor({ username: "worker", password });
const client = new Client({ baseUrl, interceptors, asyncResponseTimeout: 10000, interval: 10 });

for (const action of ["poll", "complete", "handleFailure", "handleBpmnError", "extendLock", "handler"]) {
  client.on(`${action}:error`, (...details) => {
    console.error(action, ...details);
    process.exit(1);
  });
}

client.subscribe("charge", async ({ task, taskService }) => {
  const { say, as_json: order } = task.variables.getAll();
  if (say === "fail") {
    const retries = (task.retries ?? 2) - 1;
    await taskService.handleFailure(task, {
      errorMessage: "declined",
      errorDetails: "trace",
      retries,
      retryTimeout: 0,
    });
  } else if (say === "error") {
    await taskService.handleBpmnError(task, "REFUSED", "not today", new Variables().set("why", "limit"));
  } else {
    await taskService.extendLock(task, 60000);
    const receipt = { cents: order.cents, key: task.businessKey };
    await taskService.complete(task, new Variables().setAll({ receipt, paid: true }), new Variables().set("fee", 3));
  }
});
