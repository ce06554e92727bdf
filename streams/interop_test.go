//go:build interop

package streams_test

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
)

// realBrokers is KAFKA_BROKERS, or else librdkafka's mock cluster, which lives inside a kcat.
// Either must create topics on first use.
func realBrokers(t *testing.T) string {
	if brokers := os.Getenv("KAFKA_BROKERS"); brokers != "" {
		return brokers
	}
	// A producer runs for as long as its input is open. librdkafka replaces -b by the mock's addresses.
	mock := exec.Command("kcat", "-P", "-b", "127.0.0.1:1", "-t", "unused", "-X", "test.mock.num.brokers=3")
	input, err := mock.StdinPipe()
	sqltest.Must(t, err)
	log, err := mock.StderrPipe()
	sqltest.Must(t, err)
	sqltest.Must(t, mock.Start())
	t.Cleanup(func() {
		_ = input.Close()
		_ = mock.Wait()
	})
	announcement := regexp.MustCompile(`replaced with (\S+)`)
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if found := announcement.FindStringSubmatch(lines.Text()); found != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return found[1]
		}
	}
	t.Fatal("kcat did not start a mock cluster")
	return ""
}

// consume reads a whole topic with kcat, as lines of the key, the header and the value.
func consume(brokers, topic string) (records [][]string) {
	// It fails until the topic exists, which is the same as finding nothing.
	output, _ := exec.Command("kcat", "-C", "-e", "-q", "-Z", "-b", brokers, "-t", topic, "-f", `%k\t%h\t%s\n`).Output()
	for line := range bytes.Lines(output) {
		records = append(records, strings.Split(strings.TrimSuffix(string(line), "\n"), "\t"))
	}
	return records
}

func TestInteropKafkaKeepsEachRowsChangesInOrder(t *testing.T) {
	const rows = 500
	w, brokers, topic := newWorld(t), realBrokers(t), "freshet-"+rand.Text()
	w.Exec("CREATE TABLE v (id int PRIMARY KEY, note text)",
		fmt.Sprintf("INSERT INTO v SELECT generate_series(1, %d), 'é'", rows),
		"CREATE DATA SINK k LOCATION = 'kafka://"+brokers+"' WITH OPTIONS (KAFKA_TOPIC_NAME = '"+topic+"')",
		"CREATE STREAM s ON v WITH OPTIONS (DATASINK_NAME = 'k', FORMAT = 'debezium', INITIAL_SCAN = 'true')",
		"UPDATE v SET note = 'b'")
	w.restart()
	w.Exec("DELETE FROM v")
	w.Await("SELECT backlog, last_error FROM freshet.streams", "0|NULL")

	histories, seen := map[string][]string{}, map[string]bool{}
	for _, record := range consume(brokers, topic) {
		key, header, value := record[0], record[1], record[2]
		if !strings.HasPrefix(header, "freshet-id=") {
			t.Fatalf("a record has the header %q", header)
		}
		if change, _, _ := strings.Cut(value, `,"ts_ms"`); !seen[header] {
			histories[key], seen[header] = append(histories[key], change), true
		}
	}
	same(t, "keys", len(histories), rows)
	for _, id := range series(1, rows) {
		first, second := fmt.Sprintf(`{"id":%d,"note":"é"}`, id), fmt.Sprintf(`{"id":%d,"note":"b"}`, id)
		same(t, "a row's history", strings.Join(histories[ids(id)[0]], " "),
			fmt.Sprintf(`{"before":null,"after":%s,"op":"r" {"before":%[1]s,"after":%s,"op":"u" {"before":%[2]s,"after":null,"op":"d" NULL`, first, second))
	}
}

// Nested messages share one key, and so one partition, which makes their order observable.
func TestInteropKafkaSuite(t *testing.T) {
	brokers := realBrokers(t)
	open := func(t *testing.T, w *world) destination {
		topic := "freshet-" + rand.Text()
		w.Exec("CREATE DATA SINK k LOCATION = 'kafka://" + brokers + "' WITH OPTIONS (KAFKA_TOPIC_NAME = '" + topic +
			"', JSON_FORMAT = 'nested')")
		return destination{received: func() []string {
			var values []string
			for _, record := range consume(brokers, topic) {
				values = append(values, record[2])
			}
			return unnest(t, values)
		}}
	}
	// These are the cases that need no outage.
	runSuite(t, open, "commit order, and nothing uncommitted", "starts at its own statement", "a large commit",
		"a filter's error holds the row",
		"counts", "an initial scan has no gap or overlap", "a join sees its lookup table as of each commit")
}
