package streams_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
)

// broker is a fake Kafka with the topic "topic", and a consumer of it.
type broker struct {
	*kfake.Cluster
	t   *testing.T
	url string
	// down refuses all records.
	down atomic.Bool

	mu      sync.Mutex
	records []*kgo.Record
}

func newBroker(t *testing.T, partitions int32, options ...kfake.Opt) *broker {
	b := newUnreadBroker(t, partitions, options...)
	b.consume()
	return b
}

func newUnreadBroker(t *testing.T, partitions int32, options ...kfake.Opt) *broker {
	cluster, err := kfake.NewCluster(append(options, kfake.NumBrokers(1), kfake.SeedTopics(partitions, "topic"))...)
	sqltest.Must(t, err)
	t.Cleanup(cluster.Close)
	b := &broker{Cluster: cluster, t: t, url: "kafka://" + cluster.ListenAddrs()[0]}
	cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		if !b.down.Load() {
			return nil, nil, false
		}
		return refuse(request.(*kmsg.ProduceRequest), kerr.TopicAuthorizationFailed), nil, true
	})
	return b
}

func refuse(request *kmsg.ProduceRequest, cause *kerr.Error) kmsg.Response {
	response := request.ResponseKind().(*kmsg.ProduceResponse)
	for _, topic := range request.Topics {
		answer := kmsg.ProduceResponseTopic{Topic: topic.Topic, TopicID: topic.TopicID}
		for _, partition := range topic.Partitions {
			answer.Partitions = append(answer.Partitions, kmsg.ProduceResponseTopicPartition{
				Partition: partition.Partition, ErrorCode: cause.Code,
			})
		}
		response.Topics = append(response.Topics, answer)
	}
	return response
}

func (b *broker) consume(options ...kgo.Opt) {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(b.ListenAddrs()...), kgo.ConsumeTopics("topic"))...)
	sqltest.Must(b.t, err)
	b.t.Cleanup(client.Close)
	go func() {
		for {
			fetches := client.PollFetches(context.Background())
			if fetches.IsClientClosed() {
				return
			}
			b.mu.Lock()
			b.records = append(b.records, fetches.Records()...)
			b.mu.Unlock()
		}
	}()
}

// unique is the records so far, less the resent ones, which must be the same as before.
func (b *broker) unique() (records []*kgo.Record) {
	b.mu.Lock()
	defer b.mu.Unlock()
	first := map[string]*kgo.Record{}
	for _, record := range b.records {
		if len(record.Headers) != 1 || record.Headers[0].Key != "freshet-id" {
			b.t.Fatalf("a record has the headers %v", record.Headers)
		}
		id := string(record.Headers[0].Value)
		if earlier := first[id]; earlier == nil {
			first[id], records = record, append(records, record)
		} else if string(earlier.Value) != string(record.Value) || string(earlier.Key) != string(record.Key) {
			b.t.Fatalf("message %s was first %.300s and then %.300s", id, earlier.Value, record.Value)
		}
	}
	return records
}

func (b *broker) values() (values []string) {
	for _, record := range b.unique() {
		values = append(values, string(record.Value))
	}
	return values
}

// awaitKeyed requires these records, each written as its key, a space and its value, or its op.
func (b *broker) awaitKeyed(want ...string) {
	b.t.Helper()
	await(b.t, strings.Join(want, "\n"), func() string {
		var got []string
		for _, record := range b.unique() {
			value := string(record.Value)
			if _, rest, isDebezium := strings.Cut(value, `"op":"`); isDebezium {
				value = rest[:1]
			} else if record.Value == nil {
				value = "tombstone"
			}
			got = append(got, string(record.Key)+" "+value)
		}
		return strings.Join(got, "\n")
	})
}

func (b *broker) to(options ...string) string {
	return " WITH OPTIONS (" +
		strings.Join(append(options, "DESTINATION = '"+b.url+"', KAFKA_TOPIC_NAME = 'topic'"), ", ") + ")"
}

func TestKafkaKeys(t *testing.T) {
	w, b := newWorld(t), newBroker(t, 1)
	w.Exec("CREATE TABLE pairs (b text, a int, v int, PRIMARY KEY (a, b))",
		"CREATE STREAM s ON pairs"+b.to("FORMAT = 'debezium'"),
		"INSERT INTO pairs VALUES ('x', 1, 0)", "UPDATE pairs SET v = 1", "UPDATE pairs SET a = 2", "TRUNCATE pairs",
		"ALTER TABLE pairs DROP CONSTRAINT pairs_pkey", "INSERT INTO pairs VALUES ('y', 3, 0)", "DELETE FROM pairs",
		"TRUNCATE pairs")
	want := []string{
		`{"a":1,"b":"x"} c`, `{"a":1,"b":"x"} u`, `{"a":1,"b":"x"} d`, `{"a":1,"b":"x"} tombstone`, `{"a":2,"b":"x"} c`,
		`{"a":2,"b":"x"} d`, `{"a":2,"b":"x"} tombstone`, "s c", "s d", "s t",
	}
	b.awaitKeyed(want...)
	w.Exec("CREATE STREAM listed ON (SELECT id * 2 AS twice FROM t)"+b.to(), "INSERT INTO t VALUES (4)")
	want = append(want, `{"id":4} {"twice":8}`)
	b.awaitKeyed(want...)
	w.Exec("CREATE STREAM counted ON t"+b.to("EVENT = 'delete'"), "DELETE FROM t")
	b.awaitKeyed(append(want, `counted {"count":1}`)...)
}

func TestKafkaKeepsEachRowInOrderAcrossPartitions(t *testing.T) {
	w, b := newWorld(t), newBroker(t, 4)
	w.Exec("CREATE TABLE n (id int PRIMARY KEY, v int)", "INSERT INTO n SELECT generate_series(1, 40), 0",
		"CREATE STREAM s ON n"+b.to("FORMAT = 'debezium'"))
	for range 10 {
		w.Exec("UPDATE n SET v = v + 1")
	}
	await(t, "400", func() string { return fmt.Sprint(len(b.unique())) })
	latest, partitions := map[string]int{}, map[int32]bool{}
	for _, record := range b.unique() {
		latest[string(record.Key)]++
		partitions[record.Partition] = true
		if !strings.Contains(string(record.Value), fmt.Sprintf(`"v":%d},"op"`, latest[string(record.Key)])) {
			t.Fatalf("update %d of its row is %s", latest[string(record.Key)], record.Value)
		}
	}
	same(t, "partitions used", len(partitions), 4)
}

func TestKafkaParksWhatIsTooLargeAndReplaysItWithItsKey(t *testing.T) {
	w, b := newWorld(t), newBroker(t, 1)
	w.Exec("CREATE TABLE notes (id int PRIMARY KEY, v text)",
		"CREATE DATA SINK k LOCATION = '"+b.url+
			"' WITH OPTIONS (KAFKA_TOPIC_NAME = 'overridden', MAX_MESSAGE_SIZE = '80')",
		"CREATE STREAM s ON notes WITH OPTIONS (DATASINK_NAME = 'k', KAFKA_TOPIC_NAME = 'topic', FAILED_NOTIFICATIONS_TABLE_NAME = 'failed')",
		"INSERT INTO notes VALUES (1, ''), (2, 'fits only without its key'), (3, '')")
	b.awaitKeyed(`{"id":1} {"id":1,"v":""}`, `{"id":3} {"id":3,"v":""}`)
	w.Expect("SELECT error_msg LIKE '%too large%' FROM failed", "t")
	w.Exec("ALTER DATA SINK k SET PROPERTY MAX_MESSAGE_SIZE = '1000'", "ALTER STREAM s RESUME")
	b.awaitKeyed(`{"id":1} {"id":1,"v":""}`, `{"id":3} {"id":3,"v":""}`,
		`{"id":2} {"id":2,"v":"fits only without its key"}`)
}

func TestKafkaFindsTheRecordThatTheBrokerRefuses(t *testing.T) {
	w, b := newWorld(t), newBroker(t, 1, kfake.BrokerConfigs(map[string]string{"message.max.bytes": "1000"}))
	w.Exec("CREATE TABLE notes (id int PRIMARY KEY, v text)",
		"CREATE STREAM s ON notes"+b.to("FAILED_NOTIFICATIONS_TABLE_NAME = 'failed'"),
		`INSERT INTO notes SELECT n, CASE n WHEN 30 THEN (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 100) i) END
		 FROM generate_series(1, 60) n`)
	w.Await(backlogOfS, "0")
	w.Expect("SELECT convert_from(payload, 'UTF8')::jsonb ->> 'id' FROM failed", "30")
	var want []string
	for _, id := range slices.Delete(series(1, 60), 29, 30) {
		want = append(want, fmt.Sprintf(`{"id":%d} {"id":%[1]d,"v":null}`, id))
	}
	b.awaitKeyed(want...)
}

func TestKafkaGivesUpOnASilentBroker(t *testing.T) {
	w, b := newWorld(t), newBroker(t, 1)
	b.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) { return nil, nil, true })
	w.Exec("CREATE DATA SINK k LOCATION = '"+b.url+"' WITH OPTIONS (KAFKA_TOPIC_NAME = 'topic', WAIT TIMEOUT = '0.3')",
		"CREATE STREAM s ON t WITH OPTIONS (DATASINK_NAME = 'k', MAX_CONSECUTIVE_FAILURES = '1')",
		"INSERT INTO t VALUES (1)")
	w.lastError(t, "WAIT TIMEOUT")
	w.Exec("ALTER DATA SINK k SET PROPERTY WAIT TIMEOUT = '30'", "ALTER STREAM s RESUME")
	b.awaitKeyed(`{"id":1} {"id":1}`)
}

func TestKafkaWithTLSAndSASL(t *testing.T) {
	secure := streamtest.NewReceiver(t, httptest.NewTLSServer).Server // for its certificate
	roots := secure.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
	w := newWorld(t)
	b := newUnreadBroker(t, 1, kfake.TLS(&tls.Config{Certificates: secure.TLS.Certificates}), kfake.EnableSASL(),
		kfake.Superuser("PLAIN", "u", "pw"), kfake.Superuser("SCRAM-SHA-256", "u", "pw"),
		kfake.Superuser("SCRAM-SHA-512", "u", "pw"))
	b.consume(kgo.DialTLSConfig(&tls.Config{RootCAs: roots}),
		kgo.SASL(scram.Auth{User: "u", Pass: "pw"}.AsSha256Mechanism()))
	sink := "CREATE OR REPLACE DATA SINK k LOCATION = '" + b.url +
		"' WITH OPTIONS (KAFKA_TOPIC_NAME = 'topic', CREDENTIAL = 'c', CONNECTION TIMEOUT = '5')"

	w.Exec("CREATE CREDENTIAL c TYPE = 'kafka', IDENTITY = 'u', SECRET = 'pw'")
	w.Fails(sink, "08001", "certificate")
	w.Exec("ALTER CREDENTIAL c SET PROPERTY 'ssl.ca.location' = '" + authorityFile(t, secure) +
		"', 'sasl.password' = 'wrong'")
	w.Fails(sink, "08001")
	w.Exec("ALTER CREDENTIAL c SET PROPERTY 'sasl.password' = ''", sink,
		"CREATE STREAM s ON t WITH OPTIONS (DATASINK_NAME = 'k')")
	var want []string
	for i, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		w.Exec("ALTER CREDENTIAL c SET PROPERTY 'sasl.mechanism' = '"+mechanism+"'",
			fmt.Sprintf("INSERT INTO t VALUES (%d)", i))
		want = append(want, fmt.Sprintf(`{"id":%d} {"id":%[1]d}`, i))
		b.awaitKeyed(want...)
	}
}

func TestAKafkaPasswordLeavesWithoutTLSOnlyOnRequest(t *testing.T) {
	w, b := newWorld(t), newUnreadBroker(t, 1, kfake.EnableSASL(), kfake.Superuser("PLAIN", "u", "pw"))
	var logins atomic.Int32
	b.ControlKey(kmsg.SASLAuthenticate.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		logins.Add(1)
		return nil, nil, false
	})
	sink := "CREATE DATA SINK k LOCATION = '" + b.url + "' WITH OPTIONS (CREDENTIAL = 'c', CONNECTION TIMEOUT = '1')"
	w.Exec("CREATE CREDENTIAL c TYPE = 'kafka', IDENTITY = 'u', SECRET = 'pw'")
	w.Fails(sink, "08001", "SASL_PLAINTEXT")
	same(t, "logins", logins.Load(), 0)
	w.Exec("ALTER CREDENTIAL c SET PROPERTY 'security.protocol' = 'SASL_PLAINTEXT'", sink)
	w.Fails("ALTER CREDENTIAL c SET PROPERTY 'ssl.ca.location' = 'ca.pem'", "22023", "no effect")
}

func TestKafkaCompression(t *testing.T) {
	w, b := newWorld(t), newBroker(t, 1)
	w.Exec("CREATE TABLE notes (v text)",
		"CREATE DATA SINK k LOCATION = '"+b.url+"' WITH OPTIONS (KAFKA_TOPIC_NAME = 'topic')",
		"CREATE STREAM s ON notes"+throughK)
	// The order is that of the protocol's numbers, and the first is the default.
	for number, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		if number > 0 {
			w.Exec("ALTER DATA SINK k SET PROPERTY COMPRESSION = '" + codec + "'")
		}
		w.Exec("INSERT INTO notes VALUES (repeat('a', 5000))")
		await(t, fmt.Sprint(number+1), func() string { return fmt.Sprint(len(b.unique())) })
		same(t, codec, int(b.unique()[number].Attrs.CompressionType()), number)
	}
	w.Fails("ALTER DATA SINK k SET PROPERTY COMPRESSION = 'zip'", "22023", "none")
}

// compacted is the keys that a compacted topic would keep.
func (b *broker) compacted() map[string]bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	kept := map[string]bool{}
	for _, record := range b.records {
		if record.Value == nil {
			delete(kept, string(record.Key))
		} else {
			kept[string(record.Key)] = true
		}
	}
	return kept
}

func TestKafkaGetsADeleteForEachTruncatedRowAcrossARestart(t *testing.T) {
	const rows = 20_000 // more than an outbox holds
	w, b := newWorld(t), newBroker(t, 3)
	w.Exec(fmt.Sprintf("INSERT INTO t SELECT generate_series(2, %d)", rows),
		"CREATE STREAM s ON t"+b.to("FORMAT = 'debezium'"))
	var requests atomic.Int32
	b.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if requests.Add(1) == 2 {
			b.down.Store(true)
		}
		return nil, nil, false
	})
	w.Exec("BEGIN", "INSERT INTO t VALUES (1)", "TRUNCATE t", "INSERT INTO t VALUES (5)", "TRUNCATE t", "TRUNCATE t",
		"ALTER TABLE t RENAME id TO key", "INSERT INTO t VALUES (7)", "COMMIT")
	w.Await(failingS, "t")
	w.restart()
	b.down.Store(false)
	await(t, fmt.Sprint(3+2*(rows+1)), func() string { return fmt.Sprint(len(b.unique())) })
	w.Await(backlogOfS, "0")
	same(t, "the compacted topic", fmt.Sprint(b.compacted()), `map[{"id":7}:true]`)
}

func TestKafkaSendsNothingTwiceWhileOnePartitionFails(t *testing.T) {
	w := newWorld(t)
	cluster, err := kfake.NewCluster(kfake.NumBrokers(2), kfake.SeedTopics(3, "topic"))
	sqltest.Must(t, err)
	t.Cleanup(cluster.Close)
	for partition, leader := range []int32{0, 1, 1} {
		sqltest.Must(t, cluster.MoveTopicPartition("topic", int32(partition), leader))
	}
	b := &broker{Cluster: cluster, t: t, url: "kafka://" + cluster.ListenAddrs()[0]}
	b.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		b.KeepControl()
		if !b.down.Load() || b.CurrentNode() != 0 {
			return nil, nil, false
		}
		return refuse(request.(*kmsg.ProduceRequest), kerr.TopicAuthorizationFailed), nil, true
	})
	b.consume()
	b.down.Store(true)
	w.Exec("CREATE STREAM s ON t"+b.to("FORMAT = 'debezium'"), "BEGIN", "INSERT INTO t SELECT generate_series(1, 12)",
		"DELETE FROM t", "COMMIT")
	w.Await("SELECT consecutive_failures > 2 FROM freshet.streams", "t")
	w.restart()
	w.Exec("ALTER STREAM s RESUME")
	w.Await("SELECT consecutive_failures > 2 FROM freshet.streams", "t")
	b.down.Store(false)
	w.Await(backlogOfS, "0")
	w.Exec("INSERT INTO t SELECT generate_series(101, 112)") // these come after any repeats
	await(t, "48", func() string { return fmt.Sprint(len(b.unique())) })
	same(t, "rows left", len(b.compacted()), 12)
	b.mu.Lock()
	defer b.mu.Unlock()
	same(t, "records", len(b.records), 48)
}

func TestKafkaIsValidatedAtCreation(t *testing.T) {
	w, b := newWorld(t), newUnreadBroker(t, 1)
	b.Close()
	w.Fails("CREATE DATA SINK k LOCATION = '"+b.url+"'", "08001", "VALIDATE")
	w.Exec("CREATE DATA SINK k LOCATION = '"+b.url+"' WITH OPTIONS (VALIDATE = 'false')",
		"CREATE STREAM s ON t WITH OPTIONS (DATASINK_NAME = 'k', KAFKA_TOPIC_NAME = 'topic')",
		"INSERT INTO t VALUES (1)")
	w.lastError(t, "connection refused")
}

func TestKafkaLetsNothingOvertakeARefusedBatch(t *testing.T) {
	const rows = 16_000
	w, b := newWorld(t), newBroker(t, 1, kfake.BrokerConfigs(map[string]string{"message.max.bytes": "400000"}))
	w.Exec("CREATE TABLE notes (id int, v text)", "CREATE STREAM s ON notes"+b.to(parkInFailed),
		"INSERT INTO notes VALUES (1)")
	w.Await(backlogOfS, "0")
	w.Exec(fmt.Sprintf(
		`INSERT INTO notes SELECT n, CASE n WHEN 5 THEN (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 28000) i) END
		FROM generate_series(2, %d) n`, rows))
	await(t, fmt.Sprint(rows-1), func() string { return fmt.Sprint(len(b.unique())) })
	values := b.values()
	for i, id := range slices.Delete(series(1, rows), 4, 5) {
		if want := fmt.Sprintf(`{"id":%d,"v":null}`, id); values[i] != want {
			t.Fatalf("%s came in the place of %s", values[i], want)
		}
	}
}
