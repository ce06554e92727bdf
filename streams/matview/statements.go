package matview

import (
	"fmt"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/upkeep"
)

// create ends with a refresh, from which observe starts the upkeep.
func (s *service) create(f *run.Frame, statement *syntax.CreateMaterializedView) (string, error) {
	written := statement.Standard.Node.GetCreateTableAsStmt()
	view, err := f.DDL().DefineMaterializedView(written, statement.OrReplace)
	if view == nil || err != nil {
		return "", err
	}
	if err := s.setRefresh(f, view.ID, statement.Refresh, follow.ResultSettings(f)); err != nil {
		return "", err
	}
	rows, err := f.DDL().Refresh(view.ID, !written.Into.SkipData)
	if written.Into.SkipData {
		return "", err
	}
	return fmt.Sprintf("SELECT %d", rows), err
}

// alter leaves the rows as they are, for the keeper to bring up to date.
func (s *service) alter(f *run.Frame, statement *syntax.SetRefresh) (string, error) {
	view, err := f.Relation(object.Name(statement.Name), lock.AccessShare, 0)
	switch {
	case statement.IfExists && pgerr.Is(err, pgerr.UndefinedTable):
		f.Notice(pgerr.New(pgerr.SuccessfulCompletion, `relation "%s" does not exist, skipping`, statement.Name.Relname))
		return "", nil
	case err != nil:
		return "", err
	case view.Kind() != catalog.MaterializedViewKind:
		return "", pgerr.New(pgerr.WrongObjectType, `"%s" is not a materialized view`, view.Name)
	}
	if err := f.Catalog().RequireOwner(f.Role(), view); err != nil {
		return "", err
	}
	if err := f.LockTable(view.ID, lock.Exclusive); err != nil {
		return "", err
	}
	if err := s.setRefresh(f, view.ID, statement.Refresh, nil); err != nil {
		return "", err
	}
	return "", restart(f, view.ID)
}

// setRefresh gives a locked view a mode. Without settings it keeps those that it has, or else takes the session's.
func (s *service) setRefresh(env Env, view catalog.OID, clause syntax.Refresh, settings map[string]string) error {
	if extra := refreshOf(env.Catalog(), view); extra != nil {
		old, err := refreshes.Decode(extra)
		if err != nil {
			return err
		}
		if settings == nil {
			settings = old.Def.Settings
		}
		if err := stopRefresh(env, view, extra); err != nil {
			return err
		}
	}
	if clause.Mode == syntax.RefreshDefault || clause.Mode == syntax.RefreshOff {
		return nil
	}
	if settings == nil {
		settings = follow.ResultSettings(env)
	}
	return s.addRefresh(env, definition{View: view, Settings: settings}, clause)
}

func (s *service) addRefresh(env Env, d definition, clause syntax.Refresh) error {
	if err := env.DDL().KeyByContent(d.View); err != nil {
		return err
	}
	r, err := refreshes.New(env, catalog.FreshetSchema, refreshName(d.View))
	if err != nil {
		return err
	}
	// It comes and goes with the view, so it must not keep a role from being dropped.
	r.Owner, r.Def = catalog.BootstrapRole, d
	if clause.Mode == syntax.RefreshEvery {
		if r.Def.Schedule, err = follow.NewSchedule(env, clause, s.clock.Now()); err != nil {
			return err
		}
	}
	if err := upkeep.Check(env, specOf(env.Catalog(), r)); err != nil {
		return err
	}
	return r.Save(env)
}

func stopRefresh(env Env, view catalog.OID, extra *catalog.Extra) error {
	if err := upkeep.Release(env, view); err != nil {
		return err
	}
	return env.DDL().Drop(extra, false)
}

func explainColumns(*run.Frame, *syntax.ExplainMaterializedView) ([]types.Field, error) {
	return object.TextColumns("QUERY PLAN"), nil
}

// explain shows how the view would be kept up ON CHANGE, unless it is on a schedule.
func explain(f *run.Frame, statement *syntax.ExplainMaterializedView) (rows [][]types.Value, _ error) {
	_, query, err := f.Freeze(statement.Standard.Node.GetCreateTableAsStmt().Query)
	if err != nil {
		return nil, err
	}
	lines, err := upkeep.Explain(f, query, statement.Refresh.Mode == syntax.RefreshEvery)
	for _, line := range lines {
		rows = append(rows, []types.Value{types.Of(line)})
	}
	return rows, err
}
