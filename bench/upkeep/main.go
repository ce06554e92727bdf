// Command upkeep measures data streams and materialized views. Run `make build`, and then from the
// project's root:
//
//	go run ./bench/upkeep load   a first load: time, peak memory, and a writer's latency meanwhile
//	go run ./bench/upkeep lag    a copy's lag under pgbench
//	go run ./bench/upkeep view   the cost of a change to an ON CHANGE view, at two table sizes
//	go run ./bench/upkeep churn  changes a second through an outer join, max and a top ten
package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/freshetdb/freshet/bench/rig"
)

type commands struct {
	Binary string    `default:"bin/freshet" help:"The server to measure."`
	Load   firstLoad `cmd:"" help:"Load a large table into a data stream while it is written to."`
	Lag    lag       `cmd:"" help:"Time commits until they reach a copy, while pgbench runs."`
	View   viewCost  `cmd:"" help:"Compare the cost of a change to a view of a small and of a large table."`
	Churn  churn     `cmd:"" help:"Count changes a second through an outer join, max and a top ten."`
}

func main() {
	var cli commands
	command := kong.Parse(&cli, kong.Name("upkeep"))
	server, err := rig.Start(cli.Binary)
	command.FatalIfErrorf(err)
	err = command.Run(server)
	server.Close()
	command.FatalIfErrorf(err)
}

// copyTable starts a data stream that has its table's name.
func copyTable(server *rig.Server, table string) error {
	return server.Exec("ALTER TABLE "+table+" SET CHANGE_TRACKING = TRUE",
		fmt.Sprintf("CALL relationalai.api.create_data_stream(relationalai.api.object_reference('TABLE', '%s'), '%[1]s')", table))
}

const patience = time.Hour

// await polls until a condition holds.
func await(server *rig.Server, condition string) error {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if holds, err := server.Value("SELECT " + condition); err != nil || holds == "t" {
			return err
		}
	}
	return fmt.Errorf("this never held: %s", condition)
}

// awaitSame waits until two relations agree on some aggregates.
func awaitSame(server *rig.Server, aggregates, a, b string) error {
	return await(server,
		fmt.Sprintf("(SELECT (%s) FROM %s) IS NOT DISTINCT FROM (SELECT (%[1]s) FROM %[3]s)", aggregates, a, b))
}

func spread(times []time.Duration) string {
	if len(times) == 0 {
		return "no samples"
	}
	slices.Sort(times)
	at := func(percent int) time.Duration { return times[(len(times)-1)*percent/100].Round(10 * time.Microsecond) }
	return fmt.Sprintf("median %v, 99th percentile %v, longest %v, of %d", at(50), at(99), at(100), len(times))
}
