package upkeep

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/streams/delta"
	"github.com/freshetdb/freshet/streams/delta/reduce"
	"github.com/freshetdb/freshet/streams/follow"
)

// compiled is all that the steps of one edition run. They need no locks on the query's tables: each reads a view,
// which goes on showing even a table that is dropped meanwhile.
type compiled struct {
	number uint32
	opener uint64
	// catalog is the version under which the role's rights were checked.
	catalog *catalog.Catalog
	// tables are the edition's own copies, and routines those of its copies that are looked up as it runs.
	tables   []*catalog.Relation
	routines catalog.Copies
	target   Target

	// circuit is nil if the query is recomputed: by present on the newest rows, or else by past.
	circuit       *delta.Circuit
	shape         string
	present, past *run.Program

	// running is the step whose difference the results go to.
	running *step
}

// compile readies the first edition. It gives nil if it has changed the editions, which must be committed first.
func (k *Keeper) compile(f *run.Frame) (*compiled, error) {
	editions, err := readEditions(f.Txn().Latest(), k.spec.ID)
	if err != nil {
		return nil, err
	}
	var now *study
	if len(editions) == 0 || !lists.Last(editions).Final {
		if now, err = k.review(f, editions); err != nil {
			return nil, err
		}
	}
	if changed, err := k.amend(f, editions, now); changed || err != nil {
		return nil, err
	}
	e := editions[0]
	d, err := readDefinition(f.Txn().Latest(), e)
	if err != nil {
		return nil, err
	}
	c := &compiled{number: e.Number, opener: e.Txn, catalog: catalog.Latest(f.Txn().Store())}
	if e.Reason != "" && e.isOpen() {
		if c.present, err = f.Compile(now.bound.Root); err != nil {
			return nil, err
		}
	}
	query, err := c.compileCopies(f, e, d)
	if err != nil {
		return nil, err
	}
	if k.spec.Table != nil {
		c.target, err = newTableTarget(f, k.spec.Table)
	} else {
		c.target, err = k.spec.NewTarget(f, query)
	}
	return c, err
}

// review binds the query as things are now, which checks the role's rights. If that fails in another way, the
// editions that have ended may still be finished, and it gives nil.
func (k *Keeper) review(env Env, editions []*edition) (*study, error) {
	if err := lockTogether(env, follow.Beneath(env.Draft().Catalog(), k.spec.Query)); err != nil {
		return nil, err
	}
	now, err := analyse(env, k.spec.Query, k.spec.terms())
	if err == nil || len(editions) == 0 || editions[0].isOpen() || k.rebuild != nil ||
		pgerr.From(err).Code == pgerr.InsufficientPrivilege {
		return now, err
	}
	if p, readErr := readProgress(env.Txn().Latest(), k.spec.ID); readErr != nil || p.Finished {
		return nil, cmp.Or(readErr, err)
	}
	return nil, nil
}

// amend opens an edition where no statement has: for a target that has none, for a state that cannot be used, and
// for DDL that could not see this target because they were committed side by side.
func (k *Keeper) amend(env Env, editions []*edition, now *study) (changed bool, _ error) {
	switch {
	case now == nil && k.rebuild != nil:
		return false, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "a stream that has ended cannot be loaded again")
	case now == nil:
		return false, nil
	case len(editions) == 0 || k.rebuild != nil:
		return true, k.startAnew(env, now)
	}
	last := lists.Last(editions)
	if last.isOpen() && last.Meaning == now.Meaning && last.Sight == now.Sight && last.terms == k.spec.terms() {
		return false, nil
	}
	locked, err := lockEditions(env, k.spec.ID)
	if err != nil || !slices.EqualFunc(locked, editions, sameEdition) {
		return true, err
	}
	return true, succeed(env, editions, &edition{ID: k.spec.ID, terms: k.spec.terms(), analysis: now.analysis}, now.definition)
}

func sameEdition(a, b *edition) bool {
	return a.Txn == b.Txn && a.Ended.Equal(b.Ended) && a.Final == b.Final
}

func (k *Keeper) startAnew(env Env, now *study) error {
	if err := env.LockTable(k.spec.ID, lock.Exclusive); err != nil {
		return err
	}
	// The statement that had the lock may have released the target for good.
	view, err := k.task.View()
	if err != nil {
		return err
	}
	view.Release()
	p, err := readProgress(env.Txn().Latest(), k.spec.ID)
	if err != nil {
		return err
	}
	if k.rebuild != nil && *k.rebuild != "" {
		now.Reason, now.Ticks = *k.rebuild, true
	}
	return startOver(env, k.spec, now, progress{Published: p.Published, Initial: p.Initial, Skips: p.Skips})
}

// compileCopies binds the query over the edition's copies, and makes what follows or recomputes it.
func (c *compiled) compileCopies(f *run.Frame, e *edition, d definition) (*plan.Statement, error) {
	defer f.Draft().Assume(f.Role(), d.Copies)()
	for _, table := range e.Tables {
		c.tables = append(c.tables, f.Catalog().Relation(table.ID))
	}
	if slices.ContainsFunc(d.Copies, func(d catalog.Descriptor) bool { _, is := d.(*catalog.Routine); return is }) {
		c.routines = slices.DeleteFunc(slices.Clone(d.Copies), func(d catalog.Descriptor) bool {
			_, isRelation := d.(*catalog.Relation)
			return isRelation
		})
	}
	query, err := f.Bind(d.Query)
	if err != nil {
		return nil, err
	}
	switch query.Root, _ = asWorker(query.Root, d.User); {
	case e.Periodic:
		return query, nil
	case e.Reason != "":
		c.past, err = f.Compile(follow.Replace(query.Root, c.pastScanOf))
		return query, err
	}
	c.circuit, err = delta.Build(f, query.Root, func(batch *types.Batch) error {
		return c.running.gather(batch, delta.Weights(batch))
	})
	if _, isUnfit := errors.AsType[*reduce.Unfit](err); isUnfit {
		return nil, errOtherCircuit()
	} else if err != nil {
		return nil, err
	}
	c.shape = digest(fmt.Appendln(nil, delta.Version, c.circuit.Describe()))
	return query, nil
}

func errOtherCircuit() error {
	return pgerr.New(pgerr.DataCorrupted, "the stored state of a live query is that of another release's circuit")
}

// isOutdated reports whether a step must compile again, given its first edition and its view's catalog.
func (c *compiled) isOutdated(e *edition, cat *catalog.Catalog) bool {
	return c.number != e.Number || c.opener != e.Txn ||
		cat != c.catalog && slices.ContainsFunc(slices.Concat(e.Uses, rolesBehind(cat, e.Role, e.Uses)), func(id catalog.OID) bool {
			table := cat.Relation(id)
			return cat.Get(id) != c.catalog.Get(id) ||
				c.present != nil && table != nil && !slices.Equal(cat.Tree(table), c.catalog.Tree(table))
		})
}

// lockTogether never waits for one relation while it holds another, so that background work cannot
// make a client's DDL the victim of a deadlock.
func lockTogether(env Env, relations []*catalog.Relation) error {
	txn := env.Txn()
	for start := txn.Savepoint(); ; txn.RollbackTo(start) {
		busy := slices.IndexFunc(relations, func(relation *catalog.Relation) bool {
			return txn.Lock(env.Context(), lock.Table(uint64(relation.ID)), lock.AccessShare, lock.NoWait) != nil
		})
		if busy < 0 {
			return nil
		}
		txn.RollbackTo(start)
		if err := env.LockTable(relations[busy].ID, lock.AccessShare); err != nil {
			return err
		}
	}
}
