package catalog

import (
	"cmp"
	"iter"
	"slices"

	"github.com/tidwall/btree"
)

// entry files an object in a list within a scope. A descriptor's entries follow from it alone, so
// putting and removing it keeps every list true.
type entry struct {
	scope OID
	list  list
	name  string
	id    OID
	// source is the descriptor that gave the entry. It is id, except for an index and a followed table.
	source OID
}

type list string

// The lists of names. A name is unique in its list and scope, except that of a constraint.
const (
	databaseNames   list = "database"
	roleNames       list = "role"
	schemaNames     list = "schema"
	relationNames   list = "relation"
	routineNames    list = "routine"
	collationNames  list = "collation"
	extensionNames  list = "extension"
	typeNames       list = "type"
	constraintNames list = "constraint"
)

func extraNames(kind string) list { return list("extra " + kind) }

// The other lists.
const (
	children          list = "children"
	dependents        list = "dependents"
	referencingTables list = "referencing"
	constrainedTables list = "constrained"
	extrasOfKind      list = "extras"
	overloads         list = "overloads"
	partitions        list = "partitions"
	combinedTables    list = "combined"
	loggedTables      list = "logged"
)

func (e entry) less(other entry) bool {
	if e.scope != other.scope {
		return e.scope < other.scope
	}
	if e.list != other.list {
		return e.list < other.list
	}
	return cmp.Or(cmp.Compare(e.name, other.name), cmp.Compare(e.id, other.id), cmp.Compare(e.source, other.source)) < 0
}

func newCatalog() *Catalog {
	return &Catalog{
		objects: new(btree.Map[OID, Descriptor]),
		entries: btree.NewBTreeGOptions(entry.less, btree.Options{NoLocks: true}),
	}
}

// scan gives the entries of the prefix's list and scope, and of its name if it has one.
func (c *Catalog) scan(prefix entry) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		if c.reads != nil {
			c.reads.noteList(prefix, c)
		}
		c.ascend(prefix)(yield)
	}
}

// ascend is scan for which no read is noted.
func (c *Catalog) ascend(prefix entry) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		c.entries.Ascend(prefix, func(e entry) bool {
			return e.scope == prefix.scope && e.list == prefix.list &&
				(prefix.name == "" || e.name == prefix.name) && yield(e)
		})
	}
}

// find gives the descriptors of type D that scan leads to.
func find[D Descriptor](c *Catalog, prefix entry) iter.Seq[D] {
	return func(yield func(D) bool) {
		for e := range c.scan(prefix) {
			if d, ok := c.Get(e.id).(D); ok && !yield(d) {
				return
			}
		}
	}
}

func (c *Catalog) named(scope OID, names list, name string) OID {
	for e := range c.scan(entry{scope: scope, list: names, name: name}) {
		if e.name == name {
			return e.id
		}
	}
	return 0
}

// fork returns a copy that may be changed until it is shown to anyone.
func (c *Catalog) fork() *Catalog {
	c.forking.Lock()
	defer c.forking.Unlock()
	return &Catalog{objects: c.objects.Copy(), entries: c.entries.Copy()}
}

// put adds or replaces a descriptor in a fork, and makes anew whatever is built on its type.
func (c *Catalog) put(d Descriptor) {
	for pending := c.putAlone(d); len(pending) > 0; {
		user := c.Get(pending[0])
		pending = pending[1:]
		if typed := c.withTypes(user); typed != user {
			more := slices.DeleteFunc(c.putAlone(typed), func(id OID) bool { return slices.Contains(pending, id) })
			pending = append(pending, more...)
		}
	}
}

// putAlone gives the users of the descriptor's type, if that has changed.
func (c *Catalog) putAlone(d Descriptor) (users []OID) {
	before := c.Type(d.Head().ID)
	c.remove(d.Head().ID)
	d = c.withTypes(d)
	for _, id := range oidsOf(d) {
		c.objects.Set(id, d)
	}
	for _, e := range entriesOf(d) {
		c.entries.Set(e)
	}
	if definer, ok := d.(Definer); ok && definer.DefinedType() != before {
		for _, user := range c.usersOf(definer) {
			users = append(users, user.Head().ID)
		}
	}
	return users
}

// remove takes a descriptor, if it is there, out of a fork.
func (c *Catalog) remove(id OID) {
	d := c.Get(id)
	if d == nil {
		return
	}
	for _, id := range oidsOf(d) {
		c.objects.Delete(id)
	}
	for _, e := range entriesOf(d) {
		c.entries.Delete(e)
	}
}

func oidsOf(d Descriptor) []OID {
	ids := []OID{d.Head().ID}
	switch d := d.(type) {
	case *Relation:
		for _, index := range d.Indexes() {
			ids = append(ids, index.ID)
		}
		ids = append(ids, rowArrayID(d.ID))
	case *Domain:
		ids = append(ids, d.ArrayID)
	case *Range:
		ids = append(ids, d.ArrayID)
	case *Enum:
		ids = append(ids, d.ArrayID)
	}
	return ids
}

// namesOf gives the entries of the unique names that a descriptor takes.
func namesOf(d Descriptor) []entry {
	head := d.Head()
	names := []entry{{scope: head.Parent, name: head.Name, id: head.ID, source: head.ID}}
	switch d := d.(type) {
	case *Database:
		names[0].list = databaseNames
	case *Role:
		names[0].list = roleNames
	case *Schema:
		names[0].list = schemaNames
	case *Collation:
		names[0].list = collationNames
	case *Extension:
		names[0].list = extensionNames
	case *Enum, *Domain, *Range:
		names[0].list = typeNames
	case *Routine:
		names[0].list, names[0].name = routineNames, d.uniqueName()
	case *Extra:
		names[0].list = extraNames(d.Kind)
	case *Relation:
		names[0].list = relationNames
		for _, index := range d.Indexes() {
			names = append(names, entry{head.Parent, relationNames, index.Name, index.ID, head.ID})
		}
	}
	return names
}

func entriesOf(d Descriptor) []entry {
	head, entries := d.Head(), namesOf(d)
	add := func(scope OID, in list, name string, id OID) {
		entries = append(entries, entry{scope, in, name, id, head.ID})
	}
	add(head.Parent, children, "", head.ID)
	for _, id := range referencesOf(d) {
		add(id, dependents, "", head.ID)
	}
	switch d := d.(type) {
	case *Relation:
		for id, name := range d.Constraints() {
			add(head.Parent, constraintNames, name, head.ID)
			add(id, constrainedTables, "", head.ID)
		}
		for _, key := range d.ForeignKeys() {
			add(key.Table, referencingTables, "", head.ID)
		}
		for _, trigger := range d.Triggers {
			add(trigger.ID, constrainedTables, "", head.ID)
		}
		if d.Partition() != nil {
			add(d.Partition().Of, partitions, "", head.ID)
		}
		if d.IsCombined() {
			add(0, combinedTables, "", head.ID)
		}
		for _, policy := range d.Policies() {
			add(policy.ID, constrainedTables, "", head.ID)
		}
		if d.Tracked {
			add(0, loggedTables, "", head.ID)
		}
	case *Domain:
		for _, constraint := range d.Constraints() {
			add(constraint.ID, constrainedTables, "", head.ID)
		}
	case *Routine:
		add(head.Parent, overloads, head.Name, head.ID)
	case *Extra:
		add(0, extrasOfKind, d.Kind, head.ID)
		for _, table := range d.Follows {
			add(0, loggedTables, "", table)
		}
	}
	return entries
}
