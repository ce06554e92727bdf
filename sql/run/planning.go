package run

import (
	"cmp"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/txn"
	"github.com/freshetdb/freshet/storage/lock"
)

// queryPlan is a bound and optimised query.
type queryPlan struct {
	*plan.Statement
	optimized plan.Node
	// memo and meaning are what the plan was made under. A plan that is good for one use has no memo.
	memo    catalog.Memo
	meaning meaning
	slots   []slot
	// bytes estimates the size of the two trees.
	bytes int
	// idle is a set of operators that nobody is using, or nil. idleBytes is what has been paid to keep them.
	idle      *Program
	idleBytes int
}

// meaningOf is what a statement is bound under.
func (f *Frame) meaningOf(st *Statement) meaning {
	m := f.meaning()
	m.formats = cmp.Or(st.formats, m.formats)
	return m
}

// holds reports whether binding a statement again would give the same plan.
func (f *Frame) holds(p *queryPlan, st *Statement) bool {
	return p.meaning == f.meaningOf(st) && f.Draft().Holds(&p.memo)
}

// plan leaves a query with a plan whose locks are held, and anything else parsed.
func (f *Frame) plan(st *Statement) error {
	if st.formats == nil {
		st.formats = f.view.formats
	}
	if st.preparedAt.IsZero() && !st.simple {
		st.preparedAt = f.runner.tx.Start()
	}
	if st.formats != f.view.formats {
		defer f.lookFrom(f.meaningOf(st))()
	}
	if reused, err := f.reusePlan(st); reused || err != nil {
		return err
	}
	st.plan = nil
	if err := f.Parse(st); err != nil || st.kind != planned {
		return err
	}
	liftLiterals := st.simple && f.runner.plans.shape(st) && !st.parsed.Lowered()
	return f.makePlan(st, liftLiterals)
}

// reusePlan locks the tables of the statement's last plan or of a cached one, if either holds.
func (f *Frame) reusePlan(st *Statement) (bool, error) {
	if st.plan == nil || !f.holds(st.plan, st) || f.runner.variables.changedFor(st) {
		st.plan = f.cachedPlan(st)
	}
	if st.plan == nil {
		return false, nil
	}
	for _, table := range st.plan.Locks {
		if err := f.LockTable(table.Table, table.Mode); err != nil {
			return false, err
		}
	}
	// Waiting for a lock may have let in DDL.
	return f.Draft().Holds(&st.plan.memo), nil
}

// cachedPlan finds a plan for a text of the same shape, and reads the statement's values for the
// literals that it lifted.
func (f *Frame) cachedPlan(st *Statement) *queryPlan {
	c := &f.runner.plans
	if !c.shape(st) {
		return nil
	}
	for _, candidate := range c.byShape[string(c.key)] {
		// A literal that does not convert is left to the binder, which words the error.
		if candidate.fits(c.literals) && f.holds(candidate, st) && candidate.readLiterals(st, c.literals, f) == nil {
			return candidate
		}
	}
	return nil
}

// makePlan binds and optimises a query, and caches the plan if it can serve again.
func (f *Frame) makePlan(st *Statement, liftLiterals bool) error {
	cache, p := &f.runner.plans, &queryPlan{meaning: f.meaning()}
	readClock, err := f.ReadsClock(func() (err error) {
		p.memo, err = f.Draft().Remember(func() error { return f.bindPlan(p, st, liftLiterals) })
		return err
	})
	if err != nil {
		return err
	}
	if readClock {
		p.memo = catalog.Memo{}
	}
	if cache.shape(st) {
		if !p.matchLiterals(cache.literals) || p.readLiterals(st, cache.literals, f) != nil {
			return f.makePlan(st, false)
		}
		if !p.Dated && f.Draft().Holds(&p.memo) {
			cache.add(p, p.bytes+len(cache.key))
		}
	}
	st.plan = p
	return nil
}

func (f *Frame) bindPlan(p *queryPlan, st *Statement, liftLiterals bool) (err error) {
	options := bind.Options{ParamTypes: st.params, LiftLiterals: liftLiterals, Now: st.preparedAt, Places: st.forCursor}
	if st.body != nil {
		options.Body = *st.body
	}
	p.Statement, err = bind.Statement(f, st.Node(), options)
	if err != nil {
		return err
	}
	if st.simple && len(p.Params) > 0 {
		return pgerr.New(pgerr.UndefinedParameter, "there is no parameter $%d", len(p.Params))
	}
	if p.optimized, err = f.optimize(p.Root); err != nil {
		return err
	}
	p.bytes = leastPlanBytes + treeBytes(p.Root) + treeBytes(p.optimized)
	return nil
}

// Rules binds a table's defaults, checks and indexes, or finds them cached.
func (f *Frame) Rules(table *catalog.Relation) (*plan.Rules, error) {
	// A descriptor that is not the catalog's may be one that DDL is still changing.
	if f.Catalog().Relation(table.ID) != table {
		return bind.Rules(f, table)
	}
	cache := &f.runner.plans
	if r := cache.rules[table.ID]; r != nil && r.Table == table && r.meaning == f.meaning() &&
		f.Draft().Holds(&r.memo) {
		return r.Rules, nil
	}
	r := &cachedRules{meaning: f.meaning()}
	var err error
	r.memo, err = f.Draft().Remember(func() (err error) {
		r.Rules, err = bind.Rules(f, table)
		return err
	})
	if err != nil {
		return nil, err
	}
	cache.addRules(r)
	return r.Rules, nil
}

// refuseWrites keeps a read-only transaction from writing to any table but a temporary one.
func (f *Frame) refuseWrites(query *plan.Statement) error {
	if !query.Writes || !f.runner.tx.Modes().ReadOnly {
		return nil
	}
	onlyTemporary := false
	for _, table := range query.Locks {
		if table.Mode == lock.AccessShare {
			continue
		}
		relation := f.Catalog().Relation(table.Table)
		onlyTemporary = relation != nil && relation.Temporary
		if !onlyTemporary {
			break
		}
	}
	if onlyTemporary {
		return nil
	}
	return txn.ErrReadOnly(query.Command)
}
