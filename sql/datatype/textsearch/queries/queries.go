// Package queries has the text search functions that run a query: ts_stat, and ts_rewrite with a table of rules.
package queries

import (
	"maps"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/datatype/textsearch"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// Register adds the functions.
func Register(registry *plug.Registry) {
	counts := []types.Field{
		{Name: "word", Type: types.Text}, {Name: "ndoc", Type: types.Int4}, {Name: "nentry", Type: types.Int4},
	}
	for _, args := range [][]*types.Type{{types.Text}, {types.Text, types.Text}} {
		registry.AddFunctions(run.Function{RowsIn: run.OnRows(statistics), Function: builtin.Function{
			Name: "ts_stat", Args: args, Result: types.Row, Columns: counts, Volatility: builtin.Volatile,
		}})
	}
	registry.AddFunctions(run.Function{ScalarIn: run.OnValues(rewrite), Function: builtin.Function{
		Name: "ts_rewrite", Args: []*types.Type{textsearch.Query, types.Text}, Result: textsearch.Query,
		Volatility: builtin.Volatile,
	}})
}

// eachRow runs a query that only reads, and has columns of just these types. It passes over a row with a NULL.
func eachRow(f *run.Frame, text string, columns []*types.Type, visit func(values []string) error) error {
	st, err := run.NewStatement(text, nil)
	if err == nil {
		err = f.Prepare(st)
	}
	if err != nil {
		return run.WithoutPosition(err)
	}
	isOfType := func(column *plan.Column, t *types.Type) bool { return column.T.Base() == t }
	if st.Empty() || !st.IsQuery() || st.Writes() || !slices.EqualFunc(st.Columns(), columns, isOfType) {
		return pgerr.New(pgerr.InvalidParameterValue, "the query must only read, and return columns of the types %v",
			columns)
	}
	outer := f.Txn().Pin()
	defer outer.Release()
	defer f.Txn().Revisit(outer)
	_, err = f.Run(st, nil, func(batch types.Batch) (err error) {
		for n := 0; err == nil && n < len(batch.Rows); n++ {
			var values []string
			for _, column := range batch.Columns {
				if value := column.Get(int(batch.Rows[n])); !value.IsNull() {
					values = append(values, value.Text())
				}
			}
			if len(values) == len(columns) {
				err = visit(values)
			}
		}
		return err
	})
	return err
}

func statistics(f *run.Frame, args []types.Value) (rows [][]types.Value, _ error) {
	const wordBytes = 256
	type use struct{ documents, occurrences int }
	uses, weights := map[string]*use{}, ""
	if len(args) > 1 {
		weights = args[1].Text()
	}
	err := eachRow(f, args[0].Text(), []*types.Type{textsearch.Vector}, func(values []string) error {
		grown := 0
		textsearch.Tally(values[0], weights, func(lexeme string, count int) {
			if uses[lexeme] == nil {
				uses[strings.Clone(lexeme)], grown = new(use), grown+wordBytes+len(lexeme)
			}
			*uses[lexeme] = use{uses[lexeme].documents + 1, uses[lexeme].occurrences + count}
		})
		return f.Memory().Grow(grown)
	})
	for _, word := range slices.Backward(slices.Sorted(maps.Keys(uses))) {
		use := uses[word]
		rows = append(rows, []types.Value{types.Of(word), types.Int(use.documents), types.Int(use.occurrences)})
	}
	return rows, err
}

func rewrite(f *run.Frame, args []types.Value) (types.Value, error) {
	query, columns := args[0].Text(), []*types.Type{textsearch.Query, textsearch.Query}
	err := eachRow(f, args[1].Text(), columns, func(rule []string) (err error) {
		query, err = textsearch.Rewrite(query, rule[0], rule[1])
		return err
	})
	if err == nil {
		query, err = textsearch.Normalized(query)
	}
	return types.Of(query), err
}
