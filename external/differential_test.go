package external_test

import (
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/external/gateway"
	"github.com/freshetdb/freshet/external/rowtext"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
	"github.com/freshetdb/freshet/sql/syntax"
)

// awkwardColumn is a column of the table that every source holds. Its values serve as constants too.
type awkwardColumn struct {
	name, sqlType, mysqlType string
	values                   []string
}

var awkwardTexts = []string{
	"", "a", "A", "a ", " a", "b", "B", "NULL", `\N`, "o'brien", `say "hi"`, `c:\new`, "x,y", "two\nlines", "é", "e",
	"Z", "50%", "a_c", "abc",
}

var awkwardColumns = []awkwardColumn{
	{"n", "int", "int", []string{"-2147483648", "-1", "0", "1", "2", "3"}},
	{"big", "bigint", "bigint", []string{"-9223372036854775808", "1", "9007199254740992", "9007199254740993"}},
	{
		"amount", "numeric(22, 2)", "decimal(22, 2)", []string{
			"-0.01", "0", "1", "2.50", "12345678901234567890.12", "12345678901234567890.13",
		},
	},
	// MariaDB has no NaN, so its column holds text.
	{"f", "float8", "varchar(20)", []string{"-Infinity", "-0", "0.1", "1", "1e+300", "NaN"}},
	{"s", "text", "text", awkwardTexts},
	{"v", "varchar(20)", "varchar(20)", awkwardTexts},
	{"c", "char(3)", "char(3)", []string{"a", "A", "a ", "b", "abc"}},
	{"b", "bool", "bool", []string{"0", "1"}},
	{"d", "date", "date", []string{"1999-12-31", "2021-11-07", "2024-02-29"}},
	{
		"at", "timestamp", "datetime(6)", []string{
			"2021-11-07 00:00:00", "2021-11-07 01:30:00", "2021-11-07 01:30:00.000001",
		},
	},
	{
		"tz", "timestamptz", "varchar(30)", []string{
			"2021-11-07 05:30:00+00", "2021-11-07 06:15:00+00", "2021-06-01 12:00:00+05:30", "2021-06-01 06:30:00+00",
		},
	},
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// awkwardRows starts each row with its id.
func awkwardRows() (rows [][]rowtext.Field) {
	random := rand.New(rand.NewPCG(1, 1))
	for id := range 150 {
		row := []rowtext.Field{{Text: fmt.Sprint(id)}}
		for _, column := range awkwardColumns {
			row = append(row, rowtext.Field{Text: pick(random, column.values...), Null: random.IntN(6) == 0})
		}
		rows = append(rows, row)
	}
	return rows
}

func awkwardList(typeOf func(awkwardColumn) string) string {
	list := " (id int"
	for _, column := range awkwardColumns {
		list += ", " + column.name + " " + typeOf(column)
	}
	return list + ")"
}

var awkwardDefinition = awkwardList(func(column awkwardColumn) string { return column.sqlType })

func insertAwkward(quote func(string) string) string {
	var tuples []string
	for _, row := range awkwardRows() {
		values := make([]string, len(row))
		for i, field := range row {
			values[i] = quote(field.Text)
			if field.Null {
				values[i] = "NULL"
			}
		}
		tuples = append(tuples, "("+strings.Join(values, ", ")+")")
	}
	return "INSERT INTO awkward VALUES " + strings.Join(tuples, ", ")
}

func loadAwkward(db *sqltest.Conn) *sqltest.Conn {
	db.Exec("CREATE TABLE awkward"+awkwardDefinition, insertAwkward(syntax.QuoteLiteral))
	return db
}

func randomCondition(random *rand.Rand, depth int) string {
	if depth > 0 && random.IntN(3) > 0 {
		left, right := randomCondition(random, depth-1), randomCondition(random, depth-1)
		return pick(random, "("+left+" AND "+right+")", "("+left+" OR "+right+")", "(NOT "+left+")")
	}
	column := pick(random, awkwardColumns...)
	value := func() string { return syntax.QuoteLiteral(pick(random, column.values...)) }
	comparison, not := pick(random, " = ", " = ", " <> ", " < ", " <= ", " > ", " >= "), pick(random, "", " NOT")
	return "(" + pick(random,
		column.name+comparison+value(), value()+comparison+column.name, column.name+" IS"+not+" NULL",
		column.name+not+" IN ("+value()+", "+pick(random, value(), value(), "NULL")+")",
		column.name+not+" BETWEEN "+value()+" AND "+value(),
		pick(random, "s", "v", "c")+not+" LIKE "+pick(random, "'a%'", "'_'", "'%\\%'", "'a_c'", "'%'", "'a'"),
		pick(random, "s"+comparison+"v", "n"+comparison+"big", "n"+comparison+"amount", "n"+comparison+"1.5",
			"n"+comparison+"1.5::float8",
			"at"+comparison+"date '2021-11-07'", "d"+comparison+"timestamp '2021-11-07 10:00'", "d"+comparison+
				"at", "at"+comparison+"tz",
			"c"+comparison+"'a'::text", "big"+comparison+"9007199254740992::float8", "length(s) = 1", "b",
			"n = ANY ('{}')"),
	) + ")"
}

// randomQuery reads the table "%[1]s", and has one right answer.
func randomQuery(random *rand.Rand) string {
	column, where := pick(random, awkwardColumns...).name, strings.ReplaceAll(randomCondition(random, 2), "%", "%%")
	// Equal values of these columns print alike, so it does not matter which stands for a group.
	key := pick(random, "n", "amount", "s", "v", "d", "tz", "n %% 2", "round(amount * n / 3, 1)",
		"date_trunc('hour', at)",
		"date_trunc('day', tz)", "date_part('year', d)", "at::date + 1", "tz::date", "n::text", "c::text",
		"'x'::text", "lower(s)")
	order := column + pick(random, "", " DESC", " NULLS FIRST", " DESC NULLS LAST")
	return pick(random,
		"SELECT id FROM %[1]s WHERE "+where+" ORDER BY id",
		"SELECT * FROM %[1]s WHERE "+where+" ORDER BY id",
		"SELECT id FROM %[1]s WHERE "+where+" ORDER BY "+order+", id LIMIT 5 OFFSET 2",
		"SELECT count(*) FROM (SELECT id FROM %[1]s WHERE "+where+" LIMIT 7) some_rows",
		"SELECT count(*) FROM (SELECT * FROM %[1]s ORDER BY id LIMIT 40) first WHERE "+where,
		"SELECT count(*), count(DISTINCT "+column+"), min("+key+
			"), max(v), sum(n), avg(amount), bool_or(b) FROM %[1]s WHERE "+where,
		"SELECT "+key+", count(*), sum(big) FROM %[1]s WHERE "+where+" GROUP BY 1 "+
			pick(random, "", "HAVING count(*) > 2")+" ORDER BY 2 DESC, 1 LIMIT 6",
		"SELECT count(*) FROM (SELECT max(n) FROM %[1]s WHERE "+where+pick(random, "", " GROUP BY s")+") groups",
		"SELECT e.id, l.id FROM %[1]s e "+pick(random, "", "RIGHT ")+
			"JOIN (SELECT * FROM awkward WHERE id < 4) l USING ("+column+") ORDER BY 1, 2",
		randomJoin(random, column, where), randomJoin(random, column, where),
		"SELECT sum(n - 1::bigint), sum(amount * 2.5), avg(n), max(big + 0.5) FROM %[1]s WHERE "+where,
	)
}

// randomJoin joins the table "%[1]s" to itself.
func randomJoin(random *rand.Rand, column, where string) string {
	side := func() string {
		return "(SELECT * FROM %[1]s WHERE " + strings.ReplaceAll(randomCondition(random, 0), "%", "%%") + ")"
	}
	kind := func() string { return pick(random, " ", " ", " LEFT ", " RIGHT ", " FULL ") + "JOIN " }
	on := "a." + column + " = b." + column + pick(random, "", " AND a.id < b.id", " AND b.n > 0", " AND a.s <> b.v",
		" AND a.id + b.id > 99")
	pair := side() + " a" + kind() + side() + " b ON " + on
	return pick(random,
		"SELECT count(*), sum(a.id), sum(b.id) FROM "+pair,
		"SELECT a.id, b.id FROM "+pair+" WHERE "+pick(random, "true", "b.id IS NULL",
			"a.n = 1")+" ORDER BY 2, 1 LIMIT 9",
		"SELECT c.v, count(*), min(b.d) FROM "+pair+kind()+side()+" c ON c.id = b.id GROUP BY 1 ORDER BY 1",
		"SELECT count(*), sum(b.id) FROM "+side()+" c"+kind()+"("+pair+") ON c.id = a.id",
		"SELECT id FROM %[1]s a WHERE "+where+" AND "+pick(random, "", "NOT ")+
			"EXISTS (SELECT FROM "+side()+" b WHERE "+on+") ORDER BY id",
	)
}

// compareWithLocal requires of each table the rows that the local table awkward gives.
func compareWithLocal(t *testing.T, db *sqltest.Conn, queries int, tables ...string) {
	for seed := range uint64(queries) {
		random := rand.New(rand.NewPCG(seed, 0))
		db.Exec("SET TimeZone = " + pick(random, "'UTC'", "'America/New_York'"))
		query := randomQuery(random)
		want := db.Exec(fmt.Sprintf(query, "awkward"))
		for _, table := range tables {
			db.Expect(fmt.Sprintf(query, table), want)
			if t.Failed() {
				t.Fatalf("seed %d:\n%s", seed, db.Exec("EXPLAIN "+fmt.Sprintf(query, table)))
			}
		}
	}
}

func TestPushdownChangesNoAnswer(t *testing.T) {
	var dialect []byte
	for _, row := range awkwardRows() {
		dialect = rowtext.AppendRecord(dialect, row)
	}
	stock, other := startStock(t, map[string]reply{"x": sends(string(dialect))}), testserver.Start(t)
	loadAwkward(other.Connect())
	port := startGateway(t, gateway.Datasource{Name: "file", Type: "file", Path: writeFiles(t, string(dialect))},
		gateway.Datasource{Name: "jdbc", Type: "jdbc",
			ConnectionString: fmt.Sprintf("jdbc:postgresql://127.0.0.1:%d/postgres", other.Port()),
			User:             "postgres", SQL: "SELECT * FROM awkward WHERE ${FILTER}"})
	db := loadAwkward(testserver.Start(t).Connect())
	db.Exec("CREATE EXTERNAL TABLE stock"+awkwardDefinition+stock.engine("x", ""),
		"CREATE EXTERNAL TABLE checked"+awkwardDefinition+datastreamEngine(port, "file", ""),
		"CREATE EXTERNAL TABLE trusted"+awkwardDefinition+datastreamEngine(port, "file", ", recheck = 'false'"),
		"CREATE EXTERNAL TABLE queried"+awkwardDefinition+datastreamEngine(port, "jdbc", ""),
		"CREATE EXTERNAL TABLE direct"+postgresEngine(other.Port(), "postgres", "public.awkward", ""))
	compareWithLocal(t, db, 400, "stock", "checked", "trusted", "queried", "direct")
}

func TestACSVFileGivesTheSameAnswers(t *testing.T) {
	var text strings.Builder
	writer := csv.NewWriter(&text)
	for _, row := range awkwardRows() {
		record := make([]string, len(row))
		for i, field := range row {
			if !field.Null {
				record[i] = field.Text
			}
		}
		sqltest.Must(t, writer.Write(record))
	}
	writer.Flush()
	port := startGateway(t, gateway.Datasource{
		Name: "x", Type: "file", Format: "csv", Path: writeFiles(t, text.String()),
	})
	db := loadAwkward(testserver.Start(t).Connect())
	// CSV has no NULL for text.
	db.Exec("UPDATE awkward SET s = coalesce(s, ''), v = coalesce(v, ''), c = coalesce(c, '')",
		"CREATE EXTERNAL TABLE e"+awkwardDefinition+datastreamEngine(port, "x", ", recheck = 'false'"))
	compareWithLocal(t, db, 150, "e")
}
