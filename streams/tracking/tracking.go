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
	"github.com/freshetdb/freshet/sql/plug"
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
	registry.Changes = func(relation *catalog.Relation, mode plug.ChangesMode, ends []plug.Moment) (plug.Request, error) {
		return &request{relation: relation, mode: mode, ends: ends, clock: clock}, nil
	}
	registry.Functions.Add(builtin.Function{
		Schema: "freshet", Name: "position", Result: types.Int8, Volatility: builtin.Stable,
		Scalar: builtin.OnValues(func(call *builtin.Call, _ []types.Value) (types.Value, error) {
			return types.Int(plug.SessionOf(call).Txn().Position()), nil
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
		if !r.Tracked && (r.ID == relation.ID || r.Kind != catalog.View) {
			return pgerr.New(pgerr.ObjectNotInPrerequisiteState, `change tracking is not enabled on %s "%s"`, r.Kind, r.Name).
				WithHint("ALTER TABLE %s SET CHANGE_TRACKING = TRUE", cat.QualifiedName(r))
		}
	}
	return nil
}

func setTracking(session plug.Session, statement *syntax.SetChangeTracking) (string, error) {
	// Whether a change is logged is decided when it commits, so turning tracking on waits for no
	// writer. Turning it off waits for whoever has just found it on.
	mode := lock.AccessExclusive
	if statement.Enabled {
		mode = lock.ShareUpdateExclusive
	}
	relation, err := lockOwned(session, statement.Name, statement.IfExists, mode)
	if relation == nil {
		return "", err
	}
	if statement.View && relation.Kind != catalog.View {
		return "", pgerr.New(pgerr.WrongObjectType, `"%s" is not a view`, relation.Name)
	}
	affected := []*catalog.Relation{relation}
	if statement.Enabled {
		affected = follow.Beneath(session.Catalog(), follow.SelectAll(relation.ID))
	}
	if err := follow.RequireLogged(affected); err != nil {
		return "", err
	}
	for _, r := range affected {
		if r.Tracked == statement.Enabled || r.Kind == catalog.View && r.ID != relation.ID {
			continue
		}
		if err := alter(session, r, mode, func(r *catalog.Relation) { r.Tracked = statement.Enabled }); err != nil {
			return "", err
		}
	}
	return "", nil
}

func setRetention(session plug.Session, statement *syntax.SetRetention) (string, error) {
	table, err := lockOwned(session, statement.Name, statement.IfExists, lock.ShareUpdateExclusive)
	if table == nil {
		return "", err
	}
	if table.Kind == catalog.View {
		return "", pgerr.New(pgerr.WrongObjectType, `"%s" is not a table`, table.Name).WithHint("Set the retention time of the tables beneath the view.")
	}
	return "", alter(session, table, lock.ShareUpdateExclusive, func(r *catalog.Relation) { r.RetentionDays = new(statement.Days) })
}

// lockOwned finds a relation that can be tracked. It gives nil for one that ifExists lets be absent.
func lockOwned(session plug.Session, name *pg.RangeVar, ifExists bool, mode lock.Mode) (*catalog.Relation, error) {
	start := session.Txn().Savepoint()
	relation, err := session.Relation(object.Name(name), lock.AccessShare, 0)
	switch {
	case ifExists && (pgerr.Is(err, pgerr.UndefinedTable) || pgerr.Is(err, pgerr.InvalidSchemaName)):
		session.Notice(pgerr.New(pgerr.SuccessfulCompletion, `relation "%s" does not exist, skipping`, name.Relname))
		return nil, nil
	case err != nil:
		return nil, err
	case !slices.Contains([]catalog.Kind{catalog.Table, catalog.View, catalog.MaterializedView}, relation.Kind):
		return nil, pgerr.New(pgerr.WrongObjectType, `cannot track changes to %s "%s"`, relation.Kind, relation.Name)
	}
	if err := session.Catalog().RequireOwner(session.Role(), relation); err != nil {
		return nil, err
	}
	// Only the owner gets to queue for the stronger lock, and without the weaker, which could deadlock.
	session.Txn().RollbackTo(start)
	return session.Relation(object.Name(name), mode, 0)
}

func alter(session plug.Session, relation *catalog.Relation, mode lock.Mode, change func(*catalog.Relation)) error {
	if err := session.Catalog().RequireOwner(session.Role(), relation); err != nil {
		return err
	}
	if err := session.LockTable(relation.ID, mode); err != nil {
		return err
	}
	edited, err := catalog.Edit[*catalog.Relation](session.Draft(), relation.ID)
	if err != nil {
		return err
	}
	change(edited)
	return session.Registry().Schema.Alter(session, edited)
}
