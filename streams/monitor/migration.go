package monitor

import (
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// migration is what a table target needs between one stage and the next. The runner does it when it
// gets there, in one transaction, so a backlog is always written to the columns that it was made for.
type migration struct {
	// Renamed, Dropped and Defaults say what became of the published columns. A default is the value
	// that the source's old rows got in a new column, as text.
	Renamed  map[string]string `json:"renamed,omitempty"`
	Dropped  []string          `json:"dropped,omitempty"`
	Defaults map[string]string `json:"defaults,omitempty"`
	// Level says that the rows may differ in ways that no log tells of.
	Level bool `json:"level,omitempty"`
}

// mirrors reports whether a table target is meant to equal what a stage reads.
func (d *definition) mirrors(s *stage) bool {
	return d.Debezium && d.has(inserts) && d.has(updates) && d.has(deletes) && s.Query == nil
}

// alters reports whether the stream changes a target, which may be nil, to fit a stage.
func (d *definition) alters(target *catalog.Relation, s *stage) bool {
	return target != nil && target.ID == d.Made && (d.Continue || s.Result != nil && d.mirrors(s))
}

// renames pairs the names of columns that have kept their places.
func renames(before, after []catalog.Column) map[string]string {
	pairs := map[string]string{}
	for i := range min(len(before), len(after)) {
		if before[i].Name != after[i].Name {
			pairs[before[i].Name] = after[i].Name
		}
	}
	return pairs
}

func renamed(names []string, pairs map[string]string) (now []string) {
	for _, name := range names {
		if other, found := pairs[name]; found {
			name = other
		}
		now = append(now, name)
	}
	return now
}

// planMigration gives the next stage of a stream into a table its migration, if it needs one. was is the
// definition of the current stage, and change is nil for a REPLACE.
func planMigration(env Env, s *stream, was *definition, next *stage, change *tableChange) error {
	if tableOf(env.Catalog(), s) == nil {
		return nil
	}
	before, err := was.published(env, was.current().typed(env.Catalog()))
	if err != nil {
		return err
	}
	after, err := s.Def.published(env, next.typed(env.Catalog()))
	if err != nil {
		return err
	}
	m := &migration{}
	switch {
	case !s.Def.mirrors(next):
	case next.Result != nil:
		m.Level = s.Def.InitialScan
	case change == nil:
		m.Level = was.InitialScan
	default:
		m.Level = change.rewrites(next.Source)
	}
	if m.Level || !sameRows(before, after) {
		next.Migration = m
	}
	if change != nil && change.renamesColumn() && len(before.Columns) == len(after.Columns) {
		m.Renamed = renames(before.Columns, after.Columns)
		return nil
	}
	for _, column := range before.Columns {
		if after.Column(column.Name) == nil && (change != nil || m.Level) {
			m.Dropped = append(m.Dropped, column.Name)
		}
	}
	if change == nil {
		return nil
	}
	return m.noteDefaults(*change)
}

// rewrites reports whether a change may have given the columns that a stream sees values that no log has.
func (c tableChange) rewrites(seen *catalog.Relation) bool {
	return c.before.Space() != c.after.Space() && slices.ContainsFunc(seen.Columns, func(column catalog.Column) bool {
		old, now := c.before.Position(column.ID), c.after.Position(column.ID)
		return old < 0 || c.before.Columns[old].Recomputed != c.after.Columns[now].Recomputed
	})
}

func sameRows(a, b *catalog.Relation) bool {
	same := func(a, b catalog.Column) bool { return a.Name == b.Name && a.TypeID == b.TypeID && a.Mod == b.Mod }
	return slices.EqualFunc(a.Columns, b.Columns, same) && slices.Equal(keyNames(a), keyNames(b))
}

// noteDefaults records the values that a table's old rows have in the columns that it has gained.
func (m *migration) noteDefaults(change tableChange) error {
	m.Defaults = map[string]string{}
	for _, column := range change.after.Columns {
		if column.Missing == nil || change.before.Position(column.ID) >= 0 {
			continue
		}
		value, err := column.Type.LoadStored(string(column.Missing))
		if err != nil {
			return err
		}
		m.Defaults[column.Name] = column.Type.Text(types.UTC, value)
	}
	return nil
}

// nameIn is what a column of the oldest stage is called in a target that its owner may already have
// altered to fit later stages. It is empty for one that has been dropped from both.
func (d *definition) nameIn(target *catalog.Relation, name string) string {
	now := name
	for _, later := range d.Stages[1:] {
		switch m := later.Migration; {
		case target.Column(now) != nil || m == nil:
		case slices.Contains(m.Dropped, now):
			return ""
		default:
			now = renamed([]string{now}, m.Renamed)[0]
		}
	}
	if target.Column(now) == nil {
		return name
	}
	return now
}

// migrate is the first step of a stage that has a migration.
func (r *runner) migrate() error {
	if r.table == nil || r.stage.Migration == nil {
		return r.commit(r.progress.migrated(), nil) // the stream has been redirected or replaced since
	}
	err := r.migrateTarget(false)
	if err != nil && r.stage.Migration.Level && r.stream.Def.mirrors(&r.stage) && refusesRows(pgerr.From(err).Code) {
		return r.migrateTarget(true) // the source has all that is lost by that
	}
	return err
}

// refusesRows reports whether an error is about the rows that a table has.
func refusesRows(code pgerr.Code) bool {
	return code[:2] == "22" || code[:2] == "23" || code == pgerr.CannotCoerce
}

func (r *runner) migrateTarget(emptyFirst bool) error {
	return r.commit(r.progress.migrated(), func(f *run.Frame) error {
		d := &r.stream.Def
		rows, err := d.published(f, r.stage)
		if err != nil {
			return err
		}
		target, err := openTarget(f, r.stream, r.table)
		if err != nil {
			return err
		}
		shared := sharesTarget(f.Catalog(), r.stream, target)
		if d.alters(target, &r.stage) {
			change := alteration{env: f, target: target.ID, rows: rows, emptied: emptyFirst && !shared}
			if err := change.apply(r.stage.Migration, d.Debezium); err != nil {
				return err
			}
		}
		if !r.stage.Migration.Level || !d.mirrors(&r.stage) {
			return nil
		}
		return r.level(f, newTableStatements(f.Catalog(), f.Catalog().Relation(target.ID), rows, true), shared)
	})
}
