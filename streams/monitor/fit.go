package monitor

import (
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/follow"
)

// adapt gives the stage that carries a stream over a change to one of its relations, or nil if the
// current one can go on. Its error says why the stream cannot.
func adapt(env Env, s *stream, change tableChange) (next *stage, err error) {
	if s.Def.current().Result != nil {
		next, err = s.Def.adaptResult(env, s, change)
	} else {
		next, err = s.Def.adaptWatch(env, change)
	}
	if next == nil || err != nil {
		return nil, err
	}
	return next, fitTarget(env, s, next, change)
}

func (d *definition) adaptWatch(env Env, change tableChange) (*stage, error) {
	if d.overlooks(env.Catalog(), change) {
		return nil, nil
	}
	if !d.Continue {
		if err := d.checkKept(env, change); err != nil {
			return nil, err
		}
	}
	next, err := d.successor(env)
	if err == nil && (!sameColumns(*d.current(), next) || change.moves()) {
		_, err = d.published(env, next)
	}
	return &next, err
}

// successor is a stage like the current one, over the tables as they now are.
func (d *definition) successor(env Env) (stage, error) {
	next := d.over(env.Catalog().Relation)
	next.Migration = nil
	switch {
	case next.Result != nil:
		same, err := d.resultStage(env, *next.Result)
		if err == nil {
			same.Journal.Keyed = next.Journal.Keyed
			same.Journal.keyBy(keyPositions(next.Journal.Rows))
		}
		return same, err
	case next.Tracking != nil:
		return next, next.newTrackingJournal(env, next.Journal.Rows.Space())
	}
	return next, nil
}

func (d *definition) adaptResult(env Env, s *stream, change tableChange) (*stage, error) {
	cat, old := env.Catalog(), d.current().typed(env.Catalog())
	query, key := *old.Result, d.Key
	if d.Continue {
		query = *refrozen(query, []*catalog.Relation{change.after})
	}
	if column := usedAndGone(cat, query, change.after); column != "" {
		return nil, errHarm(column, harmGone)
	}
	d.Key = nil
	next, err := d.resultStage(env, query)
	if err != nil {
		return nil, err
	}
	if d.Key = key; change.renamesColumn() {
		d.Key = renamed(key, renames(old.Journal.shown(), next.Journal.shown()))
	}
	if err := d.keepKey(old.Journal, next.Journal); err != nil {
		return nil, err
	}
	if target := tableOf(cat, s); target != nil && !d.alters(target, &next) {
		if err := d.keyByTarget(&next, target); err != nil {
			return nil, err
		}
	}
	if sameResult(old, next) {
		return nil, nil
	}
	return &next, d.checkKeptResult(old, next, change)
}

// keepKey gives the next journal the stream's KEY. Without one, it keeps receivers from a change of
// key that nothing forces.
func (d *definition) keepKey(old, next *journal) error {
	switch {
	case d.Key != nil:
		return next.keyByNames(d.Key)
	case !old.Keyed && !d.Continue:
		next.Keyed = false
		next.keyBy(leading(next.Shown))
	}
	return nil
}

// usedAndGone names a column that a table has lost, if a query or a view beneath it needs one.
func usedAndGone(cat *catalog.Catalog, query catalog.Text, table *catalog.Relation) string {
	names := slices.Clip(query.Names)
	for _, relation := range follow.Beneath(cat, query) {
		if relation.Kind() == catalog.ViewKind {
			names = append(names, relation.Query().Names...)
		}
	}
	for _, name := range names {
		for _, column := range name.Columns {
			if name.ID == table.ID && column.Used && table.Position(column.ID) < 0 {
				return column.Name
			}
		}
	}
	return ""
}

// checkKeptResult is checkKept for a result whose columns may have other types.
func (d *definition) checkKeptResult(old, next stage, change tableChange) error {
	for i := 0; !d.Continue && i < old.Journal.Shown; i++ {
		before, after := old.Journal.shown()[i], next.Journal.shown()[i]
		if change.recomputes() && after.TypeID != before.TypeID {
			after.Recomputed++ // rows that are stored otherwise cannot be compared
		}
		if harm := d.harm(before, after); harm != "" {
			return errHarm(before.Name, harm)
		}
	}
	return nil
}

// fitTarget plans what a table target needs for the next stage, or checks that it needs nothing.
func fitTarget(env Env, s *stream, next *stage, change tableChange) error {
	cat, d := env.Catalog(), &s.Def
	target := tableOf(cat, s)
	if target == nil {
		return nil
	}
	if err := d.checkMirrored(next.Source); err != nil {
		return err
	}
	if err := planMigration(env, s, d, next, &change); err != nil || next.Migration == nil || d.alters(target, next) {
		return err
	}
	rows, err := d.published(env, *next)
	if err != nil || next.Result == nil && sameColumns(*d.current(), *next) {
		return err
	}
	// Only the fit matters here, and not the rights of whoever alters the source.
	return newTableStatements(cat, target, rows, d.Debezium).check(env, target)
}

// checkKept makes sure that the columns which a stream reads still give receivers what they expect.
func (d *definition) checkKept(env Env, change tableChange) error {
	for _, old := range change.before.Columns {
		harm := d.harmTo(old, change.after)
		if harm == "" {
			continue
		}
		read, err := d.reads(env, change.before.ID, old.ID)
		if err != nil {
			return err
		}
		if read {
			return errHarm(old.Name, harm)
		}
	}
	return nil
}

const harmGone = "which would be gone"

func errHarm(column, harm string) error { return fmt.Errorf(`it reads column "%s", %s`, column, harm) }

// harmTo says what has become of a column that a stream could not bear, or is empty.
func (d *definition) harmTo(old catalog.Column, table *catalog.Relation) string {
	position := table.Position(old.ID)
	if position < 0 {
		return harmGone
	}
	return d.harm(old, table.Columns[position])
}

func (d *definition) harm(old, column catalog.Column) string {
	switch {
	case jsonKind(column.Type) != jsonKind(old.Type):
		return fmt.Sprintf("whose values would change from %s to %s", jsonKind(old.Type), jsonKind(column.Type))
	case column.Recomputed != old.Recomputed && d.Debezium && d.has(updates):
		return "whose values could change without the updates that the stream promises"
	}
	return ""
}

// jsonKind is what the values of a type are in a message.
func jsonKind(t *types.Type) string {
	switch t = t.Base(); {
	case t.IsComposite():
		return "objects"
	case t.Elem != nil:
		return "arrays of " + jsonKind(t.Elem)
	case t.IsInteger() || t.IsFloat() || t == types.Numeric:
		return "numbers"
	case t == types.Bool:
		return "booleans"
	case t == types.JSON || t == types.JSONB:
		return "JSON"
	}
	return "strings"
}

// reads reports whether the current stage publishes a column, or filters or joins by it.
func (d *definition) reads(env Env, table catalog.OID, id catalog.ColumnID) (read bool, _ error) {
	s := d.current().typed(env.Catalog())
	if s.Query == nil {
		return !d.counts() && s.Source.Position(id) >= 0, nil
	}
	if s.Tracking != nil && table == s.Source.ID && slices.Contains(s.Tracking.By, id) {
		return true, nil
	}
	bound, err := s.bind(env)
	if err != nil {
		return false, err
	}
	used := plan.SetOf(bound.Root.Output()...)
	plan.Walk(bound.Root, func(n plan.Node) { used.AddUses(plan.Exprs(n)...) })
	plan.Walk(bound.Root, func(n plan.Node) {
		if scan, is := n.(*plan.Scan); is && scan.Table.ID == table {
			for _, column := range scan.Columns {
				read = read || column.ID == id && used[column]
			}
		}
	})
	return read, nil
}

// errMisfit refuses a change. Of the statements that can make one, only those that drop a column take CASCADE.
func errMisfit(env Env, s *stream, change tableChange, misfit error) error {
	hint := "Use DROP STREAM " + sessionName(env, s.Extra) + " first, and create the stream again afterwards."
	if len(change.after.Columns) < len(change.before.Columns) {
		hint = "Use DROP COLUMN ... CASCADE to drop the stream too, or first replace it with one that fits."
	}
	return pgerr.New(pgerr.DependentObjectsStillExist, `cannot change %s "%s" because stream "%s" depends on it`,
		change.before.Kind(), change.before.Name, s.Name).
		WithDetail("The stream would no longer fit: %v.", misfit).WithHint("%s", hint)
}
