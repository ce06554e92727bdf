package sqlgen

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/freshetdb/freshet/internal/testkit/sqltest"
)

const (
	patience = time.Minute
	// maxReports ends a seed that has gone thoroughly wrong.
	maxReports = 10
)

// Compare runs some queries on two connections that both have the generator's schema, and fails
// the test wherever subject's rows, column types or SQLSTATE are not reference's.
func (g *Generator) Compare(t *testing.T, queries int, reference, subject *sqltest.Conn) {
	t.Helper()
	g.compare(t, queries, func(query Query) (want, got answer) {
		return g.try(t, reference, query), g.try(t, subject, query)
	})
}

// CompareUnder is Compare for a change that affects every connection. Each query runs first without
// the change and then with it.
func (g *Generator) CompareUnder(t *testing.T, queries int, conn *sqltest.Conn, change func() (undo func())) {
	t.Helper()
	g.compare(t, queries, func(query Query) (want, got answer) {
		want = g.try(t, conn, query)
		defer change()()
		return want, g.try(t, conn, query)
	})
}

func (g *Generator) compare(t *testing.T, queries int, askBoth func(Query) (want, got answer)) {
	t.Helper()
	reports, answered := 0, 0
	for range queries {
		query := g.Query()
		want, got := askBoth(query)
		if want.code == "" && got.code == "" {
			answered++
		} else if !query.Exact && want.code != got.code {
			t.Logf("not compared: want %v, got %v\n%s;", want, got, query.SQL)
		}
		if difference := differ(query, want, got); difference != "" {
			t.Errorf("%s\n%s;", difference, query.SQL)
			reports++
			if reports == maxReports {
				t.FailNow()
			}
		}
	}
	if answered < queries*2/3 {
		t.Errorf("only %d of %d queries ran without an error, so too little was compared", answered, queries)
	}
}

// try adds to a write's answer what the table then holds, and undoes it.
func (g *Generator) try(t *testing.T, conn *sqltest.Conn, query Query) answer {
	if !query.Writes {
		return ask(t, conn, query)
	}
	conn.Exec("BEGIN")
	defer conn.Exec("ROLLBACK")
	a := ask(t, conn, query)
	for _, filter := range []string{"true", "id >= 0", "int4_ > -9", "other < 9", "text_ >= ''"} {
		if a.code == "" {
			a.rows = append(a.rows, ask(t, conn, Query{SQL: "SELECT * FROM " + g.written + " WHERE " + filter}).rows...)
		}
	}
	return a
}

type answer struct {
	code, message string
	types         []uint32
	rows          []string
}

func ask(t *testing.T, conn *sqltest.Conn, query Query) (a answer) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	results := conn.PG.Exec(ctx, query.SQL)
	for results.NextResult() {
		reader := results.ResultReader()
		for _, field := range reader.FieldDescriptions() {
			a.types = append(a.types, field.DataTypeOID)
		}
		for reader.NextRow() {
			a.rows = append(a.rows, rowText(reader.Values(), a.types, query.Exact))
		}
	}
	err := results.Close()
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return answer{code: refusal.Code, message: refusal.Message}
	} else if err != nil {
		t.Fatalf("%v\n%s;", err, query.SQL)
	}
	if !query.Ordered {
		slices.Sort(a.rows)
	}
	return a
}

func rowText(values [][]byte, types []uint32, exact bool) string {
	return list(len(values), func(i int) string {
		text := string(values[i])
		switch {
		case values[i] == nil:
			return "NULL"
		case exact:
		case types[i] == pgtype.NumericOID && strings.Contains(text, "."):
			text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
		case types[i] == pgtype.Float8OID && text == "-0":
			text = "0"
		}
		return strconv.Quote(text)
	})
}

// dependsOnPlan holds for an error that another order of evaluation might not meet, and for
// PostgreSQL's refusal of a FULL JOIN that it cannot hash.
func (a answer) dependsOnPlan() bool {
	return strings.HasPrefix(a.code, "22") || strings.HasPrefix(a.message, "FULL JOIN is only supported")
}

func (a answer) String() string {
	if a.code != "" {
		return "ERROR " + a.code + " " + a.message
	}
	return fmt.Sprintf("%d rows of types %v", len(a.rows), a.types)
}

func differ(query Query, want, got answer) string {
	if !query.Exact && (want.dependsOnPlan() || got.dependsOnPlan()) {
		return ""
	}
	summary := fmt.Sprintf("want %v, got %v", want, got)
	if want.code != got.code || !slices.Equal(want.types, got.types) || len(want.rows) != len(got.rows) {
		return summary
	}
	for i := range want.rows {
		if want.rows[i] != got.rows[i] {
			return fmt.Sprintf("%s; row %d should be (%s) and is (%s)", summary, i, want.rows[i], got.rows[i])
		}
	}
	return ""
}
