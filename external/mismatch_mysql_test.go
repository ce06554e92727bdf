//go:build interop

package external_test

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/external/gateway"
	"github.com/freshetdb/freshet/external/rowtext"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

const (
	someMoments = "2021-11-07 00:00:00|2021-11-07 01:30:00|2021-11-07 01:29:59.6|2021-11-07 06:15:00|" +
		"2021-11-06 23:59:59.999999|2024-02-29 12:00:00"
	someFractions = "19.99|1.005|1.004999|-1.005|0|0.004|2.675|1234.565|9999.99"
	someCities    = "Oslo|oslo|Oslo |Zürich|zurich|€|Ÿ|é||abc"
	otherCities   = "Łódź|😀|Z"
)

var mysqlMismatches = mismatches{
	{"datetime(6)", "date", someMoments + "|0000-00-00|2024-00-10", "0001-01-01|9999-12-31"},
	{"datetime(6)", "timestamp(0)", someMoments + "|0000-00-00", ""},
	{"datetime(6)", "timestamptz", someMoments, ""},
	{"date", "timestamp", "2021-11-07|2021-11-08|0000-00-00", "2021-11-07 00:00:01|2021-11-06 23:00"},
	{"timestamp(6) NULL", "timestamptz", someMoments + "|0000-00-00", "1900-01-01|2500-01-01"},
	{"timestamp(6) NULL", "date", someMoments, ""},
	{"date", "date", "2021-11-07|2021-11-08|0000-00-00", ""},
	{"varchar(30)", "timestamp", "2021-11-07T01:30:00|2021-11-07 01:30|2021-11-07|2021-11-07 09:00:00|", ""},
	{"float", "numeric(6, 2)", someFractions, "1.005"},
	{"decimal(12, 6)", "numeric(6, 2)", someFractions, "1.005"},
	{"float", "numeric", someFractions, ""},
	{"float(7, 2)", "real", someFractions, ""},
	{"double", "real", someFractions + "|1e30", ""},
	{"int", "numeric(3, -1)", "4|5|14|15|-15", "5"},
	{"varchar(20)", "bigint", "|7| 7|007|10|-1|9007199254740992|9007199254740993", ""},
	{"bigint unsigned", "numeric(20, 0)", "0|18446744073709551615|18446744073709551614", "-1"},
	{"int", "int", "1|2|3|-1", "0"},
	{"tinyint(1)", "bool", "0|1|2|-1", ""},
	{"json", "text", `"a"|{"a": 1}|{"a":1}|[1, 2]|1|1.0|true|null`, "a"},
	{"float", "text", "19.99|1|0.1", "x"},
	{"varchar(9) CHARACTER SET latin1", "text", someCities, otherCities},
	{"varchar(9) CHARACTER SET utf8mb3", "text", someCities + "|Łódź", otherCities},
	{"varchar(9) COLLATE utf8mb4_bin", "text", someCities + "|Oslo😀", ""},
	{"enum('b', 'a', '1')", "text", "a|b|1", "2|c|A"},
	{"varchar(9) COLLATE utf8mb4_nopad_bin", "char(3)", "a|a |abc|abc  |A", ""},
	{"uuid", "text", "123e4567-e89b-12d3-a456-426655440000|00000000-0000-0000-0000-000000000000", "x"},
	{"time", "interval", "100:00:00|-838:59:59|10:00:00", ""},
	{"year", "text", "2024|1999", "24"},
}

// knownOnlyToFreshet are those that lose rows to a stock server under the protocol's plainest tests.
var knownOnlyToFreshet = mismatches{
	{"enum('10', '2', '1')", "int", "10|2|1", "3"},
	{"year", "int", "2024|1999|1970", "24|99|70|0"},
	{"varchar(9) COLLATE utf8mb4_nopad_bin", "varchar(3)", "a|a |abc|abc  |ab   ", ""},
	{"tinyint(1)", "int", "0|1|2", ""},
}

// on gives the columns in a server's own terms.
func (m mismatches) on(server *sqltest.MySQL) mismatches {
	if !server.IsMariaDB {
		inMySQL := strings.NewReplacer("utf8mb4_nopad_bin", "utf8mb4_0900_bin", "uuid", "char(36)")
		for i := range m {
			m[i].stored = inMySQL.Replace(m[i].stored)
		}
	}
	return m
}

func TestInteropMariaDBBehindAStockServer(t *testing.T) {
	remote := sqltest.StartMySQL(t, "MariaDB")
	remote.Exec(mysqlMismatches.statements()...)
	stock := startPasting(t, func(query string) ([][]rowtext.Field, error) { return readAsJava(remote.DB, query) })
	db := testserver.Start(t).Connect()
	db.Exec("CREATE EXTERNAL TABLE stock" + mysqlMismatches.declaration() + stock.engine("held", ""))
	compareWithCopies(t, db, mysqlMismatches, "stock")
}

// readAsJava spells a DATETIME and a tinyint(1) as jstfu does.
func readAsJava(db *sql.DB, query string) (records [][]rowtext.Field, err error) {
	rows, err := db.Query(query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, _ := rows.ColumnTypes()
	cells, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
	for i := range cells {
		targets[i] = &cells[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		record := make([]rowtext.Field, len(cells))
		for i, cell := range cells {
			record[i] = rowtext.Field{Text: cell.String, Null: !cell.Valid}
			switch columns[i].DatabaseTypeName() {
			case "DATETIME":
				record[i].Text = strings.Replace(cell.String, " ", "T", 1)
			case "TINYINT":
				record[i].Text = fmt.Sprint(cell.String != "0")
			}
		}
		records = append(records, record)
	}
	return records, rows.Err()
}

func checkMySQLGateway(t *testing.T, remote *sqltest.MySQL, db *sqltest.Conn) {
	source := func(name, sql string) gateway.Datasource { return jdbcSource(remote, name, sql) }
	remote.Exec(numbers, "CREATE TABLE kinds (n bit(9), f double, raw blob)",
		"INSERT INTO kinds VALUES (b'100000001', 0.1e0 + 0.2e0, X'00ff')",
		"CREATE TABLE o (at timestamp NULL, never date, span time, n int, `Home City` varchar(9) CHARACTER SET latin1)",
		"INSERT INTO o VALUES (from_unixtime(1704189600), '0000-00-00', '100:00:00', 1, 'Oslo')",
		"INSERT INTO o VALUES (0, NULL, NULL, 2, NULL)")
	port := startGateway(t, source("o", "select * from o where ${FILTER} -- all of them"),
		source("scaled", "select n * 100 as n, n / 3 as third from o where ${FILTER}"),
		source("twice", "select at, a.n, b.n from o a join (select n from o) b using (n) where ${FILTER}"),
		source("kinds", "select * from kinds"), source("broken", "select * from nothing"),
		source("endless", "select a.n as seq, b.n as b, c.n as c from n a, n b, n c where ${FILTER}"),
		source("busy", "select count(*) as n from n a, n b, n c where a.n + b.n + c.n < 0"))
	for table, columns := range map[string]string{
		"o": "at timestamptz, never date, span interval, home_city text", "scaled": "n int, third numeric",
		"twice": "at timestamptz", "endless": "seq int, b int, c int", "busy": "n bigint",
		"kinds": "n int, f double, raw blob", "broken": "a int",
	} {
		db.Exec("CREATE EXTERNAL TABLE " + table + " (" + columns + ")" + datastreamEngine(port, table, ""))
	}
	db.Exec("CREATE EXTERNAL TABLE clock (at timestamp)"+datastreamEngine(port, "o", ""),
		"CREATE EXTERNAL TABLE renamed (a int, b numeric)"+datastreamEngine(port, "scaled", ""),
		"SET TimeZone = 'Asia/Tokyo'")
	db.Expect("SELECT * FROM o WHERE home_city IN ('Oslo', 'Łódź')", "2024-01-02 19:00:00+09|NULL|100:00:00|Oslo")
	db.Expect("SELECT at FROM twice WHERE at = '2024-01-02 10:00+00'", "2024-01-02 19:00:00+09")
	db.Expect("SELECT at FROM clock WHERE at = '2024-01-02 12:00'", "2024-01-02 12:00:00")
	db.Expect("SELECT n FROM scaled WHERE n = 100 AND third = 0.3333", "100")
	db.Expect("SELECT b FROM renamed WHERE a = 200", "0.6667")
	// This ends only if the source applies the filter.
	db.Expect("SELECT seq FROM endless WHERE seq BETWEEN 5 AND 7 AND seq <> 6 AND b = 1 AND c = 1 ORDER BY 1", "5;7")
	db.Expect("SELECT count(*) FROM (TABLE endless LIMIT 2) first", "2")
	db.Expect("TABLE kinds", `257|0.30000000000000004|\x00ff`)
	db.Fails("TABLE broken", "HV000", "nothing")

	running := func() string {
		const query = "SELECT count(*) FROM information_schema.processlist WHERE info LIKE 'select count(*) as n%'"
		return remote.Column(query)
	}
	cancelled := make(chan struct{})
	go func() {
		defer close(cancelled)
		db.Fails("TABLE busy", "57014")
	}()
	sqltest.Poll("1", running)
	sqltest.Must(t, db.PG.CancelRequest(t.Context()))
	<-cancelled
	if sqltest.Poll("0", running) != "0" {
		t.Error("the cancelled query runs on at the source")
	}
}
