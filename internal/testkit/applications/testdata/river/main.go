// This program uses River as an application does: it migrates, queues jobs in each way, and works them.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"github.com/riverqueue/river/rivertype"
)

const jobs = 10_000

var ctx = context.Background()

type add struct{ N int64 }

func (add) Kind() string { return "add" }

type adder struct {
	river.WorkerDefaults[add]
	sum atomic.Int64
}

// Work fails once for every thousandth job.
func (w *adder) Work(_ context.Context, job *river.Job[add]) error {
	if job.Args.N%1000 == 0 && job.Attempt == 1 {
		return errors.New("not yet")
	}
	w.sum.Add(job.Args.N)
	return nil
}

func (*adder) NextRetry(*river.Job[add]) time.Time { return time.Now().Add(100 * time.Millisecond) }

// strict ends the program on anything that River's background services report as an error.
type strict struct{}

func (strict) Write(line []byte) (int, error) {
	log.Fatalf("%s", line)
	return 0, nil
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func main() {
	pool := must(pgxpool.New(ctx, os.Getenv("DATABASE_URL")))
	driver, worker, workers := riverpgxv5.New(pool), &adder{}, river.NewWorkers()
	migrator := must(rivermigrate.New(driver, nil))
	fmt.Println("migrations:", len(must(migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)).Versions))
	river.AddWorker(workers, worker)
	client := must(river.NewClient(driver, &river.Config{
		Workers: workers, Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 500}},
		FetchCooldown: 5 * time.Millisecond,
		Logger:        slog.New(slog.NewTextHandler(strict{}, &slog.HandlerOptions{Level: slog.LevelError})),
	}))
	manage(client)
	work(client)
	fmt.Println("sum:", worker.sum.Load())
	rows := must(pool.Query(ctx, `SELECT concat_ws(' ', state, 'attempt', attempt, 'errors', cardinality(errors), count(*))
		FROM river_job GROUP BY state, attempt, cardinality(errors) ORDER BY 1`))
	fmt.Printf("%q\n", must(pgx.CollectRows(rows, pgx.RowTo[string])))
	down := must(migrator.Migrate(ctx, rivermigrate.DirectionDown, &rivermigrate.MigrateOpts{TargetVersion: -1}))
	fmt.Println("undone:", len(down.Versions))
}

func manage(client *river.Client[pgx.Tx]) {
	options := &river.InsertOpts{
		Queue: "later", UniqueOpts: river.UniqueOpts{ByArgs: true}, Metadata: []byte(`{"shop": 7}`), Tags: []string{"one"},
	}
	first, second := must(client.Insert(ctx, add{1}, options)), must(client.Insert(ctx, add{1}, options))
	fmt.Println("duplicates:", first.UniqueSkippedAsDuplicate, second.UniqueSkippedAsDuplicate)
	fmt.Println("listed:", len(must(client.JobList(ctx, river.NewJobListParams().Metadata(`{"shop": 7}`))).Jobs))
	for _, change := range []func(context.Context, int64) (*rivertype.JobRow, error){client.JobCancel, client.JobRetry} {
		fmt.Println("state:", must(change(ctx, first.Job.ID)).State)
	}
}

func work(client *river.Client[pgx.Tx]) {
	completed, unsubscribe := client.SubscribeConfig(&river.SubscribeConfig{
		Kinds: []river.EventKind{river.EventKindJobCompleted}, ChanSize: jobs,
	})
	defer unsubscribe()
	check(client.Start(ctx))
	batch := make([]river.InsertManyParams, jobs)
	for i := range batch {
		batch[i].Args = add{int64(i + 1)}
	}
	must(client.InsertMany(ctx, batch[:jobs/2]))
	must(client.InsertManyFast(ctx, batch[jobs/2:]))
	for range jobs {
		<-completed
	}
	check(client.QueuePause(ctx, river.QueueDefault, nil))
	fmt.Println("paused:", must(client.QueueGet(ctx, river.QueueDefault)).PausedAt != nil)
	check(client.Stop(ctx))
}
