//go:build interop

package safety_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/freshetdb/freshet/bench/rig"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
)

const tellers = 4

// bank is a server under transfers, each of which leaves a receipt.
type bank struct {
	*rig.Server
	t           *testing.T
	lastReceipt atomic.Int64
}

// transfer runs transfers until the server dies, and returns the receipts of those acknowledged. One in twenty is
// large enough to spill.
func (b *bank) transfer(db *sqltest.Conn, started func()) (receipts []string) {
	defer started()
	for {
		id, from, padding := b.lastReceipt.Add(1), rand.IntN(9), 0
		if id%20 == 0 {
			padding = 600
		}
		_, err := db.Try(
			fmt.Sprintf(`UPDATE account SET balance = balance - 3 WHERE id = %d; UPDATE account SET balance = balance + 3 WHERE id = %d;
			INSERT INTO receipt VALUES (%d, %[1]d); INSERT INTO padding SELECT %[3]d FROM generate_series(1, %d)`,
				from, from+1, id, padding))
		if err != nil {
			if strings.Contains(err.Error(), "SQLSTATE") {
				b.t.Error(err)
			}
			return receipts
		}
		receipts = append(receipts, fmt.Sprint(id))
		started()
	}
}

func (b *bank) killDuringTransfers(t *testing.T) {
	var started, stopped sync.WaitGroup
	receipts := make([][]string, tellers)
	for i := range receipts {
		db := sqltest.Connect(t, b.URL())
		started.Add(1)
		stopped.Go(func() { receipts[i] = b.transfer(db, sync.OnceFunc(started.Done)) })
	}
	started.Wait()
	time.Sleep(rand.N(100 * time.Millisecond))
	b.Kill()
	stopped.Wait()
	sqltest.Must(t, b.Restart())

	db := sqltest.Connect(t, b.URL())
	for _, ids := range receipts {
		db.Expect("SELECT count(*) FROM receipt WHERE id IN ("+strings.Join(ids, ",")+")", fmt.Sprint(len(ids)))
	}
	db.Expect(`SELECT count(*) FROM account a WHERE balance = 100 + 3 * (SELECT count(*) FROM receipt WHERE payer = a.id - 1)
		- 3 * (SELECT count(*) FROM receipt WHERE payer = a.id)`, "10")
	db.Expect("SELECT count(*) FROM padding",
		db.Exec("SELECT 600 * count(*) FROM receipt WHERE id % 20 = 0 AND id > (SELECT receipt FROM swept)"))
	db.Exec("TRUNCATE padding; UPDATE swept SET receipt = " + fmt.Sprint(b.lastReceipt.Load()))
}

// TestInteropKills kills a real server KILL_ROUNDS times.
func TestInteropKills(t *testing.T) {
	rounds, err := strconv.Atoi(cmp.Or(os.Getenv("KILL_ROUNDS"), "5"))
	sqltest.Must(t, err)
	binary := filepath.Join(t.TempDir(), "freshet")
	if output, err := exec.Command("go", "build", "-o", binary, "../..").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	server, err := rig.Start(binary, "--max-transaction-memory", "256KiB")
	sqltest.Must(t, err)
	defer server.Close()
	b, hook := &bank{Server: server, t: t}, streamtest.NewWebhook(t)
	sqltest.Must(t,
		b.Exec("CREATE TABLE account (id int PRIMARY KEY, balance int)", "CREATE INDEX ON account (balance)",
			"INSERT INTO account SELECT generate_series(0, 9), 100",
			"CREATE TABLE receipt (id int PRIMARY KEY, payer int)",
			"CREATE TABLE padding (receipt int)", "CREATE TABLE swept AS SELECT 0 AS receipt",
			"CREATE STREAM copier ON receipt WITH OPTIONS (DESTINATION = 'table://audit')",
			"CREATE STREAM caller ON receipt WITH OPTIONS (DESTINATION = '"+hook.URL+"')"))
	for round := range rounds {
		if !t.Run(fmt.Sprint("round ", round), b.killDuringTransfers) {
			return
		}
	}

	db := sqltest.Connect(t, b.URL())
	db.Await("SELECT sum(backlog) FROM freshet.streams", "0")
	db.Expect("SELECT count(*), sum(id) FROM audit", db.Exec("SELECT count(*), sum(id) FROM receipt"))
	delivered := strings.Count(strings.Join(hook.Messages(), ""), `"payer"`)
	db.Expect("SELECT count(*) FROM receipt", fmt.Sprint(delivered))
	sqltest.Must(t, b.Check())
	t.Logf("%d transfers survived %d kills", delivered, rounds)
}
