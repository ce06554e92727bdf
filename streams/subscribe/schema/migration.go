package schema

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// Migration is the way from one shape of a table to a later one.
type Migration struct {
	before, after *source.Table
	columns       []pair
}

// pair is one column, before and after. One of the two is nil if it has been added or dropped.
type pair struct{ before, after *source.Column }

func (p pair) isDropped() bool { return p.after == nil }
func (p pair) isAdded() bool   { return p.before == nil }
func (p pair) isKept() bool    { return p.before != nil && p.after != nil }

// Compare works out a migration.
func Compare(before, after *source.Table) Migration {
	return Migration{before, after, pairUp(before.Columns, after.Columns, before.ID == after.ID)}
}

// pairUp lists the dropped columns, and then the others in their new order.
func pairUp(before, after []source.Column, byID bool) []pair {
	var dropped, others []pair
	kept := make([]bool, len(before))
	for i := range after {
		now := &after[i]
		others = append(others, pair{after: now})
		was := slices.IndexFunc(before, func(was source.Column) bool {
			if byID && was.ID != 0 && now.ID != 0 {
				return was.ID == now.ID
			}
			return was.Name == cmp.Or(now.Was, now.Name)
		})
		if was >= 0 && !kept[was] {
			others[i].before, kept[was] = &before[was], true
		}
	}
	for i := range before {
		if !kept[i] {
			dropped = append(dropped, pair{before: &before[i]})
		}
	}
	return append(dropped, others...)
}

// NeedsCopy reports whether the source's rows may now differ from what [Editor.Migrate] makes of a copy's.
func (m Migration) NeedsCopy(local *catalog.Relation) bool {
	if m.before.ID != m.after.ID || m.before.Scope != m.after.Scope || m.changesKey() || m.hidesColumns() {
		return true
	}
	rewritten := m.before.Storage != m.after.Storage
	return slices.ContainsFunc(m.columns, func(p pair) bool {
		switch {
		case p.isDropped():
			return false
		case p.isAdded():
			isNew := m.after.Exact || p.after.ID > m.before.LastColumn
			return rewritten || !isNew || p.after.Missing != nil && local.Column(p.after.Name) != nil
		}
		return rewritten && p.before.Version != p.after.Version ||
			!keepsValues(p.before.Type, p.after.Type) && !widens(p.before.Type, p.after.Type)
	})
}

// hidesColumns reports whether a name in the log may have meant another column than the one that has it now.
func (m Migration) hidesColumns() bool {
	added := 0
	for _, p := range m.columns {
		if p.isAdded() {
			added++
		}
	}
	return !m.after.Exact && added > 0 &&
		(m.after.LastColumn-m.before.LastColumn != added || slices.ContainsFunc(m.columns, pair.isDropped))
}

// widens reports whether each value of one built-in type is spelled the same in another.
func widens(from, to source.Type) bool {
	isText := func(t source.Type) bool { return t.Builtin == types.Text.OID || t.Builtin == types.Varchar.OID }
	return isText(from) && isText(to) && (to.Mod < 0 || from.Mod >= 0 && from.Mod <= to.Mod)
}

func (m Migration) changesKey() bool {
	return !slices.EqualFunc(keyOf(m.before), keyOf(m.after), func(was, now string) bool {
		return slices.ContainsFunc(m.columns, func(p pair) bool {
			return p.isKept() && p.before.Name == was && p.after.Name == now
		})
	})
}

// alteration is a migration of one local table.
type alteration struct {
	Editor
	id catalog.OID
	// owned says that the subscription made the table. Another may have been changed by hand to match.
	owned bool
}

func (a alteration) table() *catalog.Relation { return a.Catalog().Relation(a.id) }

func (a alteration) alter(format string, args ...any) error {
	return a.exec("ALTER TABLE %s %s", a.Catalog().QualifiedName(a.table()), fmt.Sprintf(format, args...))
}

// Migrate alters a local table. fill, unless it is nil, brings the rows up to date before a new key must hold.
func (e Editor) Migrate(id catalog.OID, m Migration, fill func() error) error {
	if e.Catalog().Relation(id) == nil {
		return ErrDropped
	}
	a := alteration{e, id, e.Catalog().Relation(id).ReadOnly()}
	if m.altersTable() {
		if err := e.unsealed(id, func() error { return a.alterColumns(m) }); err != nil {
			return err
		}
	}
	if fill != nil {
		if err := fill(); err != nil {
			return err
		}
	}
	if !a.owned || !m.altersTable() {
		return nil
	}
	return e.unsealed(id, func() error { return e.addKeys(id, m.after) })
}

func (m Migration) altersTable() bool {
	return m.changesKey() || !slices.Equal(m.before.Identity, m.after.Identity) ||
		slices.ContainsFunc(m.columns, func(p pair) bool {
			return !p.isKept() || p.before.Name != p.after.Name || !sameDefinition(p.before.Type, p.after.Type)
		})
}

func (a alteration) alterColumns(m Migration) error {
	if key := a.table().PrimaryKey(); a.owned && key != nil && m.changesKey() {
		if err := a.alter("DROP CONSTRAINT %s", syntax.QuoteName(key.Name)); err != nil {
			return err
		}
		for _, name := range keyOf(m.before) {
			if err := a.alter("ALTER %s DROP NOT NULL", syntax.QuoteName(name)); err != nil {
				return err
			}
		}
	}
	for _, step := range []func([]pair) error{a.drop, a.rename, a.retype, a.add} {
		if err := step(m.columns); err != nil {
			return err
		}
	}
	return nil
}

func (a alteration) drop(columns []pair) error {
	for _, p := range columns {
		if p.isDropped() && a.table().Column(p.before.Name) != nil {
			if err := a.alter("DROP COLUMN %s", syntax.QuoteName(p.before.Name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// rename first moves aside each column whose name another is to take.
func (a alteration) rename(columns []pair) error {
	renamed := slices.DeleteFunc(slices.Clone(columns), func(p pair) bool {
		return !p.isKept() || p.before.Name == p.after.Name || a.table().Column(p.before.Name) == nil
	})
	names := make([]string, len(renamed))
	move := func(i int, to string) error {
		from := cmp.Or(names[i], renamed[i].before.Name)
		names[i] = to
		return a.alter("RENAME COLUMN %s TO %s", syntax.QuoteName(from), syntax.QuoteName(to))
	}
	for i, p := range renamed {
		if slices.ContainsFunc(renamed, func(other pair) bool { return other.after.Name == p.before.Name }) {
			if err := move(i, fmt.Sprint("freshet renames ", i)); err != nil {
				return err
			}
		}
	}
	for i, p := range renamed {
		if err := move(i, p.after.Name); err != nil {
			return err
		}
	}
	return nil
}

func (a alteration) retype(columns []pair) error {
	for _, p := range columns {
		if !p.isKept() || a.table().Column(p.after.Name) == nil {
			continue
		}
		err := a.redefine(p.before.Type, p.after.Type)
		if err == nil && !sameType(p.before.Type, p.after.Type) && (a.owned || a.hasType(p.after.Name, p.before.Type)) {
			err = a.convert(p.after)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// hasType reports whether a column has the source's type, rather than one of the table's owner's choosing.
func (a alteration) hasType(name string, t source.Type) bool {
	column := a.table().Column(name)
	if t.Defined != nil {
		return column.TypeID >= catalog.FirstUserID
	}
	return column.TypeID == t.Builtin && column.Mod == t.Mod
}

// convert keeps the values that the new type can read, so that the copy that follows finds few differences.
func (a alteration) convert(column *source.Column) error {
	name := syntax.QuoteName(column.Name)
	typeName, err := a.makeType(column.Type)
	if err != nil {
		return err
	}
	for _, value := range []string{name, name + "::pg_catalog.text", "NULL"} {
		err = a.Attempt(func() error { return a.alter("ALTER %s TYPE %s USING %s::%[2]s", name, typeName, value) })
		if !isAboutValues(err) {
			return err
		}
	}
	if !a.owned {
		return err
	}
	// The column is part of the key, so no row would be found again anyway.
	if err := a.exec("DELETE FROM %s", a.Catalog().QualifiedName(a.table())); err != nil {
		return err
	}
	return a.alter("ALTER %s TYPE %s USING NULL", name, typeName)
}

func isAboutValues(err error) bool {
	if err == nil {
		return false
	}
	code := pgerr.From(err).Code
	return code[:2] == "22" || code[:2] == "23" || code == pgerr.CannotCoerce
}

// add gives the rows that are there the value that they have at the source, and leaves the column no default.
func (a alteration) add(columns []pair) error {
	for _, p := range columns {
		if !p.isAdded() || a.table().Column(p.after.Name) != nil {
			continue
		}
		definitions, err := a.columnDefinitions([]source.Column{*p.after})
		switch {
		case err != nil:
		case p.after.Missing == nil:
			err = a.alter("ADD COLUMN %s", definitions[0])
		default:
			if err = a.alter("ADD COLUMN %s DEFAULT %s", definitions[0], syntax.QuoteLiteral(*p.after.Missing)); err == nil {
				err = a.alter("ALTER %s DROP DEFAULT", syntax.QuoteName(p.after.Name))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
