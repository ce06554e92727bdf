// Package tracking is change tracking: the statements that turn it on and set how long changes are
// kept, and the CHANGES clause that reads them.
//
// Tracking is a flag in a table's descriptor, which keeps its log on. Storage does the trimming.
package tracking

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/object"
)

// Register adds the statements, the CHANGES clause and freshet.position().
func Register(registry *plug.Registry, clock follow.Clock) {
	plug.HandleCommand(registry, setTracking)
	plug.HandleCommand(registry, setRetention)
	registry.Changes = func(relation *catalog.Relation, mode plan.ChangesMode, ends []plan.Moment) (run.Request, error) {
		return &request{relation: relation, mode: mode, ends: ends, clock: clock}, nil
	}
	registry.AddFunctions(run.Function{
		Function: builtin.Function{Schema: "freshet", Name: "position", Result: types.Int8, Volatility: builtin.Stable},
		ScalarIn: run.OnValues(func(f *run.Frame, _ []types.Value) (types.Value, error) {
			return types.Int(f.Txn().Position()), nil
		}),
	})
}

// Require checks that tracking is on for a relation, and for a view also for the tables beneath.
func Require(cat *catalog.Catalog, relation *catalog.Relation) error {
	beneath := follow.Beneath(cat, follow.SelectAll(relation.ID))
	if err := follow.RequireLogged(beneath); err != nil {
		return err
	}
	for _, r := range beneath {
		if !r.Tracked && (r.ID == relation.ID || r.Kind() != catalog.ViewKind) {
			return pgerr.New(pgerr.ObjectNotInPrerequisiteState, `change tracking is not enabled on %s "%s"`,
				r.Kind(), r.Name).
				WithHint("ALTER TABLE %s SET CHANGE_TRACKING = TRUE", cat.QualifiedName(r))
		}
	}
	return nil
}

func setTracking(f *run.Frame, statement *syntax.SetChangeTracking) (string, error) {
	// Whether a change is logged is decided when it commits, so turning tracking on waits for no
	// writer. Turning it off waits for whoever has just found it on.
	mode := lock.AccessExclusive
	if statement.Enabled {
		mode = lock.ShareUpdateExclusive
	}
	relation, err := lockOwned(f, statement.Name, statement.IfExists, mode)
	if relation == nil {
		return "", err
	}
	if statement.View && relation.Kind() != catalog.ViewKind {
		return "", pgerr.New(pgerr.WrongObjectType, `"%s" is not a view`, relation.Name)
	}
	affected := []*catalog.Relation{relation}
	if statement.Enabled {
		affected = follow.Beneath(f.Catalog(), follow.SelectAll(relation.ID))
	}
	if err := follow.RequireLogged(affected); err != nil {
		return "", err
	}
	for _, r := range affected {
		if r.Tracked == statement.Enabled || r.Kind() == catalog.ViewKind && r.ID != relation.ID {
			continue
		}
		if err := alter(f, r, mode, func(r *catalog.Relation) { r.Tracked = statement.Enabled }); err != nil {
			return "", err
		}
	}
	return "", nil
}

func setRetention(f *run.Frame, statement *syntax.SetRetention) (string, error) {
	table, err := lockOwned(f, statement.Name, statement.IfExists, lock.ShareUpdateExclusive)
	if table == nil {
		return "", err
	}
	if table.Kind() == catalog.ViewKind {
		return "", pgerr.New(pgerr.WrongObjectType, `"%s" is not a table`, table.Name).
			WithHint("Set the retention time of the tables beneath the view.")
	}
	return "", alter(f, table, lock.ShareUpdateExclusive, func(r *catalog.Relation) {
		r.RetentionDays = new(statement.Days)
	})
}

// lockOwned finds a relation that can be tracked. It gives nil for one that ifExists lets be absent.
func lockOwned(env Env, name *pg.RangeVar, ifExists bool, mode lock.Mode) (*catalog.Relation, error) {
	start := env.Txn().Savepoint()
	relation, err := env.Relation(object.Name(name), lock.AccessShare, 0)
	switch {
	case ifExists && (pgerr.Is(err, pgerr.UndefinedTable) || pgerr.Is(err, pgerr.InvalidSchemaName)):
		env.Notice(pgerr.New(pgerr.SuccessfulCompletion, `relation "%s" does not exist, skipping`, name.Relname))
		return nil, nil
	case err != nil:
		return nil, err
	case !slices.Contains([]catalog.Kind{catalog.TableKind, catalog.ViewKind, catalog.MaterializedViewKind},
		relation.Kind()):
		return nil, pgerr.New(pgerr.WrongObjectType, `cannot track changes to %s "%s"`, relation.Kind(), relation.Name)
	}
	if err := env.Catalog().RequireOwner(env.Role(), relation); err != nil {
		return nil, err
	}
	// Only the owner gets to queue for the stronger lock, and without the weaker, which could deadlock.
	env.Txn().RollbackTo(start)
	return env.Relation(object.Name(name), mode, 0)
}

func alter(env Env, relation *catalog.Relation, mode lock.Mode, change func(*catalog.Relation)) error {
	if err := env.Catalog().RequireOwner(env.Role(), relation); err != nil {
		return err
	}
	if err := env.LockTable(relation.ID, mode); err != nil {
		return err
	}
	edited, err := catalog.Edit[*catalog.Relation](env.Draft(), relation.ID)
	if err != nil {
		return err
	}
	change(edited)
	return env.DDL().Alter(edited)
}
