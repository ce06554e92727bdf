//go:build interop

package external_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/freshetdb/freshet/external/gateway"
	"github.com/freshetdb/freshet/external/rowtext"
	"github.com/freshetdb/freshet/internal/testkit/peer"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

var postgresMismatches = mismatches{
	{"timestamp", "date", someMoments + "|infinity", "0001-01-01"},
	{"timestamp", "timestamp(0)", someMoments, ""},
	{"timestamp", "timestamptz", someMoments, ""},
	{"timestamptz", "timestamp", someMoments + "|2021-11-07 05:30+00|2021-11-07 06:15+00", ""},
	{"timestamptz", "date", someMoments, ""},
	{"timestamptz", "timestamptz", someMoments, ""},
	{"date", "timestamp", "2021-11-07|2021-11-08", "2021-11-07 00:00:01"},
	{"real", "numeric(6, 2)", someFractions, "1.005"},
	{"numeric", "numeric(6, 2)", someFractions, "1.005"},
	{"numeric(6, 2)", "numeric(8, 3)", someFractions, "1.005"},
	{"float8", "real", someFractions + "|NaN|-Infinity", ""},
	{"float8", "float8", "0.30000000000000004|0.3|NaN", ""},
	{"text", "int", "7| 7|007|10|-1", ""},
	{"smallint", "int", "1|2|3", "100000"},
	{"smallint", "bool", "0|1|2", ""},
	{"bool", "int", "t|f", ""},
	{"jsonb", "text", `"a"|{"a": 1}|1|1.0`, "a"},
	{"inet", "text", "10.0.0.1|10.0.0.1/8|9.0.0.0|::1", "10.0.0.1/32|x"},
	{"grade", "text", "10|2|1", "3|Łódź"},
	{"grade", "int", "10|2|1", "3"},
	{"graded", "text", "10|2|1", "3"},
	{"grade", "grade", "10|2|1", "3"},
	{"text", "text", someCities, otherCities},
	{"char(5)", "text", "a|abc|€", "a "},
	{"text", "char(3)", "a|a |abc|abc  |€", "Ł"},
	{"char(3)", "char(3)", "a|abc|€", ""},
	{"interval", "interval", "-1 day -02:00|1 mon -1 day|-1 year +3 days", ""},
	// A stock server loses rows to this one.
	{"text", "varchar(3)", "a|a |abc|abc  |ab   |€", ""},
}

func TestInteropPostgresWithOtherTypes(t *testing.T) {
	server, err := peer.StartPostgres("fsync=off", "intervalstyle=sql_standard", "extra_float_digits=0",
		"datestyle=German", "timezone=Asia/Kathmandu", "bytea_output=escape")
	sqltest.Must(t, err)
	t.Cleanup(server.Stop)
	for _, encoding := range []string{"UTF8", "WIN1252"} {
		t.Run(encoding, func(t *testing.T) {
			database := strings.ToLower(encoding)
			sqltest.Connect(t, peer.PostgresURL(server.Port, "postgres")).Exec("CREATE DATABASE " + database +
				" TEMPLATE template0 LOCALE 'C' LOCALE_PROVIDER icu ICU_LOCALE 'en-US' ENCODING " + encoding)
			checkPostgresMismatches(t, server.Port, database)
		})
	}
}

func checkPostgresMismatches(t *testing.T, port int, database string) {
	remote := sqltest.Connect(t, peer.PostgresURL(port, database))
	remote.Exec("SET client_encoding = UTF8; SET intervalstyle = postgres; SET datestyle = ISO",
		"SET extra_float_digits = 3", "CREATE TYPE grade AS ENUM ('10', '2', '1')", "CREATE DOMAIN graded AS grade")
	remote.Exec(postgresMismatches.statements()...)
	own := startGateway(t, gateway.Datasource{
		Name: "held", Type: "jdbc", User: "postgres", SQL: "SELECT * FROM held WHERE ${FILTER}",
		ConnectionString: fmt.Sprintf("jdbc:postgresql://127.0.0.1:%d/%s", port, database),
	})
	db, declaration := testserver.Start(t).Connect(), postgresMismatches.declaration()
	db.Exec("CREATE TYPE grade AS ENUM ('3', '1', '10', '2')",
		"CREATE EXTERNAL TABLE queried"+declaration+datastreamEngine(own, "held", ""),
		"CREATE EXTERNAL TABLE stock"+declaration+startPasting(t, readThrough(remote)).engine("held", ""),
		"CREATE EXTERNAL TABLE direct"+declaration+postgresEngine(port, database, "held", ""))
	for _, table := range []string{"queried", "direct"} {
		db.Expect("SELECT c11, c17, c26 FROM "+table+" WHERE id = 0", "0.30000000000000004|10.0.0.1|-1 days -02:00:00")
		db.Expect("SELECT min(c22), max(c22), max(c24) FROM "+table, "|€|€  ")
	}
	compareWithCopies(t, db, postgresMismatches, "queried", "direct")
	compareWithCopies(t, db, postgresMismatches[:len(postgresMismatches)-1], "stock")
}

// readThrough changes only the quotes of names, without which no filter would run.
func readThrough(remote *sqltest.Conn) func(string) ([][]rowtext.Field, error) {
	var turn sync.Mutex
	return func(query string) (records [][]rowtext.Field, err error) {
		turn.Lock()
		defer turn.Unlock()
		query = strings.ReplaceAll(query, "`", `"`)
		result := remote.PG.ExecParams(context.Background(), query, nil, nil, nil, nil).Read()
		for _, row := range result.Rows {
			record := make([]rowtext.Field, len(row))
			for i, value := range row {
				record[i] = rowtext.Field{Text: string(value), Null: value == nil}
				if result.FieldDescriptions[i].DataTypeOID == pgtype.BoolOID {
					record[i].Text = fmt.Sprint(record[i].Text == "t")
				}
			}
			records = append(records, record)
		}
		return records, result.Err
	}
}
