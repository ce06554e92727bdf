package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
)

var setKinds = map[pg.SetOperation]plan.SetKind{
	pg.SetOperation_SETOP_UNION: plan.Union, pg.SetOperation_SETOP_INTERSECT: plan.Intersect,
	pg.SetOperation_SETOP_EXCEPT: plan.Except,
}

func (b *binder) setOperation(stmt *pg.SelectStmt, outer *scope) output {
	return b.combine(stmt, b.selectStmt(stmt.Larg, outer, asOperand), b.selectStmt(stmt.Rarg, outer, asOperand))
}

func (b *binder) combine(stmt *pg.SelectStmt, left, right output) output {
	lefts, rights, columns := b.align(stmt, left, right)
	kind, compared := setKinds[stmt.Op], slices.Clone(columns)
	for i := 0; i < len(columns) && (!stmt.All || kind != plan.Union); i++ {
		if key := b.key(columns[i], builtin.UsesEquality); key != plan.Expr(columns[i]) {
			order := key.Type().Order
			lefts[i], rights[i] = plan.Keyed(lefts[i], order), plan.Keyed(rights[i], order)
			compared[i] = b.columnFor(columns[i].Name, key)
		}
	}
	inputs := []plan.Node{b.operand(left, lefts), b.operand(right, rights)}
	var node plan.Node = &plan.SetOp{Kind: kind, All: stmt.All || kind == plan.Union, Inputs: inputs, Columns: compared}
	if kind == plan.Union && !stmt.All {
		node = &plan.Distinct{Input: node, Keys: exprsOf(compared)}
	}
	if !slices.Equal(compared, columns) {
		node = project(node, columns, mapped(exprsOf(compared), plan.Unkeyed))
	}
	return output{node: node, columns: columns}
}

// align converts both operands' columns to their common types.
func (b *binder) align(stmt *pg.SelectStmt, left, right output) (lefts, rights []plan.Expr, columns []*plan.Column) {
	construct, at := strings.TrimPrefix(stmt.Op.String(), "SETOP_"), nowhere
	if len(stmt.Rarg.TargetList) > 0 {
		at = location(stmt.Rarg.TargetList[0])
	}
	if len(left.columns) != len(right.columns) {
		fail(pgerr.SyntaxError, at, "each %s query must have the same number of columns", construct)
	}
	lefts, rights, columns = left.values(), right.values(), []*plan.Column{}
	for i, first := range left.columns {
		pair := b.unify([]plan.Expr{lefts[i], rights[i]}, construct, at)
		if !stmt.All || stmt.Op != pg.SetOperation_SETOP_UNION {
			b.ordered(pair[0], "equality", at)
		}
		lefts[i], rights[i], columns = pair[0], pair[1], append(columns, b.commonColumn(first.Name, pair))
	}
	return lefts, rights, columns
}

// operand is a query that yields exactly these values of its columns.
func (b *binder) operand(query output, values []plan.Expr) plan.Node {
	if slices.Equal(values, exprsOf(query.columns)) {
		return query.node
	}
	return project(query.node,
		mapped(values, func(e plan.Expr) *plan.Column { return b.columnFor("operand", e) }), values)
}
