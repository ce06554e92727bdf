package rewrite

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/spell"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
)

// initialValue gives the expression that fills a column added to existing rows. It gives nil if
// they all take the column's Missing value, which it sets.
func (e *Edit) initialValue(column *catalog.Column) (plan.Expr, error) {
	var node *pg.Node
	var err error
	switch {
	case column.Generated:
		return plan.Null(column.Type), nil // a rewrite computes it
	case column.Default != nil:
		node, err = ThawDefault(e.Command, e.Table, column)
	case column.Sequence != 0:
		node, err = NextValueOf(e.Command, column.Sequence)
	}
	var bound bind.TableExpr
	switch {
	case node != nil:
		_, bound, err = e.FreezeValue(column, node)
	case err == nil && column.Type.IsDomain():
		bound.Expr, err = bind.TypeDefault(e.Env, column.Type)
	default:
		return nil, err
	}
	// A domain's constraints fail only if there is a row to fail them.
	if err != nil || plan.VolatilityOf(bound.Expr) == builtin.Volatile || column.Type.IsDomain() {
		return bound.Expr, err
	}
	value, err := eval.Constant(e.Env, bound.Expr)
	if err == nil && !value.IsNull() {
		column.Missing = column.Type.AppendStored([]byte{}, value)
	}
	return nil, err
}

// FreezeValue checks an expression as a column's default, or as the formula of a generated one.
func (e *Edit) FreezeValue(column *catalog.Column, expr *pg.Node) (catalog.Text, bind.TableExpr, error) {
	use := bind.Use{Kind: bind.Default, Column: column}
	if column.Generated {
		use.Kind = bind.Generated
	}
	return bind.FreezeExpr(e.Env, e.Table, expr, use)
}

// ThawDefault gives a column's default as it would be written today.
func ThawDefault(c command.Command, table *catalog.Relation, column *catalog.Column) (*pg.Node, error) {
	sql, err := bind.RenderDefault(c.Env, table, column)
	if err != nil {
		return nil, err
	}
	return syntax.ParseExpr(sql)
}

func NextValueOf(c command.Command, sequence catalog.OID) (*pg.Node, error) {
	return syntax.ParseExpr("nextval(" +
		syntax.QuoteLiteral(spell.FullName(c, c.Catalog().Get(sequence))) + "::regclass)")
}
