// Measures River in an empty database: `river throughput|latency URL COUNT` prints one line of JSON.
package main

import (
	"context"
	"encoding/json"
	"log"
	"log/slog"
	"os"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

const (
	clients           = 2                      // A client writes completions on one connection, so each core gets its own.
	maxWorkers        = 2000                   // Also the size of a fetch; larger ones gain nothing.
	fetchCooldown     = river.FetchCooldownMin // It caps the rate of fetches, and delays a wake-up.
	fetchPollInterval = 20 * time.Millisecond  // A fetch that comes back short is not repeated until the next poll.
	jobTimeout        = -1                     // Saves a timer for each job.
	gcPercent         = 400                    // Trades memory for less collecting.
)

const (
	warmUps  = 20
	pause    = 20 * time.Millisecond
	patience = 10 * time.Minute
)

type noop struct {
	N int `json:"n"`
}

func (noop) Kind() string { return "noop" }

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// Each client has a pool of its own. This one only inserts.
func inserter(ctx context.Context, url string) *river.Client[pgx.Tx] {
	return must(river.NewClient(riverpgxv5.New(must(pgxpool.New(ctx, url))), &river.Config{
		// An inserter sends at most one notification in each cooldown.
		FetchCooldown: river.FetchCooldownMin,
	}))
}

func startWorker(ctx context.Context, url string, poll time.Duration, handle func()) *river.Client[pgx.Tx] {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(context.Context, *river.Job[noop]) error {
		handle()
		return nil
	}))
	client := must(river.NewClient(riverpgxv5.New(must(pgxpool.New(ctx, url))), &river.Config{
		FetchCooldown:     fetchCooldown,
		FetchPollInterval: poll,
		JobTimeout:        jobTimeout,
		Logger:            slog.New(slog.DiscardHandler),
		Queues:            map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: maxWorkers}},
		Workers:           workers,
	}))
	check(client.Start(ctx))
	return client
}

func throughput(ctx context.Context, url string, database *pgxpool.Pool, count int) any {
	jobs := make([]river.InsertManyParams, count)
	for n := range jobs {
		jobs[n].Args = noop{N: n}
	}
	must(inserter(ctx, url).InsertManyFast(ctx, jobs))
	must(database.Exec(ctx, "VACUUM ANALYZE"))
	must(database.Exec(ctx, "CHECKPOINT"))

	var ran atomic.Int64
	allRan := make(chan struct{})
	var workers []*river.Client[pgx.Tx]
	begun := time.Now()
	for range clients {
		workers = append(workers, startWorker(ctx, url, fetchPollInterval, func() {
			if ran.Add(1) == int64(count) {
				close(allRan)
			}
		}))
	}
	<-allRan
	// Stopping writes the last completions at once; they could otherwise wait 250 ms for a fuller batch.
	for _, worker := range workers {
		go func() { check(worker.Stop(ctx)) }()
	}
	for must(database.Exec(ctx, "SELECT FROM river_job WHERE state = 'running' LIMIT 1")).RowsAffected() > 0 {
		time.Sleep(5 * time.Millisecond)
	}
	seconds := time.Since(begun).Seconds()

	var completed int
	check(database.QueryRow(ctx, "SELECT count(*) FROM river_job WHERE state = 'completed'").Scan(&completed))
	if completed != count || ran.Load() != int64(count) {
		log.Fatalf("of %d jobs, %d ran and %d were completed", count, ran.Load(), completed)
	}
	return map[string]float64{"seconds": seconds}
}

func latency(ctx context.Context, url string, count int) any {
	started := make(chan time.Time, 1)
	// A notification wakes the worker, so frequent polls would only get in its way.
	worker := startWorker(ctx, url, river.FetchPollIntervalDefault, func() { started <- time.Now() })
	client := inserter(ctx, url)
	var milliseconds []float64
	for n := range count {
		time.Sleep(pause)
		begun := time.Now()
		must(client.Insert(ctx, noop{N: n}, nil))
		milliseconds = append(milliseconds, 1000*(<-started).Sub(begun).Seconds())
	}
	check(worker.Stop(ctx))
	return map[string][]float64{"milliseconds": milliseconds[warmUps:]}
}

func main() {
	log.SetFlags(0)
	const usage = "usage: river throughput|latency URL COUNT; latency needs a COUNT above its %d warm-up jobs"
	if len(os.Args) != 4 {
		log.Fatalf(usage, warmUps)
	}
	mode, url := os.Args[1], os.Args[2]
	count, err := strconv.Atoi(os.Args[3])
	if err != nil || !(mode == "throughput" && count > 0 || mode == "latency" && count > warmUps) {
		log.Fatalf(usage, warmUps)
	}
	time.AfterFunc(patience, func() { log.Fatalf("the jobs did not finish in %v", patience) })
	debug.SetGCPercent(gcPercent)

	ctx := context.Background()
	database := must(pgxpool.New(ctx, url))
	must(must(rivermigrate.New(riverpgxv5.New(database), nil)).Migrate(ctx, rivermigrate.DirectionUp, nil))
	output := json.NewEncoder(os.Stdout)
	if mode == "throughput" {
		check(output.Encode(throughput(ctx, url, database, count)))
	} else {
		check(output.Encode(latency(ctx, url, count)))
	}
}
