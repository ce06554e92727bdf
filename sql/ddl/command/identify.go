package command

import "github.com/freshetdb/freshet/sql/catalog"

// KeyColumns lists the keys that are plain columns.
func KeyColumns(index *catalog.Index) []catalog.ColumnID {
	var ids []catalog.ColumnID
	for _, key := range index.Keys {
		if key.Column != 0 {
			ids = append(ids, key.Column)
		}
	}
	return ids
}

// KeysRows reports whether an index is the key of its table's rows. A deferrable one cannot be,
// since it may hold duplicates for a while.
func KeysRows(index *catalog.Index) bool { return index.Primary && !index.Deferrable }

// IdentifyIndex gives a new index its OIDs, its storage, and a name if it has none.
func (c Command) IdentifyIndex(
	table *catalog.Relation, index *catalog.Index, keyNames []string, constraint bool,
) error {
	switch {
	case index.Name != "":
	case index.Primary:
		index.Name = c.RelationName(table, nil, "pkey")
	case index.IsExclusion():
		index.Name = c.RelationName(table, keyNames, "excl")
	case constraint:
		index.Name = c.RelationName(table, keyNames, "key")
	default:
		index.Name = c.RelationName(table, keyNames, "idx")
	}
	index.Unique = index.Unique || index.Primary
	if !KeysRows(index) {
		index.Space = c.Draft().NewSpace()
	}
	if constraint {
		return c.NewIDs(&index.ID, &index.Constraint)
	}
	return c.NewIDs(&index.ID)
}

// IdentifyNotNulls gives each NOT NULL of a table the OID and the name of a constraint.
func (c Command) IdentifyNotNulls(table *catalog.Relation) error {
	for i := range table.Columns {
		column := &table.Columns[i]
		if !column.NotNull || table.Kind() == catalog.SequenceKind {
			column.NotNullID, column.NotNullName = 0, ""
			continue
		}
		if column.NotNullName == "" {
			column.NotNullName = c.ConstraintName(table, []string{column.Name}, "not_null")
		}
		if err := c.NewIDs(&column.NotNullID); err != nil {
			return err
		}
	}
	return nil
}
