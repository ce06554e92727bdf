package subscribe

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/streams/subscribe/schema"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// maxHeldBytes is how much of the source's log may be kept for a table that has stopped at a conflict.
const maxHeldBytes = 256 << 20

// listed is a listing in which tables are quick to find.
type listed struct {
	*source.Listing
	byName map[source.Name]*source.Table
	byID   map[string]*source.Table
}

func index(listing *source.Listing) *listed {
	l := &listed{listing, map[source.Name]*source.Table{}, map[string]*source.Table{}}
	for _, t := range listing.Tables {
		l.byName[t.Name], l.byID[t.ID] = t, t
	}
	return l
}

// match finds a member's table. The name counts for more than the ID, since a table is often replaced by renaming.
func (l *listed) match(m *member, st *state) *source.Table {
	if t := l.byName[m.Name]; t != nil {
		return t
	}
	if t := l.byID[m.Shape.ID]; t != nil && st.named(t.Name) == nil {
		return t
	}
	return nil
}

// followRename gives a member its table's new name. A copy takes that too, if it is free.
func (r roster) followRename(m *member, t *source.Table) {
	if local := r.Catalog().Relation(m.Table); m.Name != t.Name && local != nil && local.ReadOnly() {
		_ = r.Attempt(func() error { return r.Rename(m.Table, t.Name) })
	}
	m.Name = t.Name
}

// reconcile brings the members in line with a survey that the copy has reached.
func (j *job) reconcile(r roster, s *survey) error {
	found, names := index(s.listing), map[source.Name]bool{}
	for _, m := range j.members {
		before, t := *m, found.match(m, j.state)
		if t == nil && m.State == skipped {
			if err := r.dismiss(m); err != nil {
				return err
			}
			continue
		}
		if m.State == stopped && m.Resume != "" && s.RetainedBytes > maxHeldBytes {
			m.Resume, m.Error = "", m.Error+" The source has since let go of its changes, so only RESYNC TABLE will do."
		}
		err := j.review(r, m, t)
		if err == nil && *m != before {
			err = j.save(r.Txn(), m)
		}
		if err != nil {
			return err
		}
		names[m.Name] = true
	}
	for _, t := range s.listing.Tables {
		if r.def.Form == allTables && !names[t.Name] {
			if err := r.enrol(t, appendRows, func(m *member) error { return j.place(r, m, t) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// review brings one member in line with its table, which is nil if that is gone. The caller saves it.
func (j *job) review(r roster, m *member, t *source.Table) error {
	if t != nil {
		r.followRename(m, t)
	}
	switch {
	case m.State == skipped:
		return j.place(r, m, t)
	case m.State == stopped && !m.Awaits:
	case r.Catalog().Relation(m.Table) == nil:
		j.stopMember(m, schema.ErrDropped, "Use ALTER SUBSCRIPTION ... RESYNC TABLE to make it again, or DROP TABLE.")
	case t == nil:
		j.await(m, pgerr.New(pgerr.UndefinedTable, "table %s has been dropped at the source, or is no longer published", m.Name))
	case t.Unfit != nil:
		j.await(m, t.Unfit)
	case m.State == stopped:
		m.copyAgain(mendRows, false)
	case m.State == copying && m.Fill != replayLog:
		m.Following = m.Following && t.ID == m.Shape.ID
	case !sameShape(m.Shape, t):
		return j.migrate(r.Editor, m, t)
	}
	return nil
}

// place gives a table that FOR ALL TABLES has come upon a copy, or else says why not.
func (j *job) place(r roster, m *member, t *source.Table) error {
	if t.Unfit != nil {
		return r.skip(m, t.Unfit)
	}
	placed := *m
	placed.Shape, placed.Fill = t, appendRows
	switch err := r.Attempt(func() error { return r.attach(&placed) }); {
	case isLasting(err):
		return r.skip(m, err)
	case err != nil:
		return err
	}
	*m = placed
	return nil
}

func (j *job) await(m *member, cause error) {
	if !m.Awaits || m.Error != explain(cause) {
		j.stopMember(m, cause, "")
		m.Awaits = true
	}
}

// sameShape compares what is stored of two.
func sameShape(a, b *source.Table) bool {
	one, err := json.Marshal(a)
	other, otherErr := json.Marshal(b)
	return cmp.Or(err, otherErr) == nil && bytes.Equal(one, other)
}

// sameLayout reports whether rows of one shape have the fields of another.
func sameLayout(a, b *source.Table) bool {
	return slices.EqualFunc(a.Columns, b.Columns, func(a, b source.Column) bool {
		return a.Name == b.Name && a.SourceType == b.SourceType
	})
}

// migrate has a member that follows take a new shape: at once if the rows can stay, and else with its next copy.
func (j *job) migrate(e schema.Editor, m *member, t *source.Table) error {
	migration, local := schema.Compare(m.Shape, t), e.Catalog().Relation(m.Table)
	if local != nil && migration.NeedsCopy(local) {
		m.copyAgain(mendRows, t.ID == m.Shape.ID)
		return nil
	}
	err := e.Attempt(func() error { return e.Migrate(m.Table, migration, nil) })
	switch {
	case err == nil:
		m.Shape = t
	case isLasting(err):
		j.stopMember(m, errMigration(err), resyncAdvice)
		return nil
	}
	return err
}

func errMigration(cause error) error {
	failure := pgerr.From(cause)
	failure.Message = "the source's change to the table cannot be made here: " + failure.Message
	return failure
}
