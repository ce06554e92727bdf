package tracking_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/streamtest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

// bag counts rows by their text.
type bag map[string]int

func (b bag) add(rows string, weight int) bag {
	for row := range strings.SplitSeq(rows, ";") {
		b[row] += weight
		if b[row] == 0 || row == "" {
			delete(b, row)
		}
	}
	return b
}

// moment is the relations' rows at a position.
type moment struct {
	position string
	rows     map[string]string
}

func observe(db *sqltest.Conn, relations map[string]string) moment {
	now := moment{db.Exec("SELECT freshet.position()"), map[string]string{}}
	for name := range relations {
		now.rows[name] = db.Exec("SELECT k, x FROM " + name)
	}
	return now
}

func TestChangesLeadFromOnePositionToAnother(t *testing.T) {
	for seed := range uint64(4) {
		db, w := testserver.Start(t).Connect(), streamtest.NewWorkload(seed, 0)
		db.Exec(streamtest.WorkloadTables...)
		relations := map[string]string{"a": "a table", "b": "a table"}
		for i := range 8 {
			view := fmt.Sprint("v", i)
			relations[view] = w.View(1 + i%2)
			db.Exec("CREATE VIEW "+view+" AS "+relations[view], "ALTER VIEW "+view+" SET CHANGE_TRACKING = TRUE")
		}
		moments := []moment{observe(db, relations)}
		for range 40 {
			if _, err := db.Try(w.Write() + ";" + w.Write()); err != nil && !strings.Contains(err.Error(), "23505") {
				t.Fatal(err)
			}
			moments = append(moments, observe(db, relations))
		}
		for range 12 {
			from := w.IntN(len(moments))
			to := from + w.IntN(len(moments)-from)
			for name, query := range relations {
				if !leads(db, name, moments[from], moments[to]) {
					t.Fatalf("seed %d: the changes from moment %d to %d are wrong for %s: %s", seed, from,
						to, name, query)
				}
			}
		}
	}
}

// leads also checks that an id has one row, or else the two halves of an update.
func leads(db *sqltest.Conn, relation string, from, to moment) bool {
	changes := fmt.Sprintf(" FROM %s CHANGES (INFORMATION => DEFAULT) AT (POSITION => %s) END (POSITION => %s) ",
		relation, from.position, to.position)
	db.Expect("SELECT metadata$row_id"+changes+
		"GROUP BY 1 HAVING count(*) <> 1 + bool_or(metadata$isupdate)::int OR count(*) <> count(DISTINCT metadata$action)", "")
	got := bag{}.add(from.rows[relation], 1).
		add(db.Exec("SELECT k, x"+changes+"WHERE metadata$action = 'DELETE'"), -1).
		add(db.Exec("SELECT k, x"+changes+"WHERE metadata$action = 'INSERT'"), 1)
	return maps.Equal(got, bag{}.add(to.rows[relation], 1))
}
