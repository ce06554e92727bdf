package streams_test

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
)

// destination is a receiver behind the data sink k.
type destination struct {
	// received is the objects accepted so far, in order, less resent ones.
	received func() []string
	// outage makes deliveries fail, or work again.
	outage func(down bool)
}

// opener creates the data sink k and what is behind it.
type opener func(t *testing.T, w *world) destination

func webhookSink(options string) opener {
	return func(t *testing.T, w *world) destination {
		w.Exec("CREATE DATA SINK k LOCATION = '" + w.hook.URL + "' WITH OPTIONS (" + options + ")")
		return destination{
			received: func() []string { return unnest(t, w.hook.Messages()) },
			outage: func(down bool) {
				w.hook.Respond(map[bool]int{true: http.StatusServiceUnavailable, false: http.StatusNoContent}[down])
			},
		}
	}
}

func kafkaSink(options string) opener {
	return func(t *testing.T, w *world) destination {
		broker := newBroker(t, 1)
		w.Exec("CREATE DATA SINK k LOCATION = '" + broker.url +
			"' WITH OPTIONS (KAFKA_TOPIC_NAME = 'topic', " + options + ")")
		return destination{received: func() []string { return unnest(t, broker.values()) }, outage: broker.down.Store}
	}
}

// tableSink writes through a chain of two streams, the second of which shows the order of the first's writes.
func tableSink(_ *testing.T, w *world) destination {
	w.Exec("CREATE TABLE target (id int, label text, count bigint)", "CREATE DATA SINK k LOCATION = 'table://target'",
		"CREATE STREAM relay ON target"+w.to())
	return destination{
		received: func() (objects []string) {
			absent := regexp.MustCompile(`,"\w+":null|"id":null,"label":null,`)
			for _, message := range w.hook.Messages() {
				objects = append(objects, absent.ReplaceAllString(message, ""))
			}
			return objects
		},
		outage: func(down bool) {
			w.Exec(map[bool]string{
				true:  "ALTER TABLE target ADD CONSTRAINT closed CHECK (id < 0)",
				false: "ALTER TABLE target DROP CONSTRAINT closed",
			}[down])
		},
	}
}

func unnest(t *testing.T, messages []string) (objects []string) {
	for _, message := range messages {
		nested := []json.RawMessage{json.RawMessage(message)}
		if strings.HasPrefix(message, "[") {
			sqltest.Must(t, json.Unmarshal([]byte(message), &nested))
		}
		for _, object := range nested {
			objects = append(objects, string(object))
		}
	}
	return objects
}

// trial is one case of the suite, against one sink.
type trial struct {
	*world
	destination
	t *testing.T
}

func (c trial) stream(on string, options ...string) {
	c.Exec("CREATE STREAM s ON " + on + " WITH OPTIONS (" +
		strings.Join(append(options, "DATASINK_NAME = 'k'"), ", ") + ")")
}

// gets requires exactly these objects, with nothing left to come.
func (c trial) gets(objects ...string) {
	c.t.Helper()
	c.Await("SELECT count(*) FROM freshet.streams WHERE backlog > 0", "0")
	await(c.t, strings.Join(objects, " "), func() string { return strings.Join(c.received(), " ") })
}

func series(from, to int) (values []int) {
	for n := from; n <= to; n++ {
		values = append(values, n)
	}
	return values
}

// suite holds what every sink must do.
var suite = map[string]func(c trial){
	"commit order, and nothing uncommitted": func(c trial) {
		c.stream("t")
		slow := c.server.Connect()
		slow.Exec("BEGIN", "INSERT INTO t VALUES (1)")
		c.Exec("BEGIN", "INSERT INTO t VALUES (8)", "ROLLBACK",
			"BEGIN", "INSERT INTO t VALUES (2)", "SAVEPOINT p", "INSERT INTO t VALUES (9)", "ROLLBACK TO p", "COMMIT")
		c.gets(ids(2)...)
		slow.Exec("COMMIT")
		c.gets(ids(2, 1)...)
		c.Expect("SELECT delivered FROM freshet.streams WHERE stream_name = 's'", "2")
	},
	"starts at its own statement": func(c trial) {
		c.Exec("INSERT INTO t VALUES (1)", "BEGIN", "INSERT INTO t VALUES (2)")
		c.stream("t")
		c.Exec("INSERT INTO t VALUES (3)", "COMMIT", "INSERT INTO t VALUES (4)")
		c.gets(ids(3, 4)...)
	},
	"a large commit": func(c trial) {
		c.stream("t WHERE id % 10 = 0")
		c.Exec("INSERT INTO t SELECT generate_series(1, 5000)")
		var want []int
		for _, n := range series(1, 500) {
			want = append(want, 10*n)
		}
		c.gets(ids(want...)...)
	},
	"an outage and a restart": func(c trial) {
		c.stream("t")
		c.outage(true)
		c.Exec("INSERT INTO t VALUES (1), (2)")
		c.Await(failingS, "t")
		c.Exec("INSERT INTO t VALUES (3)")
		c.restart()
		c.Expect(backlogOfS, "3")
		c.outage(false)
		c.gets(ids(1, 2, 3)...)
		c.Expect("SELECT consecutive_failures, last_error FROM freshet.streams WHERE stream_name = 's'", "0|NULL")
	},
	"suspension by failures": func(c trial) {
		c.stream("t", "MAX_CONSECUTIVE_FAILURES = '2'")
		c.outage(true)
		c.Exec("INSERT INTO t VALUES (1)")
		c.Await(statusOfS, "suspended")
		c.outage(false)
		c.Exec("INSERT INTO t VALUES (2)")
		c.Expect("SELECT backlog, consecutive_failures FROM freshet.streams WHERE stream_name = 's'", "2|2")
		c.Exec("ALTER STREAM s RESUME")
		c.gets(ids(1, 2)...)
	},
	"SKIP and SKIP ALL": func(c trial) {
		c.stream("t")
		c.outage(true)
		c.Exec("INSERT INTO t VALUES (1)")
		c.Await(failingS, "t")
		c.Exec("ALTER STREAM s SKIP")
		c.Await(backlogOfS, "0")
		c.Exec("ALTER STREAM s SUSPEND")
		c.outage(false)
		c.Exec("INSERT INTO t VALUES (2), (3)", "ALTER STREAM s SKIP ALL", "INSERT INTO t VALUES (4)")
		c.Expect(backlogOfS, "1")
		c.Exec("ALTER STREAM s RESUME")
		c.gets(ids(4)...)
	},
	"a filter's error holds the row": func(c trial) {
		c.stream("t WHERE 100 / (id - 3) <> 0")
		c.Exec("INSERT INTO t SELECT generate_series(1, 5)")
		c.lastError(c.t, "division by zero")
		c.Expect(backlogOfS, "3")
		c.Exec("ALTER STREAM s SKIP")
		c.gets(ids(1, 2, 4, 5)...)
	},
	"counts": func(c trial) {
		c.Exec("INSERT INTO t SELECT generate_series(1, 3000)")
		c.stream("t", "EVENT = 'update'")
		c.Exec("UPDATE t SET id = id WHERE id < 0", "BEGIN", "UPDATE t SET id = -id",
			"UPDATE t SET id = 0 WHERE id = -1", "COMMIT",
			"INSERT INTO t VALUES (0), (-2), (7) ON CONFLICT (id) DO UPDATE SET id = excluded.id",
			"DELETE FROM t WHERE id = 7")
		c.gets(`{"count":3000}`, `{"count":1}`, `{"count":2}`)
	},
	"an initial scan has no gap or overlap": func(c trial) {
		c.Exec("INSERT INTO t VALUES (1), (2), (3)", "BEGIN")
		c.stream("t WHERE id <> 2", "INITIAL_SCAN = 'true'")
		c.Exec("ALTER STREAM s SUSPEND", "COMMIT", "DELETE FROM t WHERE id = 1", "INSERT INTO t VALUES (0)",
			"TRUNCATE t", "INSERT INTO t VALUES (3)")
		c.restart()
		c.Exec("ALTER STREAM s RESUME")
		c.gets(ids(1, 3, 0, 3)...)
	},
	"a join sees its lookup table as of each commit": func(c trial) {
		c.Exec("CREATE TABLE labels (id int, label text)", "INSERT INTO labels VALUES (1, 'b'), (1, 'a'), (2, 'gone')")
		c.stream("QUERY (SELECT t.id, upper(label) AS label FROM t JOIN labels USING (id) WHERE label <> 'no')")
		c.Exec("ALTER STREAM s SUSPEND", "INSERT INTO t VALUES (1), (9)", "DELETE FROM labels WHERE id = 2",
			"INSERT INTO t VALUES (2)",
			"BEGIN", "INSERT INTO t VALUES (3)",
			"INSERT INTO labels VALUES (3, 'same'), (3, 'no'), (4, 'old')", "COMMIT",
			"TRUNCATE labels", "INSERT INTO t VALUES (4)", "INSERT INTO labels VALUES (5, 'x'), (9, 'late')",
			"ALTER TABLE labels ADD PRIMARY KEY (id)", "UPDATE labels SET label = 'new' WHERE id = 5",
			"INSERT INTO t VALUES (5)", "DROP TABLE labels")
		c.restart()
		c.Exec("INSERT INTO t VALUES (6)", "ALTER STREAM s RESUME")
		c.gets(`{"id":1,"label":"A"}`, `{"id":1,"label":"B"}`, `{"id":3,"label":"SAME"}`, `{"id":5,"label":"NEW"}`)
		c.Await(statusOfS, "")
	},
	"a dropped source drains before its successor": func(c trial) {
		c.stream("t")
		c.outage(true)
		c.Exec("INSERT INTO t VALUES (1)", "BEGIN", "INSERT INTO t VALUES (2)", "DROP TABLE t",
			"CREATE TABLE t (id int)", "COMMIT")
		c.stream("t")
		c.Exec("INSERT INTO t VALUES (3)")
		c.restart()
		c.Expect(statusOfS, "draining;enabled")
		c.outage(false)
		c.gets(ids(1, 2, 3)...)
		c.Await(statusOfS, "enabled")
	},
}

// runSuite runs the named cases, or all.
func runSuite(t *testing.T, open opener, cases ...string) {
	for name, run := range suite {
		if len(cases) > 0 && !slices.Contains(cases, name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			run(trial{w, open(t, w), t})
		})
	}
}

func TestEverySink(t *testing.T) {
	for name, open := range map[string]opener{
		"webhook":        webhookSink("JSON_FORMAT = 'flat'"),
		"nested webhook": webhookSink("JSON_FORMAT = 'nested', MAX_BATCH_SIZE = '7'"),
		"kafka":          kafkaSink("JSON_FORMAT = 'flat'"),
		"nested kafka":   kafkaSink("JSON_FORMAT = 'nested', MAX_MESSAGE_SIZE = '300'"),
		"table":          tableSink,
	} {
		t.Run(name, func(t *testing.T) { runSuite(t, open) })
	}
}
