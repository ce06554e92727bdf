package system

import (
	"fmt"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

var attributeRelations = []relation{
	{name: "pg_attribute", id: 1249, rows: eachRelation(attributeRows),
		columns: `attrelid oid, attname name, atttypid oid=0,
		attlen int2=-1, attnum int2, atttypmod int4=-1, attndims int2=0, attbyval bool=f, attalign char=i, attstorage char=p,
		attcompression char=, attnotnull bool=f, atthasdef bool=f, atthasmissing bool=f, attidentity char=, attgenerated char=,
		attisdropped bool=f, attislocal bool=t, attinhcount int2=0, attcollation oid=0, attstattarget int2, attacl _aclitem,
		attoptions _text, attfdwoptions _text, attmissingval _text`},
	{
		name: "pg_attrdef", id: defaultCatalog, rows: eachRelation(defaultRows),
		columns: "oid oid, adrelid oid, adnum int2, adbin pg_node_tree",
	},
}

var sequenceColumns = []catalog.Column{
	{ID: 1, Name: "last_value", Type: types.Int8, Mod: types.NoMod, NotNull: true},
	{ID: 2, Name: "log_cnt", Type: types.Int8, Mod: types.NoMod, NotNull: true},
	{ID: 3, Name: "is_called", Type: types.Bool, Mod: types.NoMod, NotNull: true},
}

// attributeRows lists dropped columns too, since pg_dump wants the numbers to have no gaps.
func attributeRows(r *reader, table *catalog.Relation, emit func(row)) {
	for _, column := range either(table.Kind() == catalog.SequenceKind, sequenceColumns, table.Columns) {
		values := attributeRow(table.ID, column)
		if table.Partition() != nil {
			values["attislocal"], values["attinhcount"] = flag(false), number(1)
		}
		values["attacl"] = r.acl(column.Grants)
		emit(values)
	}
	for id := catalog.ColumnID(1); id <= table.LastColumn && len(table.Columns) < int(table.LastColumn); id++ {
		if table.Position(id) < 0 {
			name := fmt.Sprintf("........pg.dropped.%d........", id)
			emit(row{
				"attrelid": number(table.ID), "attnum": number(id), "attname": text(name), "attisdropped": flag(true),
			})
		}
	}
	for position, index := range table.Indexes() {
		for _, column := range r.indexColumns(table, position) {
			emit(attributeRow(index.ID, column))
		}
	}
}

func attributeRow(relation catalog.OID, column catalog.Column) row {
	t := column.Type
	return row{
		"attrelid": number(relation), "attnum": number(column.ID), "attname": text(column.Name),
		"atttypid": number(t.OID), "atttypmod": number(column.Mod), "attlen": number(t.Size),
		"attndims": number(either(t.IsArray(), 1, 0)),
		"attbyval": flag(isByValue(t)), "attalign": text(alignment(t)), "attstorage": text(storageMode(t)),
		"attcollation": number(collationOf(t, column.Collation)),
		"attnotnull":   flag(column.NotNull), "atthasdef": flag(column.Default != nil),
		"attidentity": text(column.Identity), "attgenerated": text(either(column.Generated, "s", "")),
	}
}

// indexColumns describes an index's keys and included columns as the columns of a relation.
func (r *reader) indexColumns(table *catalog.Relation, position int) (columns []catalog.Column) {
	for i, id := range indexColumnIDs(&table.Indexes()[position]) {
		column := catalog.Column{ID: catalog.ColumnID(i + 1)}
		if own := columnOf(table, id); own != nil {
			column.Name, column.Type, column.Mod, column.Collation = own.Name, own.Type, own.Mod, own.Collation
		} else if rules := r.rules(table); rules != nil {
			key := rules.Indexes[position].Keys[i]
			column.Name = keyLabel(table.Indexes()[position].Keys[i].Expr)
			column.Type = key.Type()
			column.Mod, column.Collation = plan.ModOf(key), plan.CollatingOf(key).Collation
		} else {
			return nil
		}
		if keys := table.Indexes()[position].Keys; i < len(keys) && keys[i].Collation != nil {
			column.Collation = keys[i].Collation
		}
		columns = append(columns, column)
	}
	return columns
}

func keyLabel(key *catalog.Text) string {
	if node, err := syntax.ParseExpr(key.SQL); err == nil && bind.Label(node) != "?column?" {
		return bind.Label(node)
	}
	return "expr"
}

func defaultRows(_ *reader, table *catalog.Relation, emit func(row)) {
	for _, column := range table.Columns {
		if column.Default != nil {
			emit(row{
				"oid": number(defaultID(table.ID, column.ID)), "adrelid": number(table.ID), "adnum": number(column.ID),
				"adbin": nodeTree(defaultNode, table.ID, catalog.OID(column.ID)),
			})
		}
	}
}

// defaultID makes up the OID of a default, which only has to differ from those of other defaults.
func defaultID(table catalog.OID, column catalog.ColumnID) catalog.OID {
	const columnBits = 11 // a table has at most 1600 columns
	return table<<columnBits | catalog.OID(column)
}
