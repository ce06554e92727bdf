package monitor

import (
	"fmt"
	"maps"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// alteration makes a target's columns and key those of some rows. Each step looks at the target as it
// then is, and leaves out what its owner has done already.
type alteration struct {
	env     Env
	target  catalog.OID
	rows    *catalog.Relation
	emptied bool
}

func (a alteration) table() *catalog.Relation { return a.env.Catalog().Relation(a.target) }

func (a alteration) alter(format string, args ...any) error {
	_, err := a.env.Exec("ALTER TABLE " + a.env.Catalog().QualifiedName(a.table()) + " " + fmt.Sprintf(format, args...))
	return err
}

func (a alteration) apply(m *migration, keyed bool) error {
	if a.emptied {
		if _, err := a.env.Exec("DELETE FROM " + a.env.Catalog().QualifiedName(a.table())); err != nil {
			return err
		}
	}
	if err := a.renameAndDrop(m); err != nil {
		return err
	}
	if err := a.addColumns(m.Defaults); err != nil {
		return err
	}
	if err := a.retypeColumns(); err != nil || !keyed {
		return err
	}
	return a.rekey()
}

func (a alteration) renameAndDrop(m *migration) error {
	for _, old := range slices.Sorted(maps.Keys(m.Renamed)) {
		if a.table().Column(old) == nil || a.table().Column(m.Renamed[old]) != nil {
			continue
		}
		if err := a.alter("RENAME %s TO %s", syntax.QuoteName(old), syntax.QuoteName(m.Renamed[old])); err != nil {
			return err
		}
	}
	for _, name := range m.Dropped {
		if err := a.alter("DROP COLUMN IF EXISTS %s", syntax.QuoteName(name)); err != nil {
			return err
		}
	}
	return nil
}

func (a alteration) addColumns(defaults map[string]string) (err error) {
	for _, column := range a.rows.Columns {
		name, typeName := syntax.QuoteName(column.Name), a.typeSQL(column.Type, column.Mod)
		switch value, has := defaults[column.Name]; {
		case a.table().Column(column.Name) != nil:
		case !has:
			err = a.alter("ADD COLUMN %s %s", name, typeName)
		default:
			if err = a.alter("ADD COLUMN %s %s DEFAULT %s", name, typeName, syntax.QuoteLiteral(value)); err == nil {
				err = a.alter("ALTER COLUMN %s DROP DEFAULT", name)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a alteration) typeSQL(t *types.Type, mod types.Mod) string {
	return typeSQL(a.env.Catalog(), a.env.Path().Database, t, mod)
}

func (a alteration) retypeColumns() error {
	for _, column := range a.rows.Columns {
		if old := a.table().Column(column.Name); old.TypeID == column.TypeID && old.Mod == column.Mod {
			continue
		}
		// A cast to the type with its length would cut off what is too long, where the assignment refuses it.
		name := syntax.QuoteName(column.Name)
		using := name + "::" + a.typeSQL(column.Type, types.NoMod)
		if a.emptied {
			using = "NULL"
		}
		if err := a.alter("ALTER %s TYPE %s USING %s", name, a.typeSQL(column.Type, column.Mod), using); err != nil {
			return err
		}
	}
	return nil
}

func (a alteration) rekey() error {
	wanted, old := keySQL(a.rows), targetKey(a.table())
	names := columnNames(a.table(), old)
	if slices.Equal(names, keyNames(a.rows)) && (old == nil || !old.Primary || !keyIsNullable(a.rows)) {
		return nil
	}
	if old != nil {
		if err := a.alter("DROP CONSTRAINT %s", syntax.QuoteName(old.Name)); err != nil {
			return err
		}
	}
	for _, name := range names {
		if err := a.alter("ALTER COLUMN %s DROP NOT NULL", syntax.QuoteName(name)); err != nil {
			return err
		}
	}
	if wanted == "" {
		return nil
	}
	return a.alter("ADD %s", wanted)
}
