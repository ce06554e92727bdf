package postgres

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/external/direct"
	"github.com/freshetdb/freshet/sql/types"
)

// What may run remotely.
var (
	aggregates = []string{"count", "sum", "avg", "min", "max", "bool_and", "bool_or", "every"}
	operators  = []string{"+", "-", "*", "/", "%"}
	functions  = []string{"abs", "ceil", "floor", "round", "date_trunc", "date_part"}
)

func (q *query) require(condition bool) { q.declined = q.declined || !condition }

func (q *query) term(t direct.Term) string {
	var args []string
	for _, arg := range t.Args {
		args = append(args, q.term(arg))
	}
	list := strings.Join(args, ", ")
	switch {
	case t.Kind == direct.ColumnTerm:
		return q.column(t.Column).key()
	case t.Kind == direct.ConstantTerm:
		return q.constant(t)
	case t.Kind == direct.CastTerm:
		return typed(list, t.Type)
	case t.Kind == direct.AggregateTerm:
		// The remote would not pad the least or greatest of a char(n).
		q.require(slices.Contains(aggregates, t.Name) && t.Type != types.Bpchar)
		if t.Distinct {
			list = "DISTINCT " + list
		}
		return typed(t.Name+"("+cmp.Or(list, "*")+")", t.Type)
	case slices.Contains(operators, t.Name) && len(args) == 2:
		return typed("("+args[0]+" "+t.Name+" "+args[1]+")", t.Type)
	}
	q.require(slices.Contains(functions, t.Name))
	return typed(t.Name+"("+list+")", t.Type)
}

func (q *query) constant(t direct.Term) string {
	if q.constants[t.Arg] == "" {
		q.bind(*cmp.Or(q.planned.Args[t.Arg], &types.Null), t.Type)
		q.constants[t.Arg] = typed(fmt.Sprint("$", len(q.params)), t.Type)
	}
	return q.constants[t.Arg]
}

// typed states a result's type, in which engines differ.
func typed(sql string, t *types.Type) string { return sql + "::" + castName(t, types.NoMod) }
