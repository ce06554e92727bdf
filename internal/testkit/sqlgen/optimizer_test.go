package sqlgen_test

import (
	"flag"
	"fmt"
	"testing"

	"github.com/freshetdb/freshet/internal/testkit/sqlgen"
	"github.com/freshetdb/freshet/internal/testkit/testserver"
)

const queriesPerSeed = 300

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seedCount = flag.Uint64("seeds", 0, "how many seeds to try, if not the usual few")
)

// eachSeed names each subtest after its seed, so that -seed=n -seeds=1 replays it.
func eachSeed(t *testing.T, usual uint64, test func(*testing.T, *sqlgen.Generator)) {
	if *seedCount > 0 {
		usual = *seedCount
	}
	for seed := *firstSeed; seed < *firstSeed+usual; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { test(t, sqlgen.New(seed)) })
	}
}

func TestOptimizerChangesNoAnswer(t *testing.T) {
	eachSeed(t, 3, func(t *testing.T, generator *sqlgen.Generator) {
		server := testserver.Start(t)
		plain, optimized := server.Connect(), server.Connect()
		plain.Exec(generator.Schema()...)
		plain.Exec("SET freshet.optimizer = off")
		generator.Compare(t, queriesPerSeed, plain, optimized)
	})
}

func TestViewsEqualTheirQueries(t *testing.T) {
	eachSeed(t, 2, func(t *testing.T, generator *sqlgen.Generator) {
		conn := testserver.Start(t).Connect()
		conn.Exec(generator.Schema()...)
		generator.CompareKept(t, 25, 4, conn)
	})
}
