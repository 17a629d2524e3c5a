// Measures graphile-worker in an empty database: `main.mjs throughput|latency URL COUNT` prints one line of JSON.
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker, parentPort, workerData } from "node:worker_threads";
import { Logger, run, runMigrations } from "graphile-worker";
import pg from "pg";

// One instance fills one core, so each core gets its own.
const THREADS = 2;
// Large fetches and batched completions save round trips; more concurrency or a longer delay gains nothing.
const THROUGHPUT = { concurrentJobs: 24, localQueue: { size: 5000 }, completeJobBatchDelay: 0, failJobBatchDelay: 0 };
// Without a local queue, a notified worker fetches its job at once.
const LATENCY = { concurrentJobs: 4 };

const WARM_UPS = 20;
const PAUSE_MS = 20;
const PATIENCE_MS = 600_000;

const logger = new Logger(() => () => {});

/** @param {string} message */
function fail(message) {
  console.error(message);
  process.exit(1);
}

/**
 * @param {string} url
 * @param {GraphileConfig.WorkerOptions} settings
 * @param {() => void} noop
 */
function startWorker(url, settings, noop) {
  return run({ connectionString: url, logger, taskList: { noop }, parsedCronItems: [], preset: { worker: settings } });
}

/**
 * Waits for the word to start, so that loading modules stays outside the clock.
 * @param {import("node:worker_threads").MessagePort} parent
 * @param {{url: string, ran: Int32Array}} shared
 */
async function thread(parent, { url, ran }) {
  parent.postMessage("loaded");
  await once(parent, "message");
  await startWorker(url, THROUGHPUT, () => void Atomics.add(ran, 0, 1));
}

/**
 * @param {string} url
 * @param {pg.Client} database
 * @param {number} count
 */
async function throughput(url, database, count) {
  await database.query(
    `SELECT count(*) FROM graphile_worker.add_jobs(ARRAY(
       SELECT ('noop', json_build_object('n', n), NULL, NULL, NULL, NULL, NULL, NULL)::graphile_worker.job_spec
       FROM generate_series(0, $1::int - 1) AS n))`,
    [count],
  );
  await database.query("VACUUM ANALYZE");
  await database.query("CHECKPOINT");

  const ran = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  const threads = Array.from(
    { length: THREADS },
    () => new Worker(new URL(import.meta.url), { workerData: { url, ran } }),
  );
  await Promise.all(threads.map((each) => once(each, "message")));

  const begun = performance.now();
  for (const each of threads) each.postMessage("start");
  while (Atomics.load(ran, 0) < count) await sleep(5);
  // Completing a job deletes it.
  while ((await database.query("SELECT FROM graphile_worker._private_jobs LIMIT 1")).rowCount) await sleep(5);
  const seconds = (performance.now() - begun) / 1000;

  await Promise.all(threads.map((each) => each.terminate()));
  if (ran[0] !== count) fail(`of ${count} jobs, ${ran[0]} ran`);
  return { seconds };
}

/**
 * @param {string} url
 * @param {pg.Client} database
 * @param {number} count
 */
async function latency(url, database, count) {
  /** @type {(instant: number) => void} */
  let onStart = () => {};
  const worker = await startWorker(url, LATENCY, () => onStart(performance.now()));
  const milliseconds = [];
  for (let n = 0; n < count; n++) {
    await sleep(PAUSE_MS);
    const started = new Promise((resolve) => (onStart = resolve));
    const begun = performance.now();
    await database.query({ name: "add", text: "SELECT graphile_worker.add_job('noop', $1)", values: [{ n }] });
    milliseconds.push((await started) - begun);
  }
  await worker.stop();
  return { milliseconds: milliseconds.slice(WARM_UPS) };
}

async function main() {
  const [mode, url, countText] = process.argv.slice(2);
  const count = Number(countText);
  if (!Number.isInteger(count) || !((mode === "throughput" && count > 0) || (mode === "latency" && count > WARM_UPS))) {
    fail(`usage: main.mjs throughput|latency URL COUNT; latency needs a COUNT above its ${WARM_UPS} warm-up jobs`);
  }
  setTimeout(() => fail(`the jobs did not finish in ${PATIENCE_MS / 1000} s`), PATIENCE_MS).unref();

  await runMigrations({ connectionString: url, logger });
  const database = new pg.Client(url);
  await database.connect();
  console.log(JSON.stringify(await (mode === "throughput" ? throughput : latency)(url, database, count)));
  await database.end();
}

await (parentPort ? thread(parentPort, workerData) : main());
