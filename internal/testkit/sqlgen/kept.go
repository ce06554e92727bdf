package sqlgen

import (
	"fmt"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
)

// CompareKept makes materialized views of some queries, on a connection that has the generator's schema. After each
// of some rounds of writes, it fails the test wherever a view's rows are not its query's.
func (g *Generator) CompareKept(t *testing.T, views, rounds int, conn *sqltest.Conn) {
	t.Helper()
	var queries []Query
	for len(queries) < views {
		query := g.Query()
		if query.Writes || query.Exact || ask(t, conn, query).code != "" {
			continue
		}
		query.Ordered = false
		conn.Exec(fmt.Sprintf("CREATE MATERIALIZED VIEW kept%d REFRESH ON CHANGE AS %s", len(queries), query.SQL))
		queries = append(queries, query)
	}
	for round := 0; round <= rounds && !t.Failed(); round++ {
		for i, query := range queries {
			compareView(t, conn, fmt.Sprint("kept", i), query)
		}
		for writes := 0; writes < 4; {
			if write := g.Query(); write.Writes && ask(t, conn, write).code == "" {
				writes++
			}
		}
	}
}

func compareView(t *testing.T, conn *sqltest.Conn, view string, query Query) {
	t.Helper()
	where := " FROM freshet.pipeline WHERE name = 'public." + view + "'"
	conn.Await("SELECT state IN ('ok', 'failing')"+where, "t")
	want := ask(t, conn, query)
	if want.code != "" {
		return
	}
	if _, err := conn.Try("SELECT freshet.wait_for('" + view + "', '10 s')"); err != nil {
		t.Errorf("%v: %s\n%s;", err, conn.Exec("SELECT error"+where), query.SQL)
		return
	}
	if difference := differ(query, want, ask(t, conn, Query{SQL: "TABLE " + view})); difference != "" {
		t.Errorf("%s\n%s;", difference, query.SQL)
	}
}
