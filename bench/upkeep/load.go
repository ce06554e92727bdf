package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/freshetdb/freshet/bench/rig"
)

type firstLoad struct {
	Rows int `default:"10000000" help:"The size of the table."`
}

func (l *firstLoad) Run(server *rig.Server) error {
	if err := server.Exec("CREATE TABLE t (id int PRIMARY KEY, n int, note text)"); err != nil {
		return err
	}
	if err := server.Load("t", "n, 0, md5(n::text)", l.Rows); err != nil {
		return err
	}
	if err := server.Restart(); err != nil {
		return err
	}
	began := time.Now()
	if err := copyTable(server, "t"); err != nil {
		return err
	}
	writes, err := l.writeUntilLoaded(server)
	if err != nil {
		return err
	}
	took := time.Since(began)
	peak, err := server.PeakMemory()
	if err != nil {
		return err
	}
	fmt.Printf("loaded %d rows in %v (%.0f a second), in at most %d MiB\n", l.Rows, took.Round(time.Millisecond),
		float64(l.Rows)/took.Seconds(), peak>>20)
	fmt.Println("an UPDATE of the source meanwhile:", spread(writes))
	return awaitSame(server, "count(*), sum(id), sum(n)", "t", "relationalai.data.t")
}

func (l *firstLoad) writeUntilLoaded(server *rig.Server) (times []time.Duration, _ error) {
	for ; ; time.Sleep(2 * time.Millisecond) {
		status, err := server.Value("SELECT data_sync_status FROM relationalai.api.data_streams")
		if err != nil || status == "SYNCING" || status == "SYNCED" {
			return times, err
		} else if status != "NOT_INITIALIZED" {
			return nil, fmt.Errorf("the data stream is %s", status)
		}
		began := time.Now()
		if err := server.Exec(fmt.Sprintf("UPDATE t SET n = n + 1 WHERE id = %d", 1+rand.IntN(l.Rows))); err != nil {
			return nil, err
		}
		times = append(times, time.Since(began))
	}
}
