// Package sqlgen makes random tables and queries from a seed, and compares what two databases
// answer to them. Every query has one right answer, up to the order of its rows, the way that equal
// numbers are written, and which of several errors comes first.
package sqlgen

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// Generator makes the tables and queries of one seed.
type Generator struct {
	// random chooses a query's shape, from the seed shape, and values chooses its constants.
	random, values *rand.Rand
	shape          uint64
	tables         []relation
	// aliases numbers the names within a query.
	aliases int
	// allowance is how many times more row combinations the query may grow to have.
	allowance int
	// shared is the WITH queries that are in reach.
	shared []relation
	// written is the table that the latest write changes.
	written string
}

// Query is a statement, and how exactly its result is settled.
type Query struct {
	SQL string
	// Ordered is set when the order of the rows is.
	Ordered bool
	// Exact is set when the text of each value is, and so is any error.
	Exact bool
	// Writes is set for a statement that changes a table.
	Writes bool
}

type relation struct {
	name    string
	rows    int
	columns []column
}

type column struct {
	name string
	kind kind
}

// New makes a generator.
func New(seed uint64) *Generator {
	return &Generator{random: rand.New(rand.NewPCG(seed, 0)), values: rand.New(rand.NewPCG(seed, 1)), shape: seed}
}

// Query makes a statement over the tables that Schema made. It is often the one before with other
// constants, so that a cached plan is run again.
func (g *Generator) Query() Query {
	const maxCombinations = 200_000
	g.aliases, g.allowance = 0, maxCombinations
	if g.values.IntN(4) > 0 {
		g.shape = g.values.Uint64()
	}
	g.random = rand.New(rand.NewPCG(g.shape, 2))
	switch choice := g.random.IntN(100); {
	case choice < 25:
		return g.scalarQuery()
	case choice < 35:
		return Query{SQL: g.write(), Writes: true}
	}
	kinds := g.kinds()
	query := Query{SQL: g.query(kinds, nil, 1+g.random.IntN(3)), Ordered: g.chance(30)}
	if query.Ordered {
		query.SQL = "SELECT * FROM (" + query.SQL + ") AS q" + g.orderByAll(len(kinds))
	}
	return query
}

func (g *Generator) chance(percent int) bool { return g.random.IntN(100) < percent }

// maybe gives the text, or nothing.
func (g *Generator) maybe(percent int, text string) string {
	if g.chance(percent) {
		return text
	}
	return ""
}

func (g *Generator) either(choices ...string) string { return oneOf(g, choices) }

func oneOf[T any](g *Generator, choices []T) T { return choices[g.random.IntN(len(choices))] }

func (g *Generator) alias() string {
	g.aliases++
	return fmt.Sprint("r", g.aliases)
}

// list joins n texts with commas.
func list(n int, item func(i int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, ", ")
}
