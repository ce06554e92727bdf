//go:build interop

package sqlgen_test

import (
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/sqlgen"
	"github.com/freshetdb/freshet/internal/testkit/sqltest"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

func TestInteropAnswersMatchPostgres(t *testing.T) {
	oracle := sqltest.StartOracle(t)
	eachSeed(t, 20, func(t *testing.T, generator *sqlgen.Generator) {
		postgres, freshet := sqltest.Connect(t, oracle.URL(oracle.NewDatabase(t))), testserver.Start(t).Connect()
		schema := generator.Schema()
		postgres.Exec(schema...)
		postgres.Exec("SET jit = off")
		freshet.Exec(schema...)
		generator.Compare(t, queriesPerSeed, postgres, freshet)
	})
}
