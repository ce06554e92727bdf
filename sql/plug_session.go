package sql

import (
	"context"
	"math/rand/v2"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/exec"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/segment"
	"github.com/freshetdb/freshet/sql/settings"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/lock"
)

// The methods in this file are what features see of a session.
var _ plug.Session = (*Session)(nil)

// Registry implements [plug.Session].
func (s *Session) Registry() *plug.Registry { return s.engine.registry }

// Context implements [plug.Session].
func (s *Session) Context() context.Context { return s.activity.ctx }

// Txn implements [plug.Session].
func (s *Session) Txn() *storage.Txn { return s.tx.storage }

// Segments implements [plug.Session].
func (s *Session) Segments() *segment.Cache {
	if !s.settings.On(settings.ColumnCache) {
		return nil
	}
	return s.engine.segments
}

// InBlock implements [plug.Session].
func (s *Session) InBlock() bool { return s.tx.block || s.tx.shared }

// Catalog implements [plug.Session].
func (s *Session) Catalog() *catalog.Catalog { return s.draft.Catalog() }

// Draft implements [plug.Session].
func (s *Session) Draft() *catalog.Draft { return s.draft }

// Locals implements [plug.Session].
func (s *Session) Locals() *plug.Locals { return &s.locals }

// Random implements builtin.Seeded.
func (s *Session) Random() *rand.PCG { return &s.random }

// Role implements [plug.Session].
func (s *Session) Role() catalog.OID { return s.config.role }

// Zone implements [types.Env].
func (s *Session) Zone() *time.Location { return s.config.zone }

// Now implements [types.Env].
func (s *Session) Now() time.Time {
	s.plans.readClock.Store(true)
	return s.tx.start
}

// LockTable implements [plug.Session].
func (s *Session) LockTable(table catalog.OID, mode lock.Mode) error {
	if err := s.tx.storage.Lock(s.Context(), lock.Table(uint64(table)), mode, lock.Block); err != nil {
		return write.Error(err)
	}
	s.draft.Refresh()
	return nil
}

// cachedPath is the search path as resolved in one epoch of the plan cache.
type cachedPath struct {
	catalog.Path
	epoch uint64
}

// Path implements [plug.Session].
func (s *Session) Path() catalog.Path {
	if epoch := s.planEpoch(); s.path.epoch != epoch {
		s.path = cachedPath{s.Catalog().NewPath(s.database, s.Role(), s.config.searchPath, s.draft.TemporarySchema(s.database)), epoch}
	}
	return s.path.Path
}

// Relation implements [plug.Session].
func (s *Session) Relation(name []string, mode lock.Mode, need catalog.Privilege) (*catalog.Relation, error) {
	return bind.Relation(s, name, mode, need)
}

// Freeze implements [plug.Session].
func (s *Session) Freeze(query *pg.Node) (catalog.Text, *plan.Statement, error) {
	return bind.Freeze(s, query)
}

// Bind implements [plug.Session].
func (s *Session) Bind(query catalog.Text) (*plan.Statement, error) { return bind.Stored(s, query) }

// Rules implements [plug.Session].
func (s *Session) Rules(table *catalog.Relation) (*plan.Rules, error) {
	s.planEpoch()
	if rules := s.plans.rules[table]; rules != nil {
		return rules, nil
	}
	rules, err := bind.Rules(s, table)
	if err != nil {
		return nil, err
	}
	if s.plans.rules == nil {
		s.plans.rules = map[*catalog.Relation]*plan.Rules{}
	}
	s.plans.rules[table] = rules
	return rules, nil
}

// Compile implements [plug.Session].
func (s *Session) Compile(root plan.Node) (plug.Program, error) {
	optimized, err := s.optimize(root)
	if err != nil {
		return nil, err
	}
	program, err := exec.Compile(s, optimized)
	if err != nil {
		return nil, err
	}
	return program, nil
}

// Memory implements [plug.Session].
func (s *Session) Memory() plug.Memory { return new(exec.Reservation) }

// Exec implements [plug.Session].
func (s *Session) Exec(sql string, params ...*plan.Const) ([][]types.Value, error) {
	st, err := s.newStatement(sql)
	if err != nil || st.source == nil {
		return nil, err
	}
	var args []types.Value
	for _, param := range params {
		st.params, args = append(st.params, param.T), append(args, param.Value)
	}
	rows, err := s.collect(st, args)
	if err != nil {
		return nil, withoutPosition(err)
	}
	return rows, nil
}

// collect runs a statement inside the present one and returns its rows.
func (s *Session) collect(st *statement, args []types.Value) (rows [][]types.Value, err error) {
	const maxNesting = 32
	if s.nesting >= maxNesting {
		return nil, pgerr.New(pgerr.StatementTooComplex, "statements are nested more than %d deep", maxNesting)
	}
	s.nesting++
	defer func() { s.nesting-- }()
	if err := s.describe(st); err != nil {
		return nil, err
	}
	_, err = s.runOnce(st, args, func(batch types.Batch) error {
		for _, i := range batch.Rows {
			row := make([]types.Value, len(batch.Columns))
			for c, column := range batch.Columns {
				row[c] = column.Get(int(i))
			}
			rows = append(rows, row)
		}
		return nil
	})
	return rows, err
}

// runOnce runs a described statement to its end.
func (s *Session) runOnce(st *statement, args []types.Value, emit emitter) (outcome, error) {
	if len(args) != len(st.params) {
		return outcome{}, pgerr.New(pgerr.UndefinedParameter, "there is no parameter $%d", len(args)+1)
	}
	p := s.newPortal(st)
	defer s.closePortal(p)
	p.args = append(p.args, args...)
	return s.runPortal(p, allRows, emit)
}
