//go:build interop

package external_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"google.golang.org/grpc"

	"github.com/freshetdb/freshet/external/datastream"
	"github.com/freshetdb/freshet/external/rowtext"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/sql/syntax"
)

// mismatch is a column that a source holds as one type, and an external table declares as another.
type mismatch struct {
	stored, declared string
	// values are the source's, and strangers are constants that no row is read as. Both are parted by "|".
	values, strangers string
}

// mismatches is the table "held", whose columns are id, c0, c1 and so on.
type mismatches []mismatch

const mismatchRows, mismatchQueries = 60, 1000

func (m mismatches) list(typeOf func(mismatch) string) string {
	list := " (id int"
	for i, column := range m {
		list += fmt.Sprintf(", c%d %s", i, typeOf(column))
	}
	return list + ")"
}

func (m mismatches) declaration() string {
	return m.list(func(column mismatch) string { return column.declared })
}

// statements create and fill the table. Every second column has an index, since sources compare differently there.
func (m mismatches) statements() []string {
	random := rand.New(rand.NewPCG(2, 2))
	var tuples []string
	for id := range mismatchRows {
		tuple := fmt.Sprint("(", id)
		for _, column := range m {
			values := strings.Split(column.values, "|")
			value := syntax.QuoteLiteral(values[id%len(values)])
			if id >= len(values) {
				value = pick(random, "NULL", value, syntax.QuoteLiteral(pick(random, values...)))
			}
			tuple += ", " + value
		}
		tuples = append(tuples, tuple+")")
	}
	statements := []string{
		"CREATE TABLE held" + m.list(func(column mismatch) string { return column.stored }),
		"INSERT INTO held VALUES " + strings.Join(tuples, ", "),
	}
	for i := 0; i < len(m); i += 2 {
		if m[i].stored != "json" {
			statements = append(statements, fmt.Sprintf("CREATE INDEX i%[1]d ON held (c%[1]d)", i))
		}
	}
	return statements
}

// querier makes queries whose constants are the values of the local table "copy", and the strangers.
type querier struct {
	*rand.Rand
	columns   mismatches
	constants [][]string
}

func newQuerier(db *sqltest.Conn, columns mismatches) *querier {
	q := &querier{columns: columns}
	for i, column := range columns {
		read := db.Exec(fmt.Sprintf("SELECT DISTINCT c%[1]d FROM copy WHERE c%[1]d IS NOT NULL ORDER BY 1", i))
		constants := strings.Split(read, ";")
		if column.strangers != "" {
			constants = append(constants, strings.Split(column.strangers, "|")...)
		}
		q.constants = append(q.constants, constants)
	}
	return q
}

func (q *querier) condition(depth int) string {
	if depth > 0 && q.IntN(2) > 0 {
		left, right := q.condition(depth-1), q.condition(depth-1)
		return pick(q.Rand, "("+left+" AND "+right+")", "("+left+" OR "+right+")", "(NOT "+left+")")
	}
	at := q.IntN(len(q.columns))
	name := fmt.Sprint("c", at)
	value := func() string { return syntax.QuoteLiteral(pick(q.Rand, q.constants[at]...)) }
	comparison, not := pick(q.Rand, " = ", " = ", " <> ", " < ", " <= ", " > ", " >= "), pick(q.Rand, "", "", " NOT")
	forms := []string{
		name + comparison + value(), name + comparison + value(), value() + comparison + name,
		name + " IS" + not + " NULL",
		name + not + " IN (" + value() + ", " + pick(q.Rand, value(), value(), "NULL") + ")",
		name + not + " BETWEEN " + value() + " AND " + value(),
	}
	if other := q.IntN(len(q.columns)); q.columns[other].declared == q.columns[at].declared {
		forms = append(forms, fmt.Sprint(name, comparison, "c", other))
	}
	if declared := q.columns[at].declared; declared == "text" || strings.HasPrefix(declared, "varchar") {
		forms = append(forms, name+not+" LIKE "+pick(q.Rand, value(), value()+" || '%'", "'_'", "'%_b_'", "'%€%'"))
	}
	return "(" + pick(q.Rand, forms...) + ")"
}

// query reads the table "{}", and has one right answer.
func (q *querier) query() string {
	name, where := fmt.Sprint("c", q.IntN(len(q.columns))), q.condition(2)
	few := fmt.Sprintf("(SELECT * FROM copy WHERE id %% 30 = %d)", q.IntN(30))
	return pick(q.Rand,
		"SELECT id FROM {} WHERE "+where+" ORDER BY id",
		"SELECT id, "+name+" FROM {} WHERE "+where+" ORDER BY 2, 1 LIMIT 9",
		"SELECT "+name+", count(*) FROM {} WHERE "+where+" GROUP BY 1 ORDER BY 1",
		"SELECT count(*), count(DISTINCT "+name+") FROM {} WHERE "+where,
		"SELECT e.id, l.id FROM {} e JOIN "+few+" l USING ("+name+") ORDER BY 1, 2",
		"SELECT count(*), sum(l.id) FROM (SELECT * FROM {} WHERE "+where+") e JOIN {} l USING ("+name+")",
	)
}

// compareWithCopies requires of each table, in several zones, the answers of a local copy of it.
func compareWithCopies(t *testing.T, db *sqltest.Conn, columns mismatches, tables ...string) {
	zones := []string{"UTC", "America/New_York", "Pacific/Kiritimati"}
	for round := range len(tables) * len(zones) {
		table, zone := tables[round/len(zones)], zones[round%len(zones)]
		db.Exec("SET TimeZone = '"+zone+"'", "DROP TABLE IF EXISTS copy", "CREATE TABLE copy AS TABLE "+table)
		q := newQuerier(db, columns)
		for seed := range uint64(mismatchQueries / len(zones)) {
			q.Rand = rand.New(rand.NewPCG(seed, uint64(round)))
			query := q.query()
			pushed := strings.ReplaceAll(query, " {} ", " "+table+" ")
			got, want := db.Exec(pushed), db.Exec(strings.ReplaceAll(query, " {} ", " copy "))
			if got != want {
				t.Fatalf("round %d, seed %d, in %s:\n%s\n got: %s\nwant: %s\n%s",
					round, seed, zone, pushed, got, want, db.Exec("EXPLAIN "+pushed))
			}
		}
	}
	db.Exec("SET TimeZone = 'UTC'")
}

// startPasting is a stock server that pastes the filter into its SQL unread, as jstfu does.
func startPasting(t *testing.T, run func(sql string) ([][]rowtext.Field, error)) *stockServer {
	var server *stockServer
	server = startStock(t, map[string]reply{"held": func(stream grpc.ServerStream) error {
		sql := "SELECT * FROM held"
		if request, _ := server.seen(); request.Filter != "" {
			sql += " WHERE " + request.Filter
		}
		records, err := run(sql)
		if err != nil {
			return fails(datastream.DatasourceError, err.Error())(stream)
		}
		var text []byte
		for _, record := range records {
			text = rowtext.AppendRecord(text, record)
		}
		return sends(string(text))(stream)
	}})
	return server
}
