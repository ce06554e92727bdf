package main

import (
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/freshetdb/freshet/bench/rig"
	"github.com/freshetdb/freshet/internal/testkit/peer"
)

const orderValues = "n, 'customer ' || n % 50000, 1 + n % 20, n % 100000 / 100.0, timestamptz '2024-01-01 00:00Z' + n * interval '1 second'"

// drain delivers a backlog of inserts: to a webhook in arrays of 1,000, and to Kafka as a record for
// each row. The webhook and the broker, which is franz-go's in-memory kfake with one partition, run
// in this process, on the same cores. PostgreSQL only decodes the same inserts, and sends nothing.
func drain(t *trial) error {
	rows := t.sized(2_000_000)
	hook := rig.NewCounter("{")
	t.atEnd(hook.Close)
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1))
	if err != nil {
		return err
	}
	t.atEnd(kafka.Close)
	err = t.prepare(peer.StartPostgres, func(s *side) error {
		setUp := []string{
			createOrders, "CREATE PUBLICATION orders FOR TABLE orders",
			"SELECT pg_create_logical_replication_slot('orders', 'pgoutput')",
		}
		if s == t.freshet {
			setUp = drainStreams(t.Rounds, hook.URL, kafka.ListenAddrs()[0])
		}
		return steps(func() error { return s.Exec(setUp...) }, func() error {
			return s.Load("orders", orderValues, rows)
		})
	})
	if err != nil {
		return err
	}
	round := 0
	toHook := func() ([]float64, error) {
		round++
		hook.Count.Store(0)
		return t.resume(fmt.Sprint("webhook", round), rows, hook.Count.Load, rows)
	}
	toKafka := func() ([]float64, error) { return t.drainToKafka(kafka, fmt.Sprint("kafka", round), rows) }
	const beside = "pgoutput, with no delivery"
	return t.compare(inTurn(toHook, toKafka), repeated(2, func() ([]float64, error) { return t.decode(rows) }),
		comparison{
			work: "Draining " + count(rows) + " inserts to a webhook, nested", beside: beside, unit: rowsPerSecond,
			target: 1.5,
		},
		comparison{
			work: "Draining " + count(rows) + " inserts to Kafka", beside: beside, unit: rowsPerSecond, target: 1.5,
		})
}

// drainStreams makes suspended streams, since each round uses one up.
func drainStreams(rounds int, hook, broker string) []string {
	setUp := []string{createOrders, nestedSink(hook)}
	for round := 1; round <= rounds; round++ {
		setUp = append(setUp, fmt.Sprintf(`
			CREATE STREAM webhook%[1]d ON orders WITH OPTIONS (DATASINK_NAME = 'hook');
			CREATE STREAM kafka%[1]d ON orders WITH OPTIONS (DESTINATION = 'kafka://%[2]s', KAFKA_TOPIC_NAME = 'kafka%[1]d');
			ALTER STREAM webhook%[1]d SUSPEND; ALTER STREAM kafka%[1]d SUSPEND`, round, broker))
	}
	return setUp
}

// nestedSink makes the data sink "hook".
func nestedSink(url string) string {
	return "CREATE DATA SINK hook LOCATION = '" + url + "' WITH OPTIONS (JSON_FORMAT = 'nested')"
}

func (t *trial) drainToKafka(kafka *kfake.Cluster, name string, rows int) ([]float64, error) {
	if err := kafka.CreateTopic(name, 1, nil); err != nil {
		return nil, err
	}
	rate, err := t.resume(name, rows, func() int64 { return kafka.PartitionInfo(name, 0).HighWatermark }, rows)
	if err != nil {
		return nil, err
	}
	return rate, kafka.DeleteTopic(name)
}

// resume gives the rate at which a suspended stream works off its backlog.
func (t *trial) resume(stream string, backlog int, arrived func() int64, want int) ([]float64, error) {
	return t.rate("stream "+stream+", Freshet", backlog, func() error {
		if err := t.freshet.Exec("ALTER STREAM " + stream + " RESUME"); err != nil {
			return err
		}
		return t.freshet.AwaitStreams(arrived, int64(want))
	})
}

// decode peeks, which leaves the changes for the next round.
func (t *trial) decode(rows int) ([]float64, error) {
	return t.rate("pgoutput, PostgreSQL", rows, func() error {
		inserts, err := t.postgres.Value(`SELECT count(*) FILTER (WHERE get_byte(data, 0) = ascii('I'))
			FROM pg_logical_slot_peek_binary_changes('orders', NULL, NULL, 'proto_version', '1', 'publication_names', 'orders')`)
		if err == nil && inserts != strconv.Itoa(rows) {
			return fmt.Errorf("it decoded %s inserts, and not %d", inserts, rows)
		}
		return err
	})
}
