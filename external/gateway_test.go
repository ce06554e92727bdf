package external_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/freshetdb/freshet/external/gateway"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

// startGateway serves the datasources, and returns the port.
func startGateway(t *testing.T, datasources ...gateway.Datasource) int {
	return serve(t, gateway.Config{ChunkSize: 1000, Datasources: datasources})
}

func serve(t *testing.T, config gateway.Config) int {
	server, err := gateway.Start(config, zerolog.Nop())
	sqltest.Must(t, err)
	t.Cleanup(server.Close)
	return server.Port()
}

// writeFiles writes each text to a file of its own, and returns a pattern that matches them in order.
func writeFiles(t *testing.T, texts ...string) string {
	folder := t.TempDir()
	for i, text := range texts {
		sqltest.Must(t, os.WriteFile(filepath.Join(folder, fmt.Sprint(i, ".csv")), []byte(text), 0o600))
	}
	return filepath.Join(folder, "*.csv")
}

func TestTwoFreshetsSendOnlyWhatIsNeeded(t *testing.T) {
	var text strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&text, "%d,name %d,%s\n", i, i, []string{"sad", "happy"}[i%2])
	}
	port := startGateway(t, gateway.Datasource{Name: "x", Type: "file", Path: writeFiles(t, text.String())},
		gateway.Datasource{Name: "bad", Type: "file", Path: writeFiles(t, "id,s\n1,2\n", "id,s\n3,4\n5,six\n")})
	db := testserver.Start(t).Connect()
	db.Exec("CREATE TYPE mood AS ENUM ('sad', 'happy')",
		"CREATE EXTERNAL TABLE e (id int, s text, m mood)"+datastreamEngine(port, "x", ", recheck = 'false'"),
		"CREATE EXTERNAL TABLE bad (id int, s int)"+datastreamEngine(port, "bad", ", header = 'true'"))
	for _, c := range []struct{ query, rows, received string }{
		{"SELECT id FROM e WHERE id >= 998", "998;999", "Rows Received: 2;  Bytes Received: 8"},
		{"SELECT s FROM e WHERE s LIKE '%7' LIMIT 1 OFFSET 1", "name 17", "Rows Received: 2;  Bytes Received: 15"},
		{"SELECT count(*) FROM e", "1000", "Bytes Received: 3000"},
		// The server does not know the enum, so it applies neither the filter nor the limit.
		{"SELECT id FROM e WHERE m IS NOT NULL AND id > 997 LIMIT 2", "998;999", "Rows Received: 1000"},
	} {
		db.Expect(c.query, c.rows)
		if plan := db.Exec("EXPLAIN ANALYZE " + c.query); !strings.Contains(strings.ReplaceAll(plan, " ", ""),
			strings.ReplaceAll(c.received, " ", "")) {
			t.Errorf("%s: no %q in %s", c.query, c.received, plan)
		}
	}
	db.Expect("SELECT id FROM bad", "1;3;5")
	db.Fails("SELECT * FROM bad WHERE id = 5", "22P02", "1.csv", `record 3, column "s"`)
}

func TestAWideTableIsAgreedOnToo(t *testing.T) {
	var columns []string
	for i := range 1000 {
		columns = append(columns, fmt.Sprintf("column_%d int", i))
	}
	definition, text := "("+strings.Join(columns, ", ")+")", strings.Repeat("1,", 1000)+"\n"+strings.Repeat("2,", 1000)
	port := startGateway(t, gateway.Datasource{Name: "x", Type: "file", Path: writeFiles(t, text)})
	db := testserver.Start(t).Connect()
	db.Exec("CREATE EXTERNAL TABLE ours "+definition+datastreamEngine(port, "x", ", recheck = 'false'"),
		"CREATE EXTERNAL TABLE stock "+definition+startStock(t, map[string]reply{"x": sends(text)}).engine("x", ""),
		"CREATE EXTERNAL TABLE secured "+definition+datastreamEngine(port, "x", ", tls = 'true'"))
	db.Expect("SELECT column_999 FROM ours WHERE column_0 = 2", "2")
	db.Expect("SELECT column_999 FROM stock WHERE column_0 = 2", "2")
	db.Fails("TABLE secured", "08001", "handshake")
}
