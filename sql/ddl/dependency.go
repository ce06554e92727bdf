package ddl

import (
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/syntax"
)

// object is a descriptor, or a part of a relation's.
type object struct {
	id   catalog.OID
	part part
	// sub is the part's own OID, or its column's ID.
	sub catalog.OID
}

type part uint8

const (
	whole part = iota
	columnPart
	defaultPart
	notNullPart
	indexPart
	checkPart
	foreignKeyPart
)

func columnObject(table catalog.OID, part part, column catalog.ColumnID) object {
	return object{table, part, catalog.OID(column)}
}

func (o object) column(table *catalog.Relation) *catalog.Column {
	return first(table.Columns, func(x catalog.Column) bool { return catalog.OID(x.ID) == o.sub })
}

func (o object) index(table *catalog.Relation) *catalog.Index {
	return first(table.Indexes, func(x catalog.Index) bool { return x.ID == o.sub })
}

func (o object) check(table *catalog.Relation) *catalog.Check {
	return first(table.Checks, func(x catalog.Check) bool { return x.ID == o.sub })
}

func (o object) foreignKey(table *catalog.Relation) *catalog.ForeignKey {
	return first(table.ForeignKeys, func(x catalog.ForeignKey) bool { return x.ID == o.sub })
}

// covers reports whether dropping o drops other.
func (o object) covers(other object) bool {
	return o == other || o.id == other.id && (o.part == whole || o.part == columnPart && other.part == defaultPart && o.sub == other.sub)
}

// dependency says that one object cannot outlive another.
type dependency struct {
	dependent, on object
	// automatic lets the dependent go without CASCADE.
	automatic bool
}

// dependents finds what depends on an object, or on a part that it covers.
func (c command) dependents(target object) []dependency {
	cat := c.Catalog()
	candidates := slices.Concat(slices.Collect(cat.Children(target.id)), slices.Collect(cat.Dependents(target.id)))
	if enum := cat.Enum(target.id); enum != nil {
		candidates = slices.AppendSeq(candidates, cat.Dependents(enum.ArrayID))
	}
	if table := cat.Relation(target.id); table != nil && target.part != whole {
		candidates = slices.Insert(candidates, 0, catalog.Descriptor(table))
	}
	var found []dependency
	for _, candidate := range candidates {
		for _, d := range dependenciesOf(cat, candidate) {
			if target.covers(d.on) && !target.covers(d.dependent) {
				found = append(found, d)
			}
		}
	}
	return found
}

// dependencyList gathers the dependencies of one descriptor.
type dependencyList struct {
	catalog *catalog.Catalog
	all     []dependency
}

// dependenciesOf reads what a descriptor and each of its parts depend on.
func dependenciesOf(cat *catalog.Catalog, d catalog.Descriptor) []dependency {
	list, self := &dependencyList{catalog: cat}, object{id: d.Head().ID}
	_, inDatabase := d.(*catalog.Schema)
	list.add(self, object{id: d.Head().Parent}, inDatabase)
	switch d := d.(type) {
	case *catalog.Extra:
		for _, id := range d.Uses {
			list.add(self, object{id: id}, false)
		}
	case *catalog.Relation:
		list.addText(self, d.Query, false)
		if d.Counter != nil && d.Counter.Table != 0 {
			list.add(self, columnObject(d.Counter.Table, columnPart, d.Counter.Column), true)
		}
		list.addColumns(d)
		list.addConstraints(d)
	}
	return list.all
}

func (l *dependencyList) add(dependent, on object, automatic bool) {
	if enum := l.catalog.Enum(on.id); enum != nil {
		on.id = enum.ID // for an array type
	}
	l.all = append(l.all, dependency{dependent, on, automatic})
}

func (l *dependencyList) addEach(dependent object, table catalog.OID, columns []catalog.ColumnID, automatic bool) {
	for _, id := range columns {
		l.add(dependent, columnObject(table, columnPart, id), automatic)
	}
}

// addText adds what a stored text names. With followsColumns, it goes with its own table's columns.
func (l *dependencyList) addText(dependent object, text *catalog.Text, followsColumns bool) {
	if text == nil {
		return
	}
	for _, name := range text.Names {
		own := len(name.Written) == 0
		if own {
			name.ID = dependent.id
		} else {
			l.add(dependent, object{id: name.ID}, false)
		}
		if name.Key != 0 {
			l.add(dependent, object{name.ID, indexPart, name.Key}, false)
		}
		for _, column := range name.Columns {
			if column.Used {
				l.add(dependent, columnObject(name.ID, columnPart, column.ID), own && followsColumns)
			}
		}
	}
}

func (l *dependencyList) addColumns(relation *catalog.Relation) {
	for _, column := range relation.Columns {
		self := columnObject(relation.ID, columnPart, column.ID)
		if relation.Query != nil {
			self = object{id: relation.ID} // a view cannot lose one column
		}
		l.add(self, object{id: column.TypeID}, false)
		if column.Generated {
			l.addText(self, column.Default, false)
		} else {
			l.addText(columnObject(relation.ID, defaultPart, column.ID), column.Default, false)
		}
	}
}

func (l *dependencyList) addConstraints(table *catalog.Relation) {
	for _, index := range table.Indexes {
		self := object{table.ID, indexPart, index.ID}
		l.addEach(self, table.ID, append(keyColumns(&index), index.Include...), true)
		for _, text := range index.Texts() {
			l.addText(self, text, true)
		}
	}
	for _, check := range table.Checks {
		l.addText(object{table.ID, checkPart, check.ID}, &check.Expr, true)
	}
	for _, key := range table.ForeignKeys {
		self := object{table.ID, foreignKeyPart, key.ID}
		l.addEach(self, table.ID, key.Columns, true)
		l.addEach(self, key.Table, key.Referenced, false)
		l.add(self, object{key.Table, indexPart, key.Index}, false)
	}
}

// describe names an object as PostgreSQL's messages about dependencies do.
func (c command) describe(o object) string {
	d := c.Catalog().Get(o.id)
	name := d.Head().Name
	if c.Catalog().Schema(d.Head().Parent) != nil {
		name = c.Catalog().VisibleName(c.Path(), d)
	}
	holder := catalog.Noun(d) + " " + name
	table, _ := d.(*catalog.Relation)
	switch o.part {
	case columnPart:
		return fmt.Sprintf("column %s of %s", o.column(table).Name, holder)
	case defaultPart:
		return fmt.Sprintf("default value for column %s of %s", o.column(table).Name, holder)
	case checkPart:
		return fmt.Sprintf("constraint %s on %s", o.check(table).Name, holder)
	case foreignKeyPart:
		return fmt.Sprintf("constraint %s on %s", o.foreignKey(table).Name, holder)
	case indexPart:
		if index := o.index(table); index.Constraint != 0 {
			return fmt.Sprintf("constraint %s on %s", index.Name, holder)
		}
		return "index " + syntax.QuoteName(o.index(table).Name)
	default:
		return holder
	}
}
