package subscribe_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/internal/testkit/crashfs"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
	"github.com/freshetdb/freshet/server"
)

// upstream is a source under test. It has two empty tables, l and r, of (id int PRIMARY KEY, n int).
type upstream struct {
	// subscribe has the statements that copy them to the schema public.
	subscribe []string
	// commit makes some writes as one transaction, or one by one if the source has none.
	commit          func(writes ...write)
	hasTransactions bool
	// cut breaks the subscription's connections.
	cut func()
	// configure, unless it is nil, adjusts the subscriber.
	configure func(*server.Config)
}

// write gives a row a value, or deletes it if n is zero.
type write struct {
	table string
	id, n int
}

// runSuite holds a kind of source to the promises that all of them make.
func runSuite(t *testing.T, open func(*testing.T) upstream) {
	for name, test := range map[string]func(*testing.T, upstream){
		"power cuts": testThroughPowerCuts, "own commits": testEachCommitStaysItsOwn, "large": testALargeTransaction,
	} {
		t.Run(name, func(t *testing.T) {
			up := open(t)
			if up.configure == nil {
				up.configure = func(*server.Config) {}
			}
			test(t, up)
		})
	}
}

func catchUp(db *sqltest.Conn) { db.Exec("SELECT freshet.wait_for('l'), freshet.wait_for('r')") }

// Each transaction adds one to a row of l, and a row to r, which no replay could add twice.
func testThroughPowerCuts(t *testing.T, up upstream) {
	random, disk := rand.New(rand.NewPCG(1, 2)), crashfs.New()
	counts, total := map[int]int{}, 0
	transact := func() {
		id := random.IntN(20)
		counts[id]++
		total++
		up.commit(write{"l", id, counts[id]}, write{"r", total, 1})
	}
	for range 30 {
		transact()
	}
	const agree = `SELECT (SELECT sum(n) FROM l) = (SELECT count(*) FROM r)
		OR NOT EXISTS (SELECT FROM l) OR NOT EXISTS (SELECT FROM r)`
	for life := range 5 {
		t.Run(fmt.Sprint(life), func(t *testing.T) {
			db := testserver.Start(t, up.configure, onDisk(disk, "data")).Connect()
			if life == 0 {
				db.Exec(up.subscribe...)
			}
			for range random.IntN(60) {
				if transact(); up.hasTransactions {
					db.Expect(agree, "t")
				}
				if random.IntN(25) == 0 {
					up.cut()
				}
			}
			// This life goes on for a moment, and must not tell the source of anything that the next one lacks.
			transact()
			db.Exec("BEGIN; ALTER SUBSCRIPTION s DISABLE")
			disk = disk.Cut(random)
			db.Exec("COMMIT")
		})
	}
	db := testserver.Start(t, up.configure, onDisk(disk, "data")).Connect()
	catchUp(db)
	db.Expect("SELECT (SELECT sum(n) FROM l), count(*) FROM r", fmt.Sprintf("%d|%[1]d", total))
	db.Expect("SELECT DISTINCT state, last_error FROM freshet.subscriptions", "live|NULL")
}

func testEachCommitStaysItsOwn(t *testing.T, up upstream) {
	db := testserver.Start(t, up.configure).Connect()
	db.Exec(up.subscribe...)
	catchUp(db)
	hook := streamtest.NewWebhook(t)
	db.Exec("ALTER SUBSCRIPTION s DISABLE",
		"CREATE STREAM watch ON l WITH OPTIONS (DESTINATION = '"+hook.URL+"', FORMAT = 'debezium')")
	const commits = 30
	for n := range commits {
		up.commit(write{"l", 1, (n + 1) % commits})
	}
	db.Exec("ALTER SUBSCRIPTION s ENABLE")
	sqltest.Poll(fmt.Sprint(commits), func() string { return fmt.Sprint(len(hook.Messages())) })
	positions := map[int64]bool{}
	for n, message := range hook.Messages() {
		var event struct {
			Before, After struct{ N int }
			Source        struct{ Position int64 }
		}
		sqltest.Must(t, json.Unmarshal([]byte(message), &event))
		if positions[event.Source.Position] = true; event.Before.N != n || event.After.N != (n+1)%commits {
			t.Errorf("change %d is %s", n, message)
		}
	}
	if len(positions) != commits {
		t.Errorf("%d commits at the source made %d here", commits, len(positions))
	}
}

func testALargeTransaction(t *testing.T, up upstream) {
	db := testserver.Start(t, up.configure).Connect()
	defer memory.Transactions.SetLimit(memory.Transactions.SetLimit(2 << 20))
	db.Exec(up.subscribe...)
	catchUp(db)
	const rows = 15000
	var writes []write
	for id := range rows {
		writes = append(writes, write{"l", id, 1}, write{"r", id, 1})
	}
	up.commit(append(writes, write{"l", 7, 2}, write{"r", 7, 0})...)
	whole := fmt.Sprintf("%d|%d", rows+1, rows-1)
	sqltest.Poll(whole, func() string {
		got := db.Exec("SELECT (SELECT sum(n) FROM l), count(*) FROM r")
		if up.hasTransactions && got != whole && got != "NULL|0" {
			t.Fatalf("saw %s, which is part of a transaction", got)
		}
		return got
	})
	db.Expect("SELECT (SELECT sum(n) FROM l), count(*) FROM r", whole)
}

func TestAFakeSource(t *testing.T) {
	runSuite(t, func(t *testing.T) upstream {
		f := newFake(t)
		f.create("l", "id int4", "n int4")
		f.create("r", "id int4", "n int4")
		commit := func(writes ...write) {
			changes := make([]string, len(writes))
			for i, w := range writes {
				if changes[i] = fmt.Sprint(w.table, " ", w.id, " ", w.n); w.n == 0 {
					changes[i] = fmt.Sprint(w.table, " -", w.id)
				}
			}
			f.write(changes...)
		}
		return upstream{[]string{f.subscribe("FOR ALL TABLES")}, commit, true, f.cut, withFakes}
	})
}
