package catalog

import (
	"context"
	"slices"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
)

// Transactor is the session whose transactions a Draft serves.
type Transactor interface {
	// Context ends a wait for a lock.
	Context() context.Context
	Txn() *storage.Txn
}

// Draft is a transaction's DDL, laid over the latest committed Catalog. A session has one.
//
// Replaying the changes over any later catalog is safe, because each holds locks until the
// transaction ends: on the descriptor that it replaces, on each name that it takes, and (shared) on
// each object that it starts to refer to, which a drop must lock exclusively.
type Draft struct {
	store   *storage.Store
	session Transactor
	// view is base with changes applied.
	base, view *Catalog
	changes    []change
	// temporary holds, by database, the OID that the session's temporary schema has when it exists.
	temporary map[OID]OID
	// noting is nil unless [Draft.Remember] is running.
	noting *reads
}

// change puts a descriptor, or removes one when that is nil.
type change struct {
	id         OID
	descriptor Descriptor
}

func (c *Catalog) with(changes ...change) *Catalog {
	if len(changes) == 0 {
		return c
	}
	next := c.fork()
	for _, change := range changes {
		if change.descriptor == nil {
			next.remove(change.id)
		} else {
			next.put(change.descriptor)
		}
	}
	return next
}

// NewDraft makes a session's draft, which has no changes.
func NewDraft(store *storage.Store, session Transactor) *Draft {
	d := &Draft{store: store, session: session}
	d.Finish(false)
	return d
}

// Finish forgets all changes, as their transaction has ended.
func (d *Draft) Finish(bool) {
	d.changes, d.base = nil, Latest(d.store)
	d.view = d.base
}

// Refresh moves the changes onto the latest committed catalog.
func (d *Draft) Refresh() {
	if latest := Latest(d.store); latest != d.base {
		d.base, d.view = latest, latest.with(d.changes...)
	}
}

// Catalog is the committed catalog as of the last Refresh or lock, plus the changes.
func (d *Draft) Catalog() *Catalog {
	if d.noting != nil {
		return &Catalog{objects: d.view.objects, entries: d.view.entries, reads: d.noting}
	}
	return d.view
}

// dirty reports whether there are changes.
func (d *Draft) dirty() bool { return len(d.changes) > 0 }

// Mark gives the present point, for RollbackTo.
func (d *Draft) Mark() int { return len(d.changes) }

// RollbackTo undoes the changes made since a savepoint.
func (d *Draft) RollbackTo(savepoint int) {
	if savepoint < len(d.changes) {
		d.changes = slices.Clip(d.changes[:savepoint])
		d.view = d.base.with(d.changes...)
	}
}

// NewOID gives an OID that nothing has had.
func (d *Draft) NewOID() (OID, error) {
	id, err := d.store.NewOID()
	return OID(id), err
}

// NewSpace gives empty storage for a table, an index or a sequence.
func (d *Draft) NewSpace() kv.SpaceID { return d.session.Txn().NewSpace() }

// TemporarySchema is the OID to give [Catalog.NewPath]. The schema need not exist.
func (d *Draft) TemporarySchema(database OID) OID { return d.temporary[database] }

// TemporarySchemas lists the session's temporary schemas that exist.
func (d *Draft) TemporarySchemas() []*Schema {
	var schemas []*Schema
	for _, id := range d.temporary {
		if schema := d.view.Schema(id); schema != nil {
			schemas = append(schemas, schema)
		}
	}
	return schemas
}

// ReserveTemporarySchema gives the OID under which to make the session's temporary schema. It stays
// the same, so that a rollback has nothing to undo here.
func (d *Draft) ReserveTemporarySchema(database OID) (OID, error) {
	if id := d.temporary[database]; id != 0 {
		return id, nil
	}
	id, err := d.NewOID()
	if d.temporary == nil {
		d.temporary = map[OID]OID{}
	}
	d.temporary[database] = id
	return id, err
}

func (d *Draft) lock(tag lock.Tag, mode lock.Mode) error {
	if err := d.session.Txn().Lock(d.session.Context(), tag, mode, lock.Block); err != nil {
		return err
	}
	d.Refresh()
	return nil
}

// lockDescriptor keeps others from changing a descriptor, though not from using its object.
func (d *Draft) lockDescriptor(id OID) error {
	return d.lock(lock.Name(uint64(id), ""), lock.Exclusive)
}

// LockName waits for any transaction that is giving a relation this name, so that IF NOT EXISTS
// can then see the outcome.
func (d *Draft) LockName(schema OID, name string) error {
	return d.lockName(entry{scope: schema, list: relationNames, name: name})
}

func (d *Draft) lockName(e entry) error {
	return d.lock(lock.Name(uint64(e.scope), string(e.list)+"/"+e.name), lock.Exclusive)
}

// Edit waits until no other transaction is changing a descriptor, and returns a copy of its newest
// version to change and Put.
func Edit[D Descriptor](draft *Draft, id OID) (D, error) {
	var none D
	if err := draft.lockDescriptor(id); err != nil {
		return none, err
	}
	current, found := draft.view.Get(id).(D)
	if !found {
		return none, errDropped(id)
	}
	if current.Head().builtIn {
		return none, ErrBuiltIn(current)
	}
	return Clone(current), nil
}

// Put adds a descriptor or replaces the one with its ID. It keeps a copy, so the caller may change
// its own and put it again. A copy of a version that is no longer the newest is refused: see [Edit].
func (d *Draft) Put(descriptor Descriptor) error {
	head := descriptor.Head()
	if err := d.lockDescriptor(head.ID); err != nil {
		return err
	}
	current := d.view.Get(head.ID)
	switch {
	case current == nil && head.revision != 0:
		return errDropped(head.ID)
	case current != nil && current.Head().builtIn:
		return ErrBuiltIn(current)
	case current != nil && head.revision != 0 && head.revision != current.Head().revision:
		return pgerr.New(pgerr.SerializationFailure, `%s "%s" was concurrently updated`, Noun(current), head.Name)
	}
	if err := d.claimNames(descriptor); err != nil {
		return err
	}
	if err := d.holdReferences(current, descriptor); err != nil {
		return err
	}
	head.revision = 1
	if current != nil {
		head.revision += current.Head().revision
	}
	d.apply(change{head.ID, d.view.withTypes(Clone(descriptor))})
	return nil
}

// Remove takes an object out of the catalog and retires its storage. It does not look for
// dependents: the caller locks the object exclusively, and then deals with those.
func (d *Draft) Remove(id OID) error {
	if err := d.lock(lock.Table(uint64(id)), lock.AccessExclusive); err != nil {
		return err
	}
	current, err := Edit[Descriptor](d, id)
	if err != nil {
		return err
	}
	retireStorage(d.session.Txn(), current)
	d.apply(change{id: id})
	return nil
}

func retireStorage(txn *storage.Txn, d Descriptor) {
	if relation, ok := d.(*Relation); ok {
		relation.Retire(txn)
	}
}

func (d *Draft) apply(c change) {
	d.changes = append(d.changes, c)
	d.view = d.view.with(c)
}

// claimNames locks the names that the descriptor does not have yet, and checks that they are free.
func (d *Draft) claimNames(descriptor Descriptor) error {
	names := namesOf(descriptor)
	for i, name := range names {
		if slices.ContainsFunc(names[:i], func(other entry) bool { return other.name == name.name }) {
			return ErrNameTaken(descriptor, name.name)
		}
		if _, held := d.view.entries.Get(name); held {
			continue
		}
		if err := d.lockName(name); err != nil {
			return err
		}
		for holder := range d.view.scan(entry{scope: name.scope, list: name.list, name: name.name}) {
			if holder.source != name.source {
				return ErrNameTaken(descriptor, name.name)
			}
		}
	}
	return nil
}

// holdReferences keeps what a descriptor starts to refer to from being dropped.
func (d *Draft) holdReferences(before, after Descriptor) error {
	var held []OID
	if before != nil {
		held = append(referencesOf(before), before.Head().Parent)
	}
	for _, id := range append(referencesOf(after), after.Head().Parent) {
		if isExtensionType(id) && !slices.Contains(held, id) {
			var err error
			if id, err = d.view.extensionBehind(after, id); err != nil {
				return err
			}
		}
		if id == 0 || types.ByOID(id) != nil || slices.Contains(held, id) {
			continue
		}
		if holder, found := d.view.objects.Get(id); found {
			id = holder.Head().ID // an array type stands or falls with its element's definer
		}
		if err := d.lock(lock.Table(uint64(id)), lock.AccessShare); err != nil {
			return err
		}
		if d.view.Get(id) == nil {
			return errDropped(id)
		}
	}
	return nil
}

// ErrNameTaken is the error for giving an object of this kind a name that is in use.
func ErrNameTaken(d Descriptor, name string) *pgerr.Error {
	code, noun := pgerr.DuplicateObject, Noun(d)
	switch d.(type) {
	case *Database:
		code = pgerr.DuplicateDatabase
	case *Schema:
		code = pgerr.DuplicateSchema
	case *Routine:
		return pgerr.New(pgerr.DuplicateFunction, `%s "%s" already exists with same argument types`,
			noun, d.Head().Name)
	case *Relation:
		code, noun = pgerr.DuplicateTable, "relation"
	}
	return pgerr.New(code, `%s "%s" already exists`, noun, name)
}

func errDropped(id OID) error {
	return pgerr.New(pgerr.UndefinedObject, "object %d was concurrently dropped", id)
}

// ErrBuiltIn is the error for changing an object that is part of the program.
func ErrBuiltIn(d Descriptor) error {
	if _, isRelation := d.(*Relation); isRelation {
		return pgerr.New(pgerr.InsufficientPrivilege, `permission denied: "%s" is a system catalog`, d.Head().Name)
	}
	return pgerr.New(pgerr.InsufficientPrivilege, `permission denied: %s "%s" is built in`, Noun(d), d.Head().Name)
}
