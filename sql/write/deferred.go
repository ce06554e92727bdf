package write

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/storage"
)

// obligation is something that a write leaves to be done: a *looseKey or a *duplicateKey.
type obligation interface {
	constraint() (catalog.OID, catalog.Deferral)
	// written is the table whose write gave rise to it.
	written(*catalog.Catalog) catalog.OID
}

// maxObligations bounds those of a statement, and those that a transaction has put off. Only insertions need it: other
// writes are bounded themselves.
const maxObligations = 1 << 21

func errTooManyObligations() error {
	return pgerr.New(pgerr.ProgramLimitExceeded, "more than %d constraint checks are pending", maxObligations).
		WithHint("Split the work into several transactions, or add the constraint after loading.")
}

// duplicateKey is a key of a deferrable unique index that two rows held at some time.
type duplicateKey struct {
	index     *catalog.Index
	key       []byte
	violation error
}

func (d *duplicateKey) constraint() (catalog.OID, catalog.Deferral) {
	return d.index.Constraint, d.index.Deferral
}

func (d *duplicateKey) written(c *catalog.Catalog) catalog.OID {
	if table, _ := c.Index(d.index.ID); table != nil {
		return table.ID
	}
	return 0
}

func (d *duplicateKey) settle(session plug.Session) error {
	_, index := session.Catalog().Index(d.index.ID)
	if index == nil {
		return nil
	}
	holders, err := countHolders(session.Txn(), index.Space, d.key)
	if holders > 1 {
		return d.violation
	}
	return err
}

// deferrals is a transaction's SET CONSTRAINTS modes, and the obligations put off until its commit.
type deferrals struct {
	txn         *storage.Txn
	all         *bool
	named       map[catalog.OID]bool
	obligations []obligation
}

func deferralsOf(session plug.Session) *deferrals {
	d := plug.Local[deferrals](session)
	if txn := session.Txn(); d.txn != txn {
		*d = deferrals{txn: txn}
	}
	return d
}

func isDeferred(session plug.Session, constraint catalog.OID, deferral catalog.Deferral) bool {
	if !deferral.Deferrable {
		return false
	}
	d := deferralsOf(session)
	if deferred, set := d.named[constraint]; set {
		return deferred
	}
	if d.all != nil {
		return *d.all
	}
	return deferral.InitiallyDeferred
}

// Finish ends a statement's writes: it carries out the actions of foreign keys, and checks the
// constraints that are not deferred.
func (w *Writer) Finish() error {
	defer w.Reset()
	if err := w.Flush(); err != nil || len(w.pending) == 0 {
		return err
	}
	s := settlement{session: w.session, queue: w.pending}
	return Error(s.run())
}

// settlement meets obligations, and those that meeting them gives rise to, round by round. A long
// chain of cascades therefore needs no recursion.
type settlement struct {
	session plug.Session
	queue   []obligation
	writers map[*catalog.Relation]*Writer
}

func (s *settlement) writer(table *catalog.Relation) (w *Writer, err error) {
	if w = s.writers[table]; w != nil {
		return w, nil
	}
	if s.writers == nil {
		s.writers = map[*catalog.Relation]*Writer{}
	}
	w, err = New(s.session, table)
	s.writers[table] = w
	return w, err
}

func (s *settlement) collect(w *Writer) {
	s.queue = append(s.queue, w.pending...)
	w.Reset()
}

func (s *settlement) run() error {
	for len(s.queue) > 0 {
		var now []obligation
		for _, o := range s.queue {
			if id, deferral := o.constraint(); isDeferred(s.session, id, deferral) {
				d := deferralsOf(s.session)
				d.obligations = append(d.obligations, o)
			} else {
				now = append(now, o)
			}
		}
		if s.queue = nil; len(deferralsOf(s.session).obligations) > maxObligations {
			return errTooManyObligations()
		}
		if err := s.meet(now); err != nil {
			return err
		}
	}
	return nil
}

// meet does one round. Actions go before checks, which they may well satisfy.
func (s *settlement) meet(obligations []obligation) error {
	type group struct {
		key     catalog.OID
		isCheck bool
	}
	var order []group
	groups := map[group][]*looseKey{}
	for _, o := range obligations {
		switch o := o.(type) {
		case *duplicateKey:
			if err := o.settle(s.session); err != nil {
				return err
			}
		case *looseKey:
			g := group{o.ID, o.action == noAction}
			if groups[g] = append(groups[g], o); len(groups[g]) == 1 {
				order = append(order, g)
			}
		}
	}
	for _, checks := range []bool{false, true} {
		for _, g := range order {
			if g.isCheck != checks {
				continue
			}
			if err := s.meetGroup(groups[g], checks); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *settlement) meetGroup(keys []*looseKey, isCheck bool) error {
	if isCheck && len(s.queue) > 0 { // let the cascades run out first
		for _, k := range keys {
			s.queue = append(s.queue, k)
		}
		return nil
	}
	// A deferred key may have outlived its constraint, or the descriptors that it was made with.
	if r := findReference(s.session, keys[0].child.ID, keys[0].ID); r != nil {
		return s.settleKeys(r, keys)
	}
	return nil
}

// RequireSettled refuses a statement that would change a table under checks that are still put off.
func RequireSettled(session plug.Session, table *catalog.Relation, statement string) error {
	if slices.ContainsFunc(deferralsOf(session).obligations, func(o obligation) bool { return o.written(session.Catalog()) == table.ID }) {
		return pgerr.New(pgerr.ObjectInUse, `cannot %s "%s" because it has pending trigger events`, statement, table.Name)
	}
	return nil
}

// checkDeferred checks the constraints that the transaction has put off.
func checkDeferred(session plug.Session) error {
	d := deferralsOf(session)
	obligations := d.obligations
	d.obligations = nil
	return checkNow(session, obligations)
}

func checkNow(session plug.Session, obligations []obligation) error {
	if len(obligations) == 0 {
		return nil
	}
	session.Txn().BeginStatement()
	s := settlement{session: session}
	return Error(s.meet(obligations))
}

// Commit checks the deferred constraints and commits. On an error the transaction is rolled back.
func Commit(session plug.Session) error {
	txn := session.Txn()
	if err := checkDeferred(session); err != nil {
		txn.Rollback()
		return err
	}
	_, err := txn.Commit()
	return Error(err)
}

// SetConstraints carries out SET CONSTRAINTS.
func SetConstraints(session plug.Session, statement *pg.ConstraintsSetStmt) error {
	d := deferralsOf(session)
	if len(statement.Constraints) == 0 || d.named == nil {
		d.named = map[catalog.OID]bool{}
	}
	if len(statement.Constraints) == 0 {
		d.all = &statement.Deferred
	}
	for _, name := range statement.Constraints {
		ids, err := deferrableNamed(session, name.GetRangeVar(), statement.Deferred)
		if err != nil {
			return err
		}
		for _, id := range ids {
			d.named[id] = statement.Deferred
		}
	}
	// These stay for the commit too: a rollback to a savepoint could undo what satisfies them now.
	return checkNow(session, slices.DeleteFunc(slices.Clone(d.obligations), func(o obligation) bool {
		id, deferral := o.constraint()
		return isDeferred(session, id, deferral)
	}))
}

// deferrableNamed finds the constraints that a name means: all that have it in the first schema that has any.
func deferrableNamed(session plug.Session, name *pg.RangeVar, mustBeDeferrable bool) (ids []catalog.OID, err error) {
	cat, schemas := session.Catalog(), session.Path().Schemas
	if name.Schemaname != "" {
		schema, err := cat.FindSchema(session.Path(), []string{name.Schemaname})
		if err != nil {
			return nil, err
		}
		schemas = []catalog.OID{schema.ID}
	}
	for _, schema := range schemas {
		for table := range cat.ConstraintsNamed(schema, name.Relname) {
			id, deferral := constraintNamed(table, name.Relname)
			if mustBeDeferrable && !deferral.Deferrable {
				return nil, pgerr.New(pgerr.WrongObjectType, "constraint \"%s\" is not deferrable", name.Relname)
			}
			ids = append(ids, id)
		}
		if ids != nil {
			return ids, nil
		}
	}
	return nil, pgerr.New(pgerr.UndefinedObject, "constraint \"%s\" does not exist", name.Relname)
}

func constraintNamed(table *catalog.Relation, name string) (catalog.OID, catalog.Deferral) {
	for _, key := range table.ForeignKeys {
		if key.Name == name {
			return key.ID, key.Deferral
		}
	}
	for _, index := range table.Indexes {
		if index.Name == name {
			return index.Constraint, index.Deferral
		}
	}
	return 0, catalog.Deferral{}
}
