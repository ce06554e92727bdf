package main

import (
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/freshetdb/freshet/bench/rig"
)

type drain struct {
	Rows int      `default:"10000000" help:"The size of the backlog."`
	To   []string `default:"webhook" enum:"webhook,kafka,table" help:"The sinks to drain it to, in turn: ${enum}. The webhook's messages are nested, and Kafka is kfake."`
}

func (d *drain) Run(server *rig.Server) error {
	hook, objects := newCounter()
	defer hook.Close()
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "orders"))
	if err != nil {
		return err
	}
	defer kafka.Close()
	locations := map[string]string{
		"webhook": "'" + hook.URL + "' WITH OPTIONS (JSON_FORMAT = 'nested')",
		"kafka":   "'kafka://" + kafka.ListenAddrs()[0] + "' WITH OPTIONS (KAFKA_TOPIC_NAME = 'orders')",
		"table":   "'table://copied'",
	}
	setUp := []string{"CREATE TABLE orders (id bigint PRIMARY KEY, customer text, cost numeric(10,2), placed timestamptz)"}
	for _, to := range d.To {
		setUp = append(setUp, "CREATE DATA SINK to_"+to+" LOCATION = "+locations[to],
			"CREATE STREAM to_"+to+" ON orders WITH OPTIONS (DATASINK_NAME = 'to_"+to+"')", "ALTER STREAM to_"+to+" SUSPEND")
	}
	if err := server.Exec(setUp...); err != nil {
		return err
	}
	if err := server.Load("orders", "n, 'customer ' || n % 5000, n % 100000 / 100.0, now()", d.Rows); err != nil {
		return err
	}
	arrived := map[string]func() (string, error){
		"webhook": func() (string, error) { return fmt.Sprint(objects.Load()), nil },
		"kafka":   func() (string, error) { return fmt.Sprint(kafka.PartitionInfo("orders", 0).HighWatermark), nil },
		"table":   func() (string, error) { return server.Value("SELECT count(*) FROM copied") },
	}
	for _, to := range d.To {
		if err := d.measure(server, to, arrived[to]); err != nil {
			return err
		}
	}
	return nil
}

// measure restarts the server first, so that the peak memory is the drain's and not the load's.
func (d *drain) measure(server *rig.Server, to string, arrived func() (string, error)) error {
	if err := server.Restart(); err != nil {
		return err
	}
	took, err := resume(server, "to_"+to)
	if err != nil {
		return err
	}
	peak, err := server.PeakMemory()
	if err != nil {
		return err
	}
	count, err := arrived()
	if err != nil {
		return err
	}
	if count != strconv.Itoa(d.Rows) {
		return fmt.Errorf("%s got %s of %d rows", to, count, d.Rows)
	}
	fmt.Printf("%-8s %d rows in %.2f s, %.0f rows/s, peak memory %d MiB\n", to, d.Rows, took.Seconds(), float64(d.Rows)/took.Seconds(), peak>>20)
	return nil
}
