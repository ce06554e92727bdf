package explain_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/sqlgen"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

// Every plan can be shown, and an expression as it is shown computes what the original does.
func TestShownExpressionsKeepTheirMeaning(t *testing.T) {
	db, generator := testserver.Start(t).Connect(), sqlgen.New(1)
	db.Exec(generator.Schema()...)
	compared := 0
	for range 1000 {
		query := generator.Query()
		shown, err := db.Try("EXPLAIN (VERBOSE, FORMAT JSON) " + query.SQL)
		if err != nil {
			if _, runErr := db.Try(query.SQL); runErr == nil {
				t.Errorf("%v\nEXPLAIN %s", err, query.SQL)
			}
			continue
		}
		var plans []struct{ Plan struct{ Output []string } }
		sqltest.Must(t, json.Unmarshal([]byte(shown), &plans))
		if !query.Exact || strings.Contains(shown, "Subplan Name") {
			continue
		}
		if want, err := db.Try(query.SQL); err == nil {
			db.Expect("SELECT "+plans[0].Plan.Output[0]+query.SQL[strings.LastIndex(query.SQL, " FROM "):], want)
			compared++
		}
	}
	if compared < 100 {
		t.Errorf("only %d expressions were compared", compared)
	}
}
