package subscribe_test

import (
	"fmt"
	"net"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

// broker has the topics l and r with three partitions, and t with one.
type broker struct {
	t       *testing.T
	address string
	client  *kgo.Client
	relay   *relay
}

// frontedListener has the broker give out its relay's address as its own.
type frontedListener struct {
	net.Listener
	front net.Addr
}

func (l frontedListener) Addr() net.Addr { return l.front }

func newBroker(t *testing.T) *broker {
	back := listen(t)
	b := &broker{t: t, relay: newRelay(t, listen(t), back.Addr().String())}
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(3, "l", "r"), kfake.SeedTopics(1, "t"),
		kfake.ListenFn(func(string, string) (net.Listener, error) { return frontedListener{back, b.relay.Addr()}, nil }))
	sqltest.Must(t, err)
	t.Cleanup(cluster.Close)
	b.address = b.relay.Addr().String()
	b.client, err = kgo.NewClient(kgo.SeedBrokers(b.address), kgo.ProducerLinger(0))
	sqltest.Must(t, err)
	t.Cleanup(b.client.Close)
	return b
}

func (b *broker) subscribe(name, topic, options string) string {
	return fmt.Sprintf("CREATE SUBSCRIPTION %s CONNECTION 'kafka://%s' TOPIC '%s' INTO TABLE %[3]s WITH (%s)", name,
		b.address, topic, options)
}

func (b *broker) produce(records ...*kgo.Record) {
	b.t.Helper()
	sqltest.Must(b.t, b.client.ProduceSync(b.t.Context(), records...).FirstErr())
}

// send writes values to the topic t.
func (b *broker) send(values ...string) {
	b.t.Helper()
	for _, value := range values {
		b.produce(&kgo.Record{Topic: "t", Value: []byte(value)})
	}
}

func TestKafka(t *testing.T) {
	runSuite(t, func(t *testing.T) upstream {
		b := newBroker(t)
		commit := func(writes ...write) {
			records := make([]*kgo.Record, len(writes))
			for i, w := range writes {
				records[i] = &kgo.Record{Topic: w.table, Key: []byte(strconv.Itoa(w.id))}
				if w.n != 0 {
					records[i].Value = fmt.Appendf(nil, `{"id": %d, "n": %d}`, w.id, w.n)
				}
			}
			b.produce(records...)
		}
		subscribe := []string{
			"CREATE TABLE l (id int PRIMARY KEY, n int)", b.subscribe("s", "l", "format = json"),
			"CREATE TABLE r (id int PRIMARY KEY, n int)", b.subscribe("other", "r", "format = json"),
		}
		return upstream{subscribe: subscribe, commit: commit, cut: b.relay.cut, configure: withFakes}
	})
}

func TestJSONFieldsByName(t *testing.T) {
	b, db := newBroker(t), testserver.Start(t, withFakes).Connect()
	b.send(`{"n": 0}`)
	db.Exec(`CREATE TABLE t (n int, userid text DEFAULT 'nobody', at timestamptz, tags text[], doc jsonb,
		twice int GENERATED ALWAYS AS (2 * n) STORED)`, b.subscribe("s", "t", "start = 'latest'"))
	b.send(`{"n": 1.0, "userId": "é\n", "at": "2024-01-02T03:04:05+01:00", "tags": ["a\"b", null], "doc": "x", "more": 1}`,
		"\ufeff"+`{"n": "2", "doc": {"k": [1]}}`, `{"n": 3, "userid": null}`)
	expectAfterWait(db, "t", "1|é\n|2024-01-02 02:04:05+00|{\"a\\\"b\",NULL}|\"x\"|2;"+
		`2|nobody|NULL|NULL|{"k": [1]}|4;3|NULL|NULL|NULL|NULL|6`)
	db.Exec("TRUNCATE t", "ALTER TABLE t DROP at, DROP tags, DROP doc, ADD more int")
	b.send(`{"n": 4, "more": 5}`)
	expectAfterWait(db, "t", "4|nobody|8|5")
}

func TestARecordThatDoesNotFit(t *testing.T) {
	b, db := newBroker(t), testserver.Start(t, withFakes).Connect()
	db.Exec("CREATE TABLE t (n int CHECK (n > 0))")
	db.Fails("CREATE SUBSCRIPTION s CONNECTION 'kafka://"+b.address+"' TOPIC 'absent' INTO TABLE t", "42704", "absent")
	db.Fails(b.subscribe("s", "t", "format = avro"), "22023", "debezium")
	db.Fails(b.subscribe("s", "t", "start = soon"), "22023", "earliest")
	db.Exec(b.subscribe("s", "t", "format = json"))
	b.send(`{"n": 1}`, `{"n": "one"}`, `{"n": 2}`, `{"n": -1}`, "\xff", `[]`, `{"m": 1}`, `{"n": 3}`)
	failure := awaitError(t, db, "public.t", "partition 0, offset 1", `"one"`)
	db.Expect(ownState, "stopped")
	db.Expect("TABLE t", "1")
	skipAdvised(db, failure)
	awaitError(t, db, "public.t", "offset 3", "t_n_check")
	db.Exec("ALTER SUBSCRIPTION s SET (errors_table = 'refused')")
	expectAfterWait(db, "t", "1;2;3")
	db.Expect(`SELECT "offset", value FROM refused ORDER BY 1`, `3|{"n": -1};4|\xff;5|[];6|{"m": 1}`)
	db.Fails("DROP TABLE t", "2BP01")
	db.Exec("DROP TABLE t CASCADE")
	db.Expect("SELECT count(*) FROM pg_subscription", "0")
}

func TestDebeziumEvents(t *testing.T) {
	b, db := newBroker(t), testserver.Start(t, withFakes).Connect()
	db.Exec("CREATE TABLE t (id int PRIMARY KEY, price numeric(6,2), day date, at timestamp, data bytea, doc jsonb)",
		b.subscribe("s", "t", "format = 'debezium'"))
	const schema = `{"fields": [{"field": "after", "fields": [
		{"field": "price", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}},
		{"field": "at", "name": "io.debezium.time.MicroTimestamp"}]}]}`
	b.send(`{"op": "r", "after": {"id": 9}}`, `{"op": "t"}`,
		`{"schema": `+schema+`, "payload": {"op": "c", "before": null, "after":
			{"id": 1, "price": "/wY=", "day": 19724, "at": 1500000, "data": "AQI=", "doc": "{\"k\": 1}"}}}`,
		`{"op": "c", "after": {"id": 2, "price": 1.5, "at": 1704189600000, "doc": "[2]"}}`,
		`{"op": "u", "before": {"id": 2}, "after": {"id": 3, "price": "2.5", "doc": "__debezium_unavailable_value"}}`,
		`{"op": "c", "after": {"id": 4}}`, `{"op": "d", "before": {"id": 4}, "after": null}`)
	b.produce(&kgo.Record{Topic: "t", Key: []byte(`{"id": 4}`)})
	expectAfterWait(db, "t", `1|-2.50|2024-01-02|1970-01-01 00:00:01.5|\x0102|{"k": 1};3|2.50|NULL|NULL|NULL|[2]`)
}

func TestRecordsThatRetentionHasTaken(t *testing.T) {
	b, original := newBroker(t), testserver.Start(t, withFakes)
	db := original.Connect()
	b.send(`{"n": 1}`)
	db.Exec("CREATE TABLE t (n int)", b.subscribe("s", "t", "format = json"), "SELECT freshet.wait_for('t')",
		"ALTER SUBSCRIPTION s DISABLE")
	b.send(`{"n": 2}`, `{"n": 3}`)

	loaded := testserver.Start(t, withFakes)
	loadDump(t, loaded, dumpOf(t, original))
	loaded.Connect().Exec("ALTER SUBSCRIPTION s ENABLE")
	expectAfterWait(loaded.Connect(), "t", "1;2;3")

	request := kmsg.NewPtrDeleteRecordsRequest()
	request.Topics = []kmsg.DeleteRecordsRequestTopic{
		{Topic: "t", Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: 2}}},
	}
	_, err := request.RequestWith(t.Context(), b.client)
	sqltest.Must(t, err)
	db.Exec("ALTER SUBSCRIPTION s ENABLE")
	awaitError(t, db, "public.t", "no longer has offset 1", "RESYNC")
	db.Exec("ALTER SUBSCRIPTION s RESYNC")
	expectAfterWait(db, "t", "1;3")
}
