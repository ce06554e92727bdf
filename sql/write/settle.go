package write

import (
	"cmp"
	"context"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
)

// Finish ends a statement's writes: it carries out the actions of foreign keys, and checks the
// constraints that are not deferred.
func (w *Writer) Finish() error {
	defer w.Reset()
	if err := cmp.Or(w.Flush(), w.collectPending()); err != nil || w.pending.len == 0 {
		return err
	}
	s := settlement{env: w.env, deferred: w.env.Deferred(), queue: w.pending}
	w.pending = taskList{}
	return Error(s.run())
}

// settlement meets tasks, and those that meeting them gives rise to, round by round. A long
// chain of cascades therefore needs no recursion.
type settlement struct {
	env Env
	// deferred takes the tasks that may wait. If it is nil, none may.
	deferred *Deferred
	queue    taskList
	writers  map[*catalog.Relation]*Writer
}

// keyGroup is the tasks of one round that are one foreign key's checks, or else its actions.
type keyGroup struct {
	constraint, child catalog.OID
	isCheck           bool
	writes            bool // some task changes children
}

func (g keyGroup) has(t *task) bool {
	return (t.kind == missingParent || t.kind == lostParent) && t.constraint == g.constraint && (t.action == noAction) == g.isCheck
}

func (s *settlement) writer(table *catalog.Relation) (w *Writer, err error) {
	w = s.writers[table]
	if w != nil {
		return w, nil
	}
	if s.writers == nil {
		s.writers = map[*catalog.Relation]*Writer{}
	}
	w, err = New(s.env, table)
	s.writers[table] = w
	return w, err
}

func (s *settlement) run() (err error) {
	defer s.queue.discard()
	for err == nil && s.queue.len > 0 {
		round := s.queue
		s.queue = taskList{}
		err = s.meet(&round)
		round.discard()
	}
	return err
}

// each is taskList.each for a statement that may be cancelled.
func (s *settlement) each(tasks *taskList, visit func(*task) error) error {
	ctx := s.env.Context()
	return tasks.each(func(t *task) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return visit(t)
	})
}

// meet does one round. Actions go before checks, which they may well satisfy.
func (s *settlement) meet(tasks *taskList) error {
	groups, err := s.sortOut(tasks)
	for _, checks := range []bool{false, true} {
		for _, g := range groups {
			if err == nil && g.isCheck == checks {
				err = s.meetGroup(tasks, g)
			}
		}
	}
	return err
}

// sortOut puts off what may wait, checks the duplicate keys, and returns the groups of the other tasks.
func (s *settlement) sortOut(tasks *taskList) (groups []keyGroup, err error) {
	err = s.each(tasks, func(t *task) error {
		switch {
		case s.deferred != nil && s.deferred.defers(t.constraint, t.deferral):
			return s.deferred.checks.add(s.env.Txn(), t)
		case t.kind == firing:
			return nil
		case t.kind == duplicateKey:
			return checkDuplicate(s.env, t)
		case t.kind == excludedKey:
			return s.checkExcluded(t)
		}
		n := slices.IndexFunc(groups, func(g keyGroup) bool { return g.has(t) })
		if n < 0 {
			n = len(groups)
			groups = append(groups, keyGroup{constraint: t.constraint, child: t.table, isCheck: t.action == noAction})
		}
		groups[n].writes = groups[n].writes || changesChildren(t.action)
		return nil
	})
	return groups, err
}

func (s *settlement) meetGroup(tasks *taskList, g keyGroup) error {
	if g.isCheck && s.queue.len > 0 { // let the cascades run out first
		return s.each(tasks, func(t *task) error {
			if !g.has(t) {
				return nil
			}
			return s.queue.add(s.env.Txn(), t)
		})
	}
	// A deferred key may have outlived its constraint, or the descriptors that it was made with.
	if r := findReference(s.env, g.child, g.constraint); r != nil {
		return s.settleKeys(r, tasks, g)
	}
	return nil
}

func checkDuplicate(env Env, t *task) error {
	table := env.Catalog().Relation(t.table)
	if table == nil {
		return nil
	}
	n := slices.IndexFunc(table.Indexes(), func(x catalog.Index) bool { return x.Constraint == t.constraint })
	if n < 0 {
		return nil
	}
	index := &table.Indexes()[n]
	holders, err := countHolders(env.Txn(), index.Space, []byte(t.key))
	if holders > 1 {
		return errDuplicateKey(env, table, index, t.detail)
	}
	return err
}
