package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/freshetdb/freshet/bench/rig"
)

type lag struct {
	Scale   int `default:"10" help:"pgbench's scale factor."`
	Clients int `default:"8" help:"pgbench's connections."`
	Seconds int `default:"30" help:"How long pgbench runs."`
}

func (l *lag) Run(server *rig.Server) error {
	if _, err := rig.Pgbench("-i", "-q", "-s", strconv.Itoa(l.Scale), server.URL()); err != nil {
		return err
	}
	// A copy's rows are stored in the order of their first column, so the probe finds its account at once.
	if err := server.Exec("INSERT INTO pgbench_accounts VALUES (0, 1, 0)"); err != nil {
		return err
	}
	if err := copyTable(server, "pgbench_accounts"); err != nil {
		return err
	}
	if err := await(server, "data_sync_status = 'SYNCED' FROM relationalai.api.data_streams"); err != nil {
		return err
	}
	var report string
	ended := make(chan error, 1)
	go func() {
		var err error
		report, err = rig.Pgbench("-n", "-M", "prepared", "-c", strconv.Itoa(l.Clients), "-j", "2", "-T",
			strconv.Itoa(l.Seconds), server.URL())
		ended <- err
	}()
	lags, err := probe(server, ended)
	if err := errors.Join(err, <-ended); err != nil {
		return err
	}
	_, rate, _ := strings.Cut(report, "tps = ")
	rate, _, _ = strings.Cut(rate, ".")
	fmt.Printf("at %s transactions a second, from sending an UPDATE to reading it in the copy: %s\n",
		rate, spread(lags))
	return awaitSame(server, "count(*), sum(abalance)", "pgbench_accounts", "relationalai.data.pgbench_accounts")
}

// probe times updates of an account that pgbench leaves alone, until pgbench has ended.
func probe(server *rig.Server, ended chan error) (lags []time.Duration, _ error) {
	for n := 1; len(ended) == 0; n++ {
		began := time.Now()
		if err := server.Exec(fmt.Sprintf("UPDATE pgbench_accounts SET abalance = %d WHERE aid = 0", n)); err != nil {
			return nil, err
		}
		if err := await(server,
			fmt.Sprintf("(aid, abalance) = (0, %d) FROM relationalai.data.pgbench_accounts LIMIT 1", n)); err != nil {
			return nil, err
		}
		lags = append(lags, time.Since(began))
		time.Sleep(10 * time.Millisecond)
	}
	return lags, nil
}
