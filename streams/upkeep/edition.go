package upkeep

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/streams/delta"
	"github.com/freshetdb/freshet/streams/follow"
)

// maxEditions bounds the changes of meaning that a keeper can fall behind by. Further ones are merged.
const maxEditions = 256

// edition is a stretch of the logs over which a query means one thing. It has a cursor in each of its tables' logs.
// Ending it adds a second to each, which never moves.
//
// DDL writes only the last edition, under [lockEditions]. The keeper works on the first, and deletes it when it has
// ended and has a successor.
type edition struct {
	ID     catalog.OID `json:"id"`
	Number uint32      `json:"number"`
	// Txn opened the edition at the time Began, when the last commit was After.
	Txn   uint64      `json:"txn"`
	Began time.Time   `json:"began"`
	After kv.Position `json:"after"`
	// Ended is zero while the edition is open. Final says that none is to follow.
	Ended time.Time `json:"ended,omitzero"`
	Final bool      `json:"final,omitempty"`

	terms
	analysis
}

// terms are the parts of a Spec that one edition hands on to the next.
type terms struct {
	Database catalog.OID `json:"database"`
	Role     catalog.OID `json:"role"`
	Periodic bool        `json:"periodic,omitempty"`
}

func (s *Spec) terms() terms { return terms{s.Database, s.Role, s.Periodic} }

func (e *edition) isOpen() bool { return e.Ended.IsZero() }

// The names of cursors are stored.
const endSuffix = "/end"

func (e *edition) cursor(table catalog.OID) string {
	return fmt.Sprintf("upkeep/%d/%d/%d", e.ID, e.Number, table)
}

func (e *edition) dropCursors(txn *storage.Txn) {
	for _, table := range e.Tables {
		txn.DropCursor(e.cursor(table.ID))
		txn.DropCursor(e.cursor(table.ID) + endSuffix)
	}
}

func (e *edition) remove(txn *storage.Txn) error {
	e.dropCursors(txn)
	return cmp.Or(txn.Delete(recordSpace, e.key(editionTag)), txn.Delete(recordSpace, e.key(definitionTag)))
}

func (e *edition) end(env Env) error {
	if e.isOpen() {
		e.Ended = env.Now()
		for _, table := range e.Tables {
			env.Txn().CreateCursor(e.cursor(table.ID)+endSuffix, follow.LogOf(table.ID), nil)
		}
	}
	return writeRecord(env.Txn(), e.key(editionTag), e)
}

// lockEditions is a lock apart from the target's, so that DDL need not wait for a step.
func lockEditions(env Env, id catalog.OID) ([]*edition, error) {
	if err := env.Txn().Lock(env.Context(), lock.Name(uint64(id), "editions"), lock.Exclusive, lock.Block); err != nil {
		return nil, err
	}
	return readEditions(env.Txn().Latest(), id)
}

// succeed opens an edition at this point of the transaction, after some others.
func succeed(env Env, earlier []*edition, next *edition, d definition) error {
	txn := env.Txn()
	if len(earlier) > 0 {
		last := lists.Last(earlier)
		next.Number = last.Number
		retire := func() error { return last.end(env) }
		if last.Txn == txn.ID() || len(earlier) >= maxEditions {
			retire = func() error { return last.remove(txn) }
		}
		if err := retire(); err != nil {
			return err
		}
	}
	next.Number++
	next.Txn, next.Began, next.After = txn.ID(), env.Now(), txn.Store().Position()
	for _, table := range next.Tables {
		if err := env.DDL().Combine(table.ID); err != nil {
			return err
		}
		txn.CreateCursor(next.cursor(table.ID), follow.LogOf(table.ID), nil)
	}
	return cmp.Or(writeRecord(txn, next.key(editionTag), next), writeRecord(txn, next.key(definitionTag), d))
}

// Check refuses a query whose result cannot be kept, and tells the client if it can only be recomputed.
func Check(env Env, spec *Spec) error {
	_, err := check(env, spec)
	return err
}

// Admits is Check without the notice.
func Admits(env Env, spec *Spec) error {
	found, err := analyse(env, spec.Query, spec.terms())
	if err == nil && found.refusal != nil {
		return found.refusal
	}
	return err
}

func check(env Env, spec *Spec) (*study, error) {
	found, err := analyse(env, spec.Query, spec.terms())
	switch {
	case err != nil:
		return nil, err
	case found.refusal != nil:
		return nil, found.refusal
	case found.Reason != "" && !spec.Periodic:
		env.Notice(pgerr.New(pgerr.SuccessfulCompletion,
			"the result will be recomputed and compared after each change, because %s", found.Reason))
	}
	return found, nil
}

// Open is Check, and starts the upkeep at this point of the transaction. It forgets any that went before.
func Open(env Env, spec *Spec) error {
	found, err := check(env, spec)
	if err != nil {
		return err
	}
	if spec.From != 0 && found.Ticks {
		// A position does not say what time it was.
		return pgerr.Unsupported("starting from a past position with a query that reads the clock")
	}
	return startOver(env, spec, found, progress{Initial: spec.Baseline, From: spec.From, Skips: spec.Skips})
}

// Restart is for a target that a statement has just brought up to date. Its keeper goes on from there.
func Restart(env Env, spec *Spec) error {
	found, err := analyse(env, spec.Query, spec.terms())
	if err != nil {
		return err
	}
	return startOver(env, spec, found, progress{})
}

func startOver(env Env, spec *Spec, found *study, start progress) error {
	latest, err := release(env, spec.ID)
	if err != nil {
		return err
	}
	first := &edition{ID: spec.ID, Number: latest, terms: spec.terms(), analysis: found.analysis}
	if err := succeed(env, nil, first, found.definition); err != nil {
		return err
	}
	return writeRecord(env.Txn(), progressKey(spec.ID), start)
}

// End has the keeper finish with what came before this point of the transaction.
func End(env Env, id catalog.OID) error {
	editions, err := lockEditions(env, id)
	if err != nil || len(editions) == 0 {
		return err
	}
	last := lists.Last(editions)
	last.Final = true
	return last.end(env)
}

// Release lets go of all that a target's upkeep holds, and leaves its rows as they are. The same transaction must
// end or replace the job that keeps it up.
func Release(env Env, id catalog.OID) error {
	_, err := release(env, id)
	return err
}

// release gives the number of the latest edition.
func release(env Env, id catalog.OID) (latest uint32, _ error) {
	if err := env.LockTable(id, lock.Exclusive); err != nil {
		return 0, err
	}
	editions, err := lockEditions(env, id)
	if err != nil {
		return 0, err
	}
	txn := env.Txn()
	for _, e := range editions {
		if err := e.remove(txn); err != nil {
			return 0, err
		}
		latest = e.Number
	}
	p, err := readProgress(txn.Latest(), id)
	if err != nil {
		return 0, err
	}
	p.forget(txn)
	p.release(txn, id)
	return latest, txn.Delete(recordSpace, progressKey(id))
}

// Observe starts a new edition of each query whose meaning a statement changes.
func Observe(f *run.Frame, before, _ catalog.Descriptor, _ bool) error {
	relation, isRelation := before.(*catalog.Relation)
	_, isRole := before.(*catalog.Role)
	if !isDefinition(before) && !isRole || isRelation && relation.Temporary {
		return nil
	}
	// Halfway through a statement the catalog may not hold together.
	f.After(func() error {
		all, err := readAllEditions(f.Txn().Latest())
		for _, e := range all {
			if err == nil && e.isOpen() && (isRole || slices.Contains(e.Uses, before.Head().ID)) && !e.holdsIn(f.Catalog()) {
				err = renew(f, e.ID)
			}
		}
		return err
	})
	return nil
}

// renew follows a change of meaning. If the query can no longer be bound, its keeper reports that.
func renew(env Env, id catalog.OID) error {
	editions, err := lockEditions(env, id)
	if err != nil || len(editions) == 0 || lists.Last(editions).Final {
		return err
	}
	last := lists.Last(editions)
	d, err := readDefinition(env.Txn().Latest(), last)
	if err != nil {
		return err
	}
	found, err := analyse(env, d.Query, last.terms)
	switch {
	case err != nil && !delta.IsFault(err):
		return err
	case err != nil:
		return last.end(env)
	case found.refusal != nil && !last.Unfit && found.Sight == last.Sight: // no reader may hold up a policy
		return found.refusal.WithDetail("A materialized view, a data stream or a stream would depend on it.")
	}
	return succeed(env, editions, &edition{ID: id, terms: last.terms, analysis: found.analysis}, found.definition)
}
