package sql

import (
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/exec"
	"github.com/freshetdb/freshet/sql/optimize"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/storage/lock"
)

// queryPlan is a bound and optimised query.
type queryPlan struct {
	*plan.Statement
	optimized plan.Node
	// epoch is the plan cache's when the plan was made, or zero if it is good for one use.
	epoch uint64
	// idle is a set of operators that no portal is using, or nil.
	idle  *exec.Program
	slots []slot
}

func (p *queryPlan) holdsFor(s *Session) bool { return p.epoch == s.planEpoch() }

func (p *queryPlan) takeProgram(s *Session) (*exec.Program, error) {
	if program := p.idle; program != nil {
		p.idle = nil
		return program, nil
	}
	return exec.Compile(s, p.optimized)
}

// planStatement leaves a query with a plan whose locks are held, and anything else parsed.
func (s *Session) planStatement(st *statement) error {
	if epoch := s.planEpoch(); st.plan == nil || st.plan.epoch != epoch || st.staleVariables(s) {
		st.plan = nil
		s.plans.find(st, s)
	}
	if st.plan != nil {
		// Waiting for a lock may let in the DDL that makes the plan stale.
		for _, table := range st.plan.Locks {
			if err := s.LockTable(table.Table, table.Mode); err != nil {
				return err
			}
		}
		if st.plan.holdsFor(s) {
			return nil
		}
		st.plan = nil
	}
	if err := st.parse(s); err != nil || !isQuery(st.node()) {
		return err
	}
	return s.makePlan(st, st.simple && s.plans.shape(st) && !st.parsed.Lowered())
}

// makePlan binds and optimises a query, and caches the plan if it can serve again.
func (s *Session) makePlan(st *statement, liftLiterals bool) error {
	cache := &s.plans
	epoch := s.planEpoch()
	cache.readClock.Store(false)
	bound, err := bind.Statement(s, st.node(), bind.Options{ParamTypes: st.params, LiftLiterals: liftLiterals})
	if err != nil {
		return err
	}
	if st.simple && len(bound.Params) > 0 {
		return pgerr.New(pgerr.UndefinedParameter, "there is no parameter $%d", len(bound.Params))
	}
	p := &queryPlan{Statement: bound}
	if p.optimized, err = s.optimize(bound.Root); err != nil {
		return err
	}
	// The binder takes its locks one by one, and the catalog may move on between them. The plan is
	// then right about each table that it has locked, but not worth keeping.
	if !cache.readClock.Load() && epoch == s.planEpoch() {
		p.epoch = epoch
	}
	if cache.shape(st) {
		if !p.matchLiterals(cache.literals) || p.readLiterals(st, cache.literals, s) != nil {
			return s.makePlan(st, false)
		}
		if p.epoch != 0 {
			cache.add(p, st.source.ParseBytes())
		}
	}
	st.plan = p
	return nil
}

func (s *Session) optimize(root plan.Node) (plan.Node, error) {
	if !s.config.optimize {
		return root, nil
	}
	return optimize.Tree(s, root)
}

// refuseWrites keeps a read-only transaction from writing to any table but a temporary one.
func (s *Session) refuseWrites(query *plan.Statement) error {
	if !query.Writes || !s.tx.readOnly {
		return nil
	}
	onlyTemporary := false
	for _, table := range query.Locks {
		if table.Mode == lock.AccessShare {
			continue
		}
		relation := s.Catalog().Relation(table.Table)
		if onlyTemporary = relation != nil && relation.Temporary; !onlyTemporary {
			break
		}
	}
	if onlyTemporary {
		return nil
	}
	return errReadOnly(query.Command)
}
