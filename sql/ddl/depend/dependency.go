// Package depend knows what cannot outlive what, and drops accordingly. Dependencies are not stored:
// they are read from the descriptors themselves.
package depend

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/collation"
)

// Dependency says that one object cannot outlive another.
type Dependency struct {
	Dependent, on command.Object
	// automatic lets the dependent go without CASCADE.
	automatic bool
}

// Dependents finds what depends on an object, or on a part that it covers.
func Dependents(c command.Command, target command.Object) []Dependency {
	cat := c.Catalog()
	candidates := slices.Concat(slices.Collect(cat.Children(target.ID)), slices.Collect(cat.Dependents(target.ID)))
	if definer := cat.TypeDefiner(target.ID); definer != nil {
		candidates = slices.AppendSeq(candidates, cat.Dependents(definer.DefinedType().Array.OID))
	}
	if extension := cat.Extension(target.ID); extension != nil {
		for _, t := range types.OfExtension(extension.Name) {
			candidates = slices.AppendSeq(candidates, cat.Dependents(t.OID))
		}
	}
	if single := cat.RangeOfMultirange(target.ID); single != nil {
		candidates = append(candidates, single)
	}
	if table := cat.Relation(target.ID); table != nil {
		for _, index := range table.Indexes() {
			candidates = slices.AppendSeq(candidates, cat.Dependents(index.ID))
		}
		for _, above := range cat.Ancestors(table) {
			for from := range cat.ForeignKeysTo(above.ID) {
				candidates = append(candidates, from)
			}
		}
		if target.Part != command.Whole {
			candidates = slices.Insert(candidates, 0, catalog.Descriptor(table))
		}
	}
	var found []Dependency
	for _, candidate := range candidates {
		for _, d := range dependenciesOf(cat, candidate) {
			if target.Covers(d.on) && !target.Covers(d.Dependent) {
				found = append(found, d)
			}
		}
	}
	return found
}

// dependencyList gathers the dependencies of one descriptor.
type dependencyList struct {
	catalog  *catalog.Catalog
	database catalog.OID
	all      []Dependency
}

// dependenciesOf reads what a descriptor and each of its parts depend on.
func dependenciesOf(cat *catalog.Catalog, d catalog.Descriptor) []Dependency {
	list, self := &dependencyList{catalog: cat, database: cat.DatabaseOf(d)}, command.Object{ID: d.Head().ID}
	_, inDatabase := d.(*catalog.Schema)
	list.add(self, command.Object{ID: d.Head().Parent}, inDatabase)
	if extension := d.Head().Extension; extension != 0 {
		list.add(self, command.Object{ID: extension}, true)
	}
	switch d := d.(type) {
	case *catalog.Extension:
		list.add(self, command.Object{ID: d.Schema}, false)
	case *catalog.Routine:
		for _, text := range d.Texts() {
			list.addText(self, text, false)
		}
		for _, id := range d.Uses() {
			list.add(self, command.Object{ID: id}, false)
		}
	case *catalog.Domain:
		list.add(self, command.Object{ID: d.Over}, false)
		list.addCollation(self, d.Collation)
		list.addText(self, d.Default, false)
		for _, check := range d.Checks {
			list.addText(command.PartOf(d.ID, command.CheckPart, check.ID), &check.Expr, false)
		}
	case *catalog.Range:
		for _, id := range d.Uses() {
			list.add(self, command.Object{ID: id}, d.Multi)
		}
		if multi := cat.Multirange(d.ID); multi != nil {
			list.add(self, command.Object{ID: multi.ID}, false) // which may go with a schema of its own
		}
	case *catalog.Extra:
		for _, id := range d.Uses {
			list.add(self, command.Object{ID: id}, false)
		}
	case *catalog.Relation:
		list.addText(self, d.Query(), false)
		if d.Sequence() != nil && d.Sequence().Table != 0 {
			list.add(self, command.ColumnObject(d.Sequence().Table, command.ColumnPart, d.Sequence().Column), true)
		}
		list.addColumns(d)
		list.addConstraints(d)
		list.addTriggers(d)
		list.addPartitioning(d)
		for _, policy := range d.Policies() {
			for _, text := range policy.Texts() {
				list.addText(command.PartOf(d.ID, command.PolicyPart, policy.ID), text, false)
			}
		}
	}
	return list.all
}

func (l *dependencyList) add(dependent, on command.Object, automatic bool) {
	if definer := l.catalog.TypeDefiner(on.ID); definer != nil {
		on.ID = definer.Head().ID // for an array type
	}
	if extension := l.catalog.ExtensionOfType(l.database, on.ID); extension != nil {
		on.ID = extension.ID
	}
	if table, index := l.catalog.Index(on.ID); index != nil {
		on = command.PartOf(table.ID, command.IndexPart, index.ID) // named by a regclass
	}
	l.all = append(l.all, Dependency{dependent, on, automatic})
}

func (l *dependencyList) addCollation(dependent command.Object, c *collation.Collation) {
	if id := catalog.UsersCollation(c); id != 0 {
		l.add(dependent, command.Object{ID: id}, false)
	}
}

func (l *dependencyList) addEach(
	dependent command.Object, table catalog.OID, columns []catalog.ColumnID, automatic bool,
) {
	for _, id := range columns {
		l.add(dependent, command.ColumnObject(table, command.ColumnPart, id), automatic)
	}
}

// addText adds what a stored text names. With followsColumns, it goes with its own table's columns.
func (l *dependencyList) addText(dependent command.Object, text *catalog.Text, followsColumns bool) {
	if text == nil {
		return
	}
	for _, name := range text.Names {
		own := len(name.Written) == 0
		if own {
			name.ID = dependent.ID
		} else {
			l.add(dependent, command.Object{ID: name.ID}, false)
		}
		if name.Key != 0 {
			l.add(dependent, command.PartOf(name.ID, command.IndexPart, name.Key), false)
		}
		for _, column := range name.Columns {
			if column.Used {
				l.add(dependent, command.ColumnObject(name.ID, command.ColumnPart, column.ID), own && followsColumns)
			}
		}
	}
}

func (l *dependencyList) addColumns(relation *catalog.Relation) {
	for _, column := range relation.Columns {
		self := command.ColumnObject(relation.ID, command.ColumnPart, column.ID)
		if relation.Query() != nil {
			self = command.Object{ID: relation.ID} // a view cannot lose one column
		}
		l.add(self, command.Object{ID: column.TypeID}, false)
		l.addCollation(self, column.Collation)
		if column.Generated {
			l.addText(self, column.Default, false)
		} else {
			l.addText(command.ColumnObject(relation.ID, command.DefaultPart, column.ID), column.Default, false)
		}
	}
}

func (l *dependencyList) addConstraints(table *catalog.Relation) {
	for _, index := range table.Indexes() {
		self := command.PartOf(table.ID, command.IndexPart, index.ID)
		l.addEach(self, table.ID, append(command.KeyColumns(&index), index.Include...), true)
		for _, key := range index.Keys {
			l.addCollation(self, key.Collation)
		}
		for _, text := range index.Texts() {
			l.addText(self, text, true)
		}
		for _, key := range index.Keys {
			l.add(self, command.Object{ID: key.Extension}, false)
		}
	}
	for _, check := range table.Checks() {
		l.addText(command.PartOf(table.ID, command.CheckPart, check.ID), &check.Expr, true)
	}
	for _, key := range table.ForeignKeys() {
		self := command.PartOf(table.ID, command.ForeignKeyPart, key.ID)
		l.addEach(self, table.ID, key.Columns, true)
		l.addEach(self, key.Table, key.Referenced, false)
		l.add(self, command.PartOf(key.Table, command.IndexPart, key.Index), false)
		if referenced := l.catalog.Relation(key.Table); referenced != nil && key.Inherits == 0 {
			for _, part := range l.catalog.Tree(referenced)[1:] {
				l.add(self, command.Object{ID: part.ID}, false)
			}
		}
	}
}

func (l *dependencyList) addTriggers(table *catalog.Relation) {
	for _, trigger := range table.Triggers {
		self := command.PartOf(table.ID, command.TriggerPart, trigger.ID)
		l.add(self, command.Object{ID: trigger.Function}, false)
		l.add(self, command.Object{ID: trigger.From}, true)
		l.addEach(self, table.ID, trigger.Columns, false)
		l.addText(self, trigger.When, false)
	}
}

// addPartitioning has a partitioned table rest on its key, and each part of a partition go with what it stands for.
func (l *dependencyList) addPartitioning(table *catalog.Relation) {
	self := command.Object{ID: table.ID}
	for i := 0; table.IsPartitioned() && i < len(table.Partitioning().Keys); i++ {
		key := table.Partitioning().Keys[i]
		l.addCollation(command.Object{ID: table.ID}, key.Collation)
		l.addText(self, key.Expr, false)
		if key.Column != 0 {
			l.add(self, command.ColumnObject(table.ID, command.ColumnPart, key.Column), false)
		}
	}
	if table.Partition() == nil {
		return
	}
	l.add(self, command.Object{ID: table.Partition().Of}, true)
	inherit := func(o command.Object) {
		if whole := command.Inherited(l.catalog, table, o); whole.ID != 0 {
			l.add(o, whole, true)
		}
	}
	for _, column := range table.Columns {
		inherit(command.ColumnObject(table.ID, command.ColumnPart, column.ID))
	}
	for _, index := range table.Indexes() {
		inherit(command.PartOf(table.ID, command.IndexPart, index.ID))
	}
	for _, check := range table.Checks() {
		inherit(command.PartOf(table.ID, command.CheckPart, check.ID))
	}
	for _, key := range table.ForeignKeys() {
		inherit(command.PartOf(table.ID, command.ForeignKeyPart, key.ID))
	}
	for _, trigger := range table.Triggers {
		inherit(command.PartOf(table.ID, command.TriggerPart, trigger.ID))
	}
}
