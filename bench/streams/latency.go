package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"

	"github.com/freshetdb/freshet/bench/rig"
)

type latency struct {
	Rate int           `default:"1000" help:"Commits a second, from one connection."`
	For  time.Duration `default:"10s" help:"How long to keep it up."`
}

func (l *latency) Run(server *rig.Server) error {
	commits, began := max(int(float64(l.Rate)*l.For.Seconds()), 1), time.Now()
	arrivals := make(chan time.Duration, commits)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		var row struct{ Sent time.Duration }
		if json.NewDecoder(request.Body).Decode(&row) == nil {
			arrivals <- time.Since(began) - row.Sent
		}
	}))
	defer hook.Close()
	if err := server.Exec("CREATE TABLE t (sent bigint)", "CREATE STREAM s ON t WITH OPTIONS (DESTINATION = '"+hook.URL+"')"); err != nil {
		return err
	}
	start := time.Now()
	for n := range commits {
		time.Sleep(time.Until(start.Add(time.Duration(n) * time.Second / time.Duration(l.Rate))))
		if err := server.Exec(fmt.Sprintf("INSERT INTO t VALUES (%d)", time.Since(began))); err != nil {
			return err
		}
	}
	rate, delays := float64(commits)/time.Since(start).Seconds(), make([]time.Duration, commits)
	for i := range delays {
		select {
		case delays[i] = <-arrivals:
		case <-time.After(time.Minute):
			return errors.New("a row never arrived")
		}
	}
	slices.Sort(delays)
	fmt.Printf("%d commits at %.0f a second, from INSERT to arrival: median %v, 99th percentile %v\n",
		commits, rate, delays[commits/2].Round(time.Microsecond), delays[commits*99/100].Round(time.Microsecond))
	return nil
}
