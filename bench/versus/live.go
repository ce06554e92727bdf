package main

import (
	_ "embed"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/freshetdb/freshet/internal/testkit/peer"
)

//go:embed tpch.sql
var tpchSQL string

// ordersPerView are timed one by one.
const ordersPerView = 21

// live keeps each query of TPC-H as a view. It times a new order from the start of its transaction until the view
// shows it, beside PostgreSQL's REFRESH MATERIALIZED VIEW.
func live(t *trial) error {
	queries := splitQueries(tpchSQL)
	data, err := t.generateTPCH(len(queries) * ordersPerView)
	if err != nil {
		return err
	}
	if err := t.prepare(peer.StartPostgres, data.load); err != nil {
		return err
	}
	var rows [][]string
	var logs [2]float64
	for i, query := range queries {
		v := &liveView{trial: t, query: query, orders: data.newOrders[i*ordersPerView:][:ordersPerView]}
		if err := steps(v.create, v.follow, v.refresh, v.drop); err != nil {
			return fmt.Errorf("query %s: %w", query.name, err)
		}
		logs[0], logs[1] = logs[0]+math.Log(median(v.delays)), logs[1]+math.Log(v.refreshTook)
		rows = append(rows, []string{
			query.name, spread([]float64{median(v.delays)}), spread([]float64{v.refreshTook}),
			spread([]float64{v.loadTook.Seconds()}), spread([]float64{v.stateBytes / (1 << 20)}),
		})
		progress("  => %v", rows[i])
	}
	mean := func(side int) []float64 { return []float64{math.Exp(logs[side] / float64(len(queries)))} }
	t.publish(comparison{
		work:   fmt.Sprintf("A new order reaches a view, TPC-H at scale %v, geometric mean of %d queries", t.Size, len(queries)),
		beside: "REFRESH MATERIALIZED VIEW", unit: milliseconds, target: 100, figures: [2][]float64{mean(0), mean(1)},
	})
	t.report.details = append(t.report.details,
		table([]string{"TPC-H query", "A new order, ms", "PostgreSQL's refresh, ms", "First load, s", "State, MiB"}, rows))
	return nil
}

// liveView is the measurement of one query. Its times are in milliseconds, but for loadTook.
type liveView struct {
	*trial
	query  dashboardQuery
	orders []string

	loadTook                time.Duration
	delays                  []float64
	refreshTook, stateBytes float64
}

const awaitView = "SELECT freshet.wait_for('v', '1 day')"

func (v *liveView) create() (err error) {
	v.loadTook, err = v.time("load of "+v.query.name, func() error {
		return v.freshet.Exec("CREATE MATERIALIZED VIEW v REFRESH ON CHANGE AS "+v.query.text, awaitView)
	})
	if err != nil {
		return err
	}
	bytes, err := v.freshet.Value("SELECT state_bytes FROM freshet.materialized_views WHERE maintenance = 'incremental'")
	if err != nil {
		return fmt.Errorf("it is not incremental: %w", err)
	}
	v.stateBytes, err = strconv.ParseFloat(bytes, 64)
	return err
}

func (v *liveView) follow() error {
	v.awaitIdle()
	for _, order := range v.orders {
		began := time.Now()
		if err := v.freshet.Exec(order, awaitView); err != nil {
			return err
		}
		v.delays = append(v.delays, time.Since(began).Seconds()*1000)
	}
	return nil
}

// refresh also checks that both views have the same rows.
func (v *liveView) refresh() error {
	if err := v.postgres.Exec(append(v.orders[:ordersPerView:ordersPerView], "CREATE MATERIALIZED VIEW v AS "+v.query.text)...); err != nil {
		return err
	}
	took, err := v.time("refresh of "+v.query.name, func() error { return v.postgres.Exec("REFRESH MATERIALIZED VIEW v") })
	if err != nil {
		return err
	}
	v.refreshTook = took.Seconds() * 1000
	const summary = `SELECT count(*), md5(string_agg(v::text, '' ORDER BY v::text COLLATE "C")) FROM v`
	known := answers{}
	return steps(
		func() error { return known.ask(v.postgres, v.query.name, summary) },
		func() error { return known.ask(v.freshet, v.query.name, summary) })
}

func (v *liveView) drop() error {
	const drop = "DROP MATERIALIZED VIEW v"
	return steps(func() error { return v.freshet.Exec(drop) }, func() error { return v.postgres.Exec(drop) })
}
