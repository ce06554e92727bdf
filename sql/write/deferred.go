package write

import (
	"maps"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// Deferred is a transaction's SET CONSTRAINTS modes, and the checks and triggers that it has put off until its
// commit. It is a participant of the transaction, so a rollback to a savepoint restores both.
type Deferred struct {
	env Env
	deferredState
	// earlier has the states that SET CONSTRAINTS has replaced, and that a savepoint may bring back.
	earlier []deferredState
	nesting nesting
	stakes  *Stakes
	staked  staked
}

// deferredState lasts from one SET CONSTRAINTS to the next. Meanwhile checks only grows.
type deferredState struct {
	all    *bool
	named  map[catalog.OID]bool
	checks taskList
	// The state's marks start at firstMark, and are offset plus the number of checks.
	firstMark, offset int
	// marked says that a savepoint was set in this state.
	marked bool
}

// NewDeferred serves one transaction after another, and makes the checks of their commits in env.
func NewDeferred(env Env, stakes *Stakes) *Deferred { return &Deferred{env: env, stakes: stakes} }

func (d *Deferred) defers(constraint catalog.OID, deferral catalog.Deferral) bool {
	if !deferral.Deferrable {
		return false
	}
	if deferred, set := d.named[constraint]; set {
		return deferred
	}
	if d.all != nil {
		return *d.all
	}
	return deferral.InitiallyDeferred
}

// Waiting counts the checks and triggers that are put off.
func (d *Deferred) Waiting() int { return d.checks.len }

// Mark implements txn.Participant.
func (d *Deferred) Mark() int {
	d.marked = true
	return d.offset + d.checks.len
}

// RollbackTo implements txn.Participant.
func (d *Deferred) RollbackTo(mark int) {
	for mark < d.firstMark {
		last := len(d.earlier) - 1
		d.deferredState, d.earlier = d.earlier[last], d.earlier[:last]
	}
	d.checks.truncate(mark - d.offset)
}

// Prepare implements txn.Participant.
func (d *Deferred) Prepare() (err error) {
	for err == nil && d.checks.len > 0 { // a deferred trigger may put off more
		round := d.checks
		d.checks, d.offset = taskList{}, d.offset+round.len
		err = d.check(&round)
		round.discard()
	}
	return err
}

// Finish implements txn.Participant.
func (d *Deferred) Finish(bool) {
	d.stakes.withdraw(d)
	*d = Deferred{env: d.env, stakes: d.stakes}
}

func (d *Deferred) check(checks *taskList) error {
	if checks.len == 0 {
		return nil
	}
	d.env.Txn().BeginStatement()
	s := settlement{env: d.env}
	if err := s.meet(checks); err != nil {
		return Error(err)
	}
	firer := firer{env: d.env}
	return Error(s.each(checks, func(t *task) error {
		if t.kind != firing {
			return nil
		}
		return firer.fire(t)
	}))
}

// RequireSettled refuses a statement that would change a table under checks that are still put off.
func (d *Deferred) RequireSettled(table *catalog.Relation, statement string) error {
	return Error(d.checks.each(func(check *task) error {
		if check.written != table.ID {
			return nil
		}
		return pgerr.New(pgerr.ObjectInUse, `cannot %s "%s" because it has pending trigger events`, statement,
			table.Name)
	}))
}

// SetConstraints changes the mode of the named constraints, or of all, and makes the checks that are
// then no longer deferred.
func (d *Deferred) SetConstraints(path catalog.Path, names [][]string, deferred bool) error {
	if d.marked {
		d.earlier = append(d.earlier, d.deferredState)
		d.named, d.marked = maps.Clone(d.named), false
		d.offset++
		d.firstMark = d.offset + d.checks.len
	}
	if len(names) == 0 {
		d.all, d.named = &deferred, nil
	} else if d.named == nil {
		d.named = map[catalog.OID]bool{}
	}
	for _, name := range names {
		ids, err := deferrableNamed(d.env.Catalog(), path, name, deferred)
		if err != nil {
			return err
		}
		for _, id := range ids {
			d.named[id] = deferred
		}
	}
	if deferred {
		return nil
	}
	return d.checkImmediate()
}

// checkImmediate makes the checks that are no longer deferred. It leaves earlier states their lists.
func (d *Deferred) checkImmediate() error {
	var waiting, immediate taskList
	defer immediate.discard()
	err := d.checks.each(func(check *task) error {
		if d.defers(check.constraint, check.deferral) {
			return waiting.add(d.env.Txn(), check)
		}
		return immediate.add(d.env.Txn(), check)
	})
	if err != nil {
		return Error(err)
	}
	if len(d.earlier) == 0 {
		d.checks.discard()
	}
	d.checks = waiting
	d.offset += immediate.len
	return d.check(&immediate)
}

// deferrableNamed finds the constraints that a name means: all that have it in the first schema that has any.
func deferrableNamed(
	cat *catalog.Catalog, path catalog.Path, parts []string, mustBeDeferrable bool,
) (ids []catalog.OID, err error) {
	schemas, qualifier, name := path.Schemas, parts[:len(parts)-1], parts[len(parts)-1]
	if len(qualifier) > 0 {
		schema, err := cat.FindSchema(path, qualifier)
		if err != nil {
			return nil, err
		}
		schemas = []catalog.OID{schema.ID}
	}
	for _, schema := range schemas {
		for table := range cat.ConstraintsNamed(schema, name) {
			id, deferral := constraintNamed(table, name)
			if mustBeDeferrable && !deferral.Deferrable {
				return nil, pgerr.New(pgerr.WrongObjectType, "constraint \"%s\" is not deferrable", name)
			}
			ids = appendParts(append(ids, id), cat, table, id)
		}
		if ids != nil {
			return ids, nil
		}
	}
	return nil, pgerr.New(pgerr.UndefinedObject, "constraint \"%s\" does not exist", name)
}

// appendParts adds what stands for a table's constraint in the partitions beneath it.
func appendParts(ids []catalog.OID, cat *catalog.Catalog, table *catalog.Relation, id catalog.OID) []catalog.OID {
	index := lists.First(table.Indexes(), func(x catalog.Index) bool { return x.Constraint == id })
	for _, part := range cat.Partitions(table) {
		var own catalog.OID
		key := lists.First(part.ForeignKeys(), func(k catalog.ForeignKey) bool { return k.Inherits == id })
		trigger := lists.First(part.Triggers, func(t catalog.TableTrigger) bool { return t.Inherits == id })
		if key != nil {
			own = key.ID
		} else if trigger != nil {
			own = trigger.ID
		} else if index != nil && cat.IndexIn(part, index.ID) != nil {
			own = cat.IndexIn(part, index.ID).Constraint
		}
		if id != 0 && own != 0 {
			ids = appendParts(append(ids, own), cat, part, own)
		}
	}
	return ids
}

func constraintNamed(table *catalog.Relation, name string) (catalog.OID, catalog.Deferral) {
	for _, key := range table.ForeignKeys() {
		if key.Name == name {
			return key.ID, key.Deferral
		}
	}
	for _, index := range table.Indexes() {
		if index.Name == name {
			return index.Constraint, index.Deferral
		}
	}
	if trigger := table.TriggerNamed(name); trigger != nil {
		return trigger.ID, trigger.Deferral
	}
	return 0, catalog.Deferral{}
}
