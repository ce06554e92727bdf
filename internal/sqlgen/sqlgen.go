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
	random *rand.Rand
	tables []relation
	// aliases numbers the names within a query.
	aliases int
	// allowance is how many times more row combinations the query may grow to have.
	allowance int
	// shared is the WITH queries that are in reach.
	shared []relation
}

// Query is a statement, and how exactly its result is settled.
type Query struct {
	SQL string
	// Ordered is set when the order of the rows is.
	Ordered bool
	// Exact is set when the text of each value is, and so is any error.
	Exact bool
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
func New(seed uint64) *Generator { return &Generator{random: rand.New(rand.NewPCG(seed, 0))} }

// Query makes a query of the tables that Schema made.
func (g *Generator) Query() Query {
	const maxCombinations = 200_000
	g.aliases, g.allowance = 0, maxCombinations
	if g.chance(30) {
		return g.scalarQuery()
	}
	kinds := g.kinds()
	query := Query{SQL: g.query(kinds, nil, 1+g.random.IntN(3)), Ordered: g.chance(30)}
	if query.Ordered {
		query.SQL = "(" + query.SQL + ")"
		if strings.Contains(query.SQL, "LIMIT") {
			query.SQL = "SELECT * FROM " + query.SQL + " AS q"
		}
		query.SQL += g.orderByAll(len(kinds))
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
