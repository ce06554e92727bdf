package safety_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
)

// registers is the table as a model: the value under each id.
type registers [3]int

// operation is a statement, and what it does to the model if it runs alone.
type operation struct {
	sql   string
	apply func(registers) (next registers, rows string)
}

// randomOperation makes one that is atomic at every isolation level, or with skew also one that is so only when
// serializable, since it writes one row from what it reads of another.
func randomOperation(r *rand.Rand, skew bool) operation {
	id, other, value := r.IntN(3), r.IntN(3), r.IntN(5)
	set := func(m registers, value int) (registers, string) {
		m[id] = value
		return m, fmt.Sprint(value)
	}
	update := func(to, condition string) string {
		return fmt.Sprintf("UPDATE register SET value = %s WHERE id = %d%s RETURNING value", to, id, condition)
	}
	switch choice := r.IntN(5); {
	case choice == 0:
		return operation{
			update("(value + 1) % 5", ""), func(m registers) (registers, string) { return set(m, (m[id]+1)%5) },
		}
	case choice == 1:
		return operation{update(fmt.Sprint(value), fmt.Sprint(" AND value = ", other)),
			func(m registers) (registers, string) {
				if m[id] != other {
					return m, ""
				}
				return set(m, value)
			}}
	case choice == 2:
		return operation{
			fmt.Sprintf("INSERT INTO register VALUES (%d, %d) ON CONFLICT (id) DO UPDATE SET value = excluded.value RETURNING value", id, value),
			func(m registers) (registers, string) { return set(m, value) },
		}
	case choice == 3 && skew:
		return operation{
			update(fmt.Sprintf("(SELECT (value + 1) %% 5 FROM register WHERE id = %d)", other), ""),
			func(m registers) (registers, string) { return set(m, (m[other]+1)%5) },
		}
	}
	return operation{"SELECT value FROM register ORDER BY id", func(m registers) (registers, string) {
		return m, fmt.Sprintf("%d;%d;%d", m[0], m[1], m[2])
	}}
}

var registerModel = porcupine.Model{
	Init: func() any { return registers{} },
	Step: func(state, input, output any) (bool, any) {
		next, rows := input.(operation).apply(state.(registers))
		return rows == output, next
	},
}

// recordHistory runs random operations. One that is refused with 40001 has had no effect, and is left out.
func recordHistory(
	t *testing.T, db *sqltest.Conn, seed uint64, skew bool, clock *atomic.Int64,
) (history []porcupine.Operation) {
	r := rand.New(rand.NewPCG(seed, 0))
	for range 300 {
		op, call := randomOperation(r, skew), clock.Add(1)
		rows, err := db.Try(op.sql)
		if err == nil {
			history = append(history, porcupine.Operation{Input: op, Call: call, Output: rows, Return: clock.Add(1)})
		} else if refusal, is := errors.AsType[*pgconn.PgError](err); !is || refusal.Code != "40001" {
			t.Error(err)
		}
	}
	return history
}

func TestHistoriesAreLinearizable(t *testing.T) {
	for _, level := range []string{"read committed", "repeatable read", "serializable"} {
		t.Run(level, func(t *testing.T) {
			s := start(t, vfs.NewMem(), "data")
			s.connect().Exec("CREATE TABLE register (id int PRIMARY KEY, value int)",
				"CREATE INDEX ON register (value)",
				"INSERT INTO register SELECT generate_series(0, 2), 0")
			var (
				clock   atomic.Int64
				clients sync.WaitGroup
				mu      sync.Mutex
				history []porcupine.Operation
			)
			for seed := range uint64(6) {
				db := s.connect()
				db.Exec("SET default_transaction_isolation = '" + level + "'")
				clients.Go(func() {
					own := recordHistory(t, db, seed, level == "serializable", &clock)
					mu.Lock()
					defer mu.Unlock()
					history = append(history, own...)
				})
			}
			clients.Wait()
			if len(history) < 300 || !porcupine.CheckOperations(registerModel, history) {
				t.Errorf("no serial order explains these %d operations", len(history))
			}
		})
	}
}
