package bind

import (
	"fmt"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// Body says how a statement of a routine is bound. Its zero value is for any other statement.
type Body struct {
	Variables Variables
	// Frozen is the statement as it was stored, if its names were bound when the routine was made.
	Frozen *catalog.Text
	// Returns is the function whose result the statement gives. The plan then has that value as its one column.
	Returns *builtin.Function
	// Limit, unless it is zero, is how many rows of a SELECT are wanted.
	Limit int64
}

// FrozenStatements are those of a routine that was not written as a string. RETURN value is SELECT value.
func FrozenStatements(routine *catalog.Routine) []catalog.Text {
	if routine.Return == nil {
		return routine.Atomic.Statements
	}
	query := *routine.Return
	query.SQL = "SELECT " + query.SQL
	return []catalog.Text{query}
}

// inBody has the binder read a routine's statement.
func (b *binder) inBody(body Body) *binder {
	b.variables = body.Variables
	if body.Frozen != nil {
		b.frozen, b.stored = body.Frozen.Names, true
	}
	return b
}

// wholeQuery binds a statement. One that ends an SQL function gives one row at most, unless that returns a set.
func (b *binder) wholeQuery(node *pg.Node) (result output) {
	limit := b.wantedRows
	if function := b.returns; function == nil {
		result = b.query(node, nil, asStatement)
	} else {
		input, value := b.finalQuery(node, function)
		result = b.projectTargets(input, []target{{function.Name, value}})
		if function.Rows == nil {
			limit = 1
		}
	}
	if limit > 0 && node.GetSelectStmt() != nil && !hasOneRow(result.node) &&
		(!b.writes || node.GetSelectStmt().WithClause == nil) {
		result.node = &plan.Limit{Input: result.node, Count: &plan.Const{Value: types.Int(limit), T: types.Int8}}
	}
	return result
}

func hasOneRow(node plan.Node) bool {
	if projection, ok := node.(*plan.Project); ok {
		return hasOneRow(projection.Input)
	}
	values, ok := node.(*plan.Values)
	return ok && len(values.Rows) == 1
}

// finalQuery binds a function's last statement, and gives the function's value over each of its rows.
func (b *binder) finalQuery(node *pg.Node, function *builtin.Function) (plan.Node, plan.Expr) {
	place := asStatement
	if query := node.GetSelectStmt(); query != nil && query.WithClause == nil {
		place = asOperand
	}
	result := b.query(node, nil, place)
	if b.procedure != nil && result.columns != nil {
		panic(unsupported(nowhere, "calling a procedure with output arguments in an SQL function"))
	}
	if result.columns == nil {
		check(ErrNoResult(function), nowhere)
	}
	return result.node, b.resultValue(function, result.values())
}

// resultValue converts the columns of a function's last statement. One column may hold a whole row.
func (b *binder) resultValue(function *builtin.Function, values []plan.Expr) plan.Expr {
	want, fields := function.Result, ResultFields(function)
	isWhole := len(values) == 1 && !function.Procedure && values[0].Type().Rep == types.RepRecord
	switch {
	case want.Rep != types.RepRecord && len(values) != 1:
		panic(mismatch(function, "Final statement must return exactly one column."))
	case want.Rep != types.RepRecord:
		return b.resultColumn(function, values[0], want, 0)
	case isWhole && want == types.Row && (len(fields) != 1 || fields[0].Type.Rep != types.RepRecord):
		return b.coerce(values[0], want, types.NoMod, builtin.Assignment)
	case isWhole && want != types.Row && canCoerce(values[0].Type(), want, builtin.Assignment):
		return b.resultColumn(function, values[0], want, 0)
	case want == types.Row && fields == nil:
		return makeRow(mapped(values, b.known))
	case len(values) > len(fields):
		panic(mismatch(function, "Final statement returns too many columns."))
	case len(values) < len(fields):
		panic(mismatch(function, "Final statement returns too few columns."))
	}
	row := &plan.MakeRow{Fields: fields}
	for i, value := range values {
		row.Args = append(row.Args, b.resultColumn(function, value, fields[i].Type, i))
	}
	return b.coerce(row, want, types.NoMod, builtin.Assignment)
}

func (b *binder) resultColumn(f *builtin.Function, value plan.Expr, t *types.Type, i int) plan.Expr {
	converted := b.coerce(value, t, types.NoMod, builtin.Assignment)
	if converted == nil {
		panic(mismatch(f, fmt.Sprintf("Final statement returns %s instead of %s at column %d.", value.Type(), t, i+1)))
	}
	return converted
}

// ResultFields are the fields of the rows that a function returns. They are nil if it does not say.
func ResultFields(function *builtin.Function) []types.Field {
	if function.Result != types.Row {
		return function.Result.Fields
	}
	if len(function.Columns) == 0 {
		return nil
	}
	return function.Columns
}

func mismatch(function *builtin.Function, detail string) failure {
	return failure{pgerr.New(pgerr.InvalidFunctionDefinition,
		"return type mismatch in function declared to return %s", function.Result).WithDetail("%s", detail)}
}

// ErrNoResult refuses an SQL function whose last statement gives no rows.
func ErrNoResult(function *builtin.Function) error {
	return mismatch(function, "Function's final statement must be SELECT or INSERT/UPDATE/DELETE/MERGE RETURNING.").err
}
