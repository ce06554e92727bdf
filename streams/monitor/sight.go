package monitor

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/streams/delta"
	"github.com/freshetdb/freshet/streams/upkeep"
)

// A stage that watches its tables reads their logs as they are, so its owner must see every row and column. Any
// other owner's stream follows a result, whose query the binder holds to policies and column privileges.

// hiddenFrom finds a table that the stage watches, and of which a role cannot read all.
func (s stage) hiddenFrom(cat *catalog.Catalog, role catalog.OID) *catalog.Relation {
	for _, table := range s.tables() {
		if live := cat.Relation(table.ID); live != nil && !s.Cleared && !cat.SeesAll(role, live) {
			return live
		}
	}
	return nil
}

// authorize checks that a role may have the stage's changes.
func (s stage) authorize(cat *catalog.Catalog, role catalog.OID) error {
	for _, id := range s.reads(cat) {
		if live := cat.Relation(id); live != nil {
			if err := cat.AuthorizeColumns(role, live, catalog.Select); err != nil {
				return err
			}
		}
	}
	if table := s.hiddenFrom(cat, role); table != nil {
		return pgerr.New(pgerr.InsufficientPrivilege,
			"permission denied: the owner can no longer read all rows and columns of %s %s", table.Kind(), table.Name)
	}
	return nil
}

// asResult gives a stage that follows what a watching one reads. Under its key, an update is not taken for an insert.
func (d *definition) asResult(env Env, watching stage) (stage, error) {
	if watching.Tracking != nil {
		return stage{}, pgerr.Unsupported("TRACK_BY for a role that cannot read all rows and columns of the tables")
	}
	query := watching.Query
	if query == nil {
		all := frozen(watching.Source, watching.Source.Name)
		for i := range all.Columns {
			all.Columns[i].Used = true
		}
		query = &catalog.Text{
			SQL: "SELECT * FROM " + syntax.QuoteName(watching.Source.Name), Settled: true, Names: []catalog.FrozenName{all},
		}
	}
	return d.keyedStage(env, *query, true)
}

// narrowsSight reports whether a change may hide rows or columns from somebody.
func narrowsSight(before, after catalog.Descriptor) bool {
	switch was := before.(type) {
	case *catalog.Role:
		return after != nil
	case *catalog.Relation:
		is, _ := after.(*catalog.Relation)
		return is != nil && (is.RowSecurity().Enabled || was.Owner != is.Owner || !slices.Equal(was.Grants, is.Grants) ||
			slices.ContainsFunc(is.Columns, func(column catalog.Column) bool { return column.Grants != nil }))
	}
	return false
}

// observeSight moves on to a result each stream whose owner has, with this transaction, ceased to see all.
func observeSight(f *run.Frame, before, after catalog.Descriptor, _ bool) error {
	if !narrowsSight(before, after) {
		return nil
	}
	f.After(func() error {
		for _, extra := range slices.Collect(f.Catalog().Extras(string(streams))) {
			s, err := streams.Decode(extra)
			if err == nil && losesSight(f, s) {
				err = f.AsWorker(f.Catalog().DatabaseOf(extra), s.Owner, func() error { return followResult(f, s.ID) })
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return nil
}

// losesSight leaves out a stream whose owner did not see all before, since its backlog may have hidden rows.
func losesSight(env Env, s *stream) bool {
	now, committed := s.Def.current(), catalog.Latest(env.Txn().Store())
	return !s.Def.draining() && now.Tracking == nil && now.hiddenFrom(env.Catalog(), s.Owner) != nil &&
		(committed.Get(s.ID) == nil || now.hiddenFrom(committed, s.Owner) == nil)
}

// followResult leaves as it is a stream whose owner could not make it anew. Its runner then suspends it.
func followResult(env Env, id catalog.OID) error {
	s, err := streams.Edit(env, id)
	if err != nil {
		return err
	}
	cat := env.Catalog()
	next, err := s.Def.asResult(env, *s.Def.current())
	if err == nil {
		err = upkeep.Admits(env, next.spec(cat, s))
	}
	if err != nil {
		if delta.IsFault(err) {
			return nil
		}
		return err
	}
	if err := planMigration(env, s, &s.Def, &next, nil); err != nil {
		return err
	}
	for i := range s.Def.Stages {
		s.Def.Stages[i].Cleared = true
	}
	return saveWith(env, s, next, true)
}
