package partitions

import (
	"cmp"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/indexes"
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/collation"
)

const maxKeyColumns = 32

var strategies = map[pg.PartitionStrategy]catalog.Strategy{
	pg.PartitionStrategy_PARTITION_STRATEGY_RANGE: catalog.ByRange,
	pg.PartitionStrategy_PARTITION_STRATEGY_LIST:  catalog.ByList,
	pg.PartitionStrategy_PARTITION_STRATEGY_HASH:  catalog.ByHash,
}

// DefineKey is the PARTITION BY of a new table.
func DefineKey(e *rewrite.Edit, spec *pg.PartitionSpec) (err error) {
	by := &catalog.Partitioning{Strategy: strategies[spec.Strategy]}
	switch {
	case e.Table.Unlogged:
		return pgerr.New(pgerr.FeatureNotSupported, "partitioned tables cannot be unlogged")
	case len(spec.PartParams) > maxKeyColumns:
		return pgerr.New(pgerr.TooManyColumns, "cannot partition using more than %d columns", maxKeyColumns)
	case len(spec.PartParams) > 1 && by.Strategy == catalog.ByList:
		return pgerr.New(pgerr.InvalidObjectDefinition,
			`cannot use "list" partition strategy with more than one column`)
	}
	by.Keys, err = lists.Map(spec.PartParams, func(node *pg.Node) (catalog.IndexKey, error) {
		key, err := readKey(e, node.GetPartitionElem())
		if err == nil {
			key.Order, err = keyOrder(e, key, by.Strategy)
		}
		return key, err
	})
	if err != nil {
		return err
	}
	e.Table.Table().Partitioning = by
	rules, err := bind.Rules(e.Env, e.Table)
	for i := 0; err == nil && i < len(by.Keys); i++ {
		t := rules.PartitionKey[i].Type()
		if cmp.Or(t.Elem, t).Category == types.CategoryPseudo {
			return pgerr.New(pgerr.InvalidTableDefinition, "partition key column %d has pseudo-type %s", i+1, t)
		}
		err = indexes.RequireOrdered(t)
	}
	return err
}

// keyOrder is nil unless the key's collation has a say in where rows go.
func keyOrder(e *rewrite.Edit, key catalog.IndexKey, strategy catalog.Strategy) (*collation.Collation, error) {
	order, err := bind.KeyCollation(e.Env, e.Table, key)
	switch {
	case order.SortsByBytes(), order.EqualsByBytes() && strategy != catalog.ByRange:
		return nil, err
	case strategy == catalog.ByHash:
		return nil, pgerr.Unsupported("hash partitioning under a nondeterministic collation")
	}
	return order, err
}

func readKey(e *rewrite.Edit, element *pg.PartitionElem) (catalog.IndexKey, error) {
	invalid := func(what string) (catalog.IndexKey, error) {
		return catalog.IndexKey{}, pgerr.New(pgerr.InvalidObjectDefinition, "cannot use %s in partition key", what).
			At(element.Location)
	}
	if catalog.IsSystemColumn(element.Name) {
		return invalid(`system column "` + element.Name + `"`)
	}
	key, err := indexes.Key(e, &pg.IndexElem{
		Name: element.Name, Expr: element.Expr, Collation: element.Collation, Opclass: element.Opclass,
	})
	if err != nil {
		return key, err
	}
	columns := []catalog.ColumnID{key.Column}
	if key.Expr != nil {
		columns = key.Expr.OwnColumns()
	}
	if len(columns) == 0 {
		return invalid("constant expression")
	}
	for _, id := range columns {
		if e.Table.Columns[e.Table.Position(id)].Generated {
			return invalid("generated column")
		}
	}
	return key, nil
}
