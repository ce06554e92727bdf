package monitor

import (
	"fmt"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/sink"
)

// checkFit says why a stream cannot go on after a change to one of its tables, if it cannot.
func checkFit(env Env, s *stream, change tableChange) error {
	cat, d := env.Catalog(), &s.Def
	if !d.Continue {
		if err := d.checkKept(env, change); err != nil {
			return err
		}
	}
	to, err := sink.Sinks.Get(cat, d.Sink)
	if err != nil {
		return err
	}
	next := d.over(cat.Relation)
	if to.Def.Medium == sink.Table {
		if err := d.checkMirrored(next.Source); err != nil {
			return err
		}
	}
	reshaped := !sameColumns(*d.current(), next)
	if !reshaped && !change.moves() {
		return nil
	}
	rows, err := d.published(env, next)
	if err != nil || !reshaped || to.Def.Medium != sink.Table {
		return err
	}
	if target := findTable(cat, s, to.Def.Table()); target != nil {
		// Only the fit matters here, and not the rights of whoever alters the source.
		return newTableStatements(target, rows, d.Debezium).check(env, target)
	}
	return nil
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
			return fmt.Errorf(`it reads column "%s", %s`, old.Name, harm)
		}
	}
	return nil
}

// harmTo says what has become of a column that a stream could not bear, or is empty.
func (d *definition) harmTo(old catalog.Column, table *catalog.Relation) string {
	position := table.Position(old.ID)
	if position < 0 {
		return "which would be gone"
	}
	switch column := table.Columns[position]; {
	case jsonKind(column.Type) != jsonKind(old.Type):
		return fmt.Sprintf("whose values would change from %s to %s", jsonKind(old.Type), jsonKind(column.Type))
	case column.Recomputed != old.Recomputed && d.Debezium && d.has(updates):
		return "whose values could change without the updates that the stream promises"
	}
	return ""
}

// jsonKind is what the values of a type are in a message.
func jsonKind(t *types.Type) string {
	switch {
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
