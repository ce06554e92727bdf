package external_test

import (
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/freshetdb/freshet/external/gateway"
	"github.com/freshetdb/freshet/internal/testkit/peer"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

const manual = "../docs/external-tables.md"

// Without MariaDB, another Freshet holds the orders.
func TestTheManual(t *testing.T) {
	other := testserver.Start(t)
	other.Connect().Exec(sqltest.ReadPage(t, manual).Block("sql mysql"), "CREATE ROLE root LOGIN SUPERUSER")
	runManual(t, fmt.Sprintf("jdbc:postgresql://127.0.0.1:%d/postgres", other.Port()))
}

func runManual(t *testing.T, ordersURL string) {
	sales := testserver.Start(t)
	sales.Connect().Exec("CREATE TABLE sales (region text, year int, amount int)")
	t.Setenv("FRESHET_SECRET_SALES", "unused")
	port, err := peer.FreePort()
	sqltest.Must(t, err)
	page := sqltest.ReadPage(t, manual, "4444", strconv.Itoa(port), "6432", strconv.Itoa(sales.Port()),
		"jdbc:mysql://127.0.0.1:3306/test", ordersURL)

	t.Chdir(t.TempDir())
	sqltest.Must(t, os.WriteFile("prices.csv", []byte(page.Block("csv prices.csv")), 0o600))
	sqltest.Must(t, os.WriteFile("datastream.json", []byte(page.Block("json datastream.json")), 0o600))
	config, err := gateway.ReadConfig("datastream.json")
	sqltest.Must(t, err)
	serve(t, config)
	page.Run(testserver.Start(t).Connect())
}
