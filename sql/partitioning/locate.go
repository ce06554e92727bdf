package partitioning

import (
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// The rows that these functions take are the columns of any table of a tree, which are matched by name.

// Holder is an expression for the OID of the table that holds a row of a partitioned one. Where no partition would
// take the row, it gives the partitioned table at which the search ends.
func Holder(env Env, table *catalog.Relation, row []*plan.Column) (plan.Expr, error) {
	layout, err := LayoutOf(env, table)
	if err != nil {
		return nil, err
	}
	chosen := plan.NewColumn("partition", types.Oid)
	descent := &plan.Case{Else: chosen}
	for _, part := range layout.Parts {
		if part.IsPartitioned() {
			deeper, err := Holder(env, part, row)
			if err != nil {
				return nil, err
			}
			descent.Whens = append(descent.Whens, plan.When{If: isTable(chosen, part), Then: deeper})
		}
	}
	if descent.Whens == nil {
		return layout.choice(row), nil
	}
	return &plan.Let{Column: chosen, Value: layout.choice(row), Body: descent}, nil
}

// Constraint is true of the rows that belong in a table, and is never NULL. It is nil for one that is no partition.
func Constraint(env Env, table *catalog.Relation, row []*plan.Column) (constraint plan.Expr, _ error) {
	for _, above := range env.Catalog().Ancestors(table) {
		rivals := []*catalog.Relation{table}
		if table.Partition().Default {
			rivals = env.Catalog().Partitions(above)
		}
		layout, err := NewLayout(env, above, rivals)
		if err != nil {
			return nil, err
		}
		constraint, table = plan.And(isTable(layout.choice(row), table), constraint), above
	}
	return constraint, nil
}

func isTable(id plan.Expr, table *catalog.Relation) plan.Expr {
	return plan.Comparison{
		Subject: id, Op: builtin.Equal, Value: &plan.Const{Value: types.Int(table.ID), T: types.Oid},
	}.Expr()
}

// KeyOver restates a table's partition key over a row.
func KeyOver(rules *plan.Rules, row []*plan.Column) []plan.Expr {
	namesakes := map[*plan.Column]plan.Expr{}
	for _, column := range row {
		if own := rules.Table.Column(column.Name); own != nil {
			namesakes[rules.Row[rules.Table.Position(own.ID)]] = column
		}
	}
	key := make([]plan.Expr, len(rules.PartitionKey))
	for i, e := range rules.PartitionKey {
		key[i] = plan.Substitute(e, namesakes)
	}
	return key
}

// choice gives the OID of a row's partition, or else that of the table. It rests on the catalog, of whose changes no
// log tells, so it counts as reading tables.
func (l *Layout) choice(row []*plan.Column) plan.Expr {
	function := &builtin.Function{
		Name: "tableoid", Result: types.Oid, SeesNull: true, Volatility: builtin.Stable, ReadsTables: true,
		Scalar: func(call *builtin.Call) builtin.Kernel {
			var buffer []byte
			return builtin.OnValues(func(_ *builtin.Call, key []types.Value) (types.Value, error) {
				if part := l.find(key, &buffer); part != nowhere {
					return types.Int(l.Parts[part].ID), nil
				}
				return types.Int(l.rules.Table.ID), nil
			})(call)
		},
	}
	for _, e := range l.Key() {
		function.Args = append(function.Args, e.Type())
	}
	return &plan.Call{Func: function, Args: KeyOver(l.rules, row), T: types.Oid}
}
