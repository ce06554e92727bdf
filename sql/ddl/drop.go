package ddl

import (
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage/lock"
)

// behavior says what a drop does about dependents that are not automatic.
type behavior uint8

const (
	restrict behavior = iota
	cascade
	cascadeQuietly
)

func behaviorOf(cascades bool) behavior {
	if cascades {
		return cascade
	}
	return restrict
}

func writtenBehavior(written pg.DropBehavior) behavior {
	return behaviorOf(written == pg.DropBehavior_DROP_CASCADE)
}

// maxListed bounds the objects that one message lists.
const maxListed = 100

func (c command) dropNamed(stmt *pg.DropStmt) error {
	if stmt.Concurrent {
		if err := c.requireNoBlock("DROP INDEX CONCURRENTLY"); err != nil {
			return err
		}
	}
	var targets []object
	for _, node := range stmt.Objects {
		target, err := c.lockToDrop(stmt.RemoveType, node)
		if err == nil {
			targets = append(targets, target)
		} else if err := c.skipIf(stmt.MissingOk, err); err != nil {
			return err
		}
	}
	return c.drop(writtenBehavior(stmt.Behavior), targets...)
}

func (c command) lockToDrop(kind pg.ObjectType, node *pg.Node) (object, error) {
	if err := c.requireSignature(kind, node); err != nil {
		return object{}, err
	}
	name := nameOf(node)
	target, err := c.lockNamed(kind, name, lock.AccessExclusive, func(d catalog.Descriptor) error {
		if schema := c.Catalog().Schema(d.Head().Parent); schema != nil && !d.Head().BuiltIn() && c.Catalog().Owns(c.Role(), schema) {
			return nil
		}
		return c.requireOwner(d)
	})
	switch {
	case pgerr.Is(err, pgerr.UndefinedTable) && kind == pg.ObjectType_OBJECT_INDEX:
		return target, pgerr.New(pgerr.UndefinedObject, `index "%s" does not exist`, last(name))
	case pgerr.Is(err, pgerr.UndefinedTable):
		return target, pgerr.New(pgerr.UndefinedTable, `%s "%s" does not exist`, kindWords(kind), last(name))
	case err != nil:
		return target, err
	}
	actual, _ := c.nounAndName(target)
	if err := c.requireKind(target, kind); err != nil && (kind != pg.ObjectType_OBJECT_TABLE || actual != catalog.External.String()) {
		return target, pgerr.From(err).WithHint("Use DROP %s to remove %s.", strings.ToUpper(actual), withArticle(actual))
	}
	return target, c.requireStandalone(target)
}

// requireStandalone refuses to drop the index of a constraint, or the sequence of an identity column.
func (c command) requireStandalone(target object) error {
	relation := c.Catalog().Relation(target.id)
	var holder object
	switch {
	case target.part == indexPart && target.index(relation).Constraint != 0:
		holder = target
	case relation != nil && c.isIdentitySequence(relation):
		holder = columnObject(relation.Counter.Table, columnPart, relation.Counter.Column)
	default:
		return nil
	}
	noun, name := c.nounAndName(target)
	return pgerr.New(pgerr.DependentObjectsStillExist, "cannot drop %s %s because %s requires it", noun, name, c.describe(holder)).
		WithHint("You can drop %s instead.", c.describe(holder))
}

// drop locks and drops objects, with all that depends on them.
func (c command) drop(how behavior, targets ...object) error {
	doomed, err := c.findDoomed(targets)
	if err != nil {
		return err
	}
	if err := c.report(how, targets, doomed.casualties()); err != nil {
		return err
	}
	// Parts go first, while all that their tables refer to is still there.
	for _, table := range doomed.damagedTables() {
		if c.Catalog().Get(table) == nil {
			continue // an observer has dropped it
		}
		err := c.editTable(table, func(e *tableEdit) error {
			e.cascade = how != restrict
			doomed.removeParts(e.table)
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, d := range slices.Backward(doomed.order) {
		if d.dependent.part == whole {
			if err := c.remove(d.dependent.id, how != restrict); err != nil {
				return err
			}
		}
	}
	return nil
}

// doomedSet is everything that a drop takes away.
type doomedSet struct {
	// order has, for each object, the dependency by which it was first reached.
	order []dependency
	// automatic has every object, and says whether it goes even without CASCADE.
	automatic map[object]bool
}

// findDoomed follows dependencies depth first. It locks each object before it looks for that one's
// dependents, so that no more can appear.
func (c command) findDoomed(targets []object) (*doomedSet, error) {
	doomed := &doomedSet{automatic: map[object]bool{}}
	var stack []dependency
	for _, target := range slices.Backward(targets) {
		stack = append(stack, dependency{dependent: target, automatic: true})
	}
	for len(stack) > 0 {
		next := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if automatic, seen := doomed.automatic[next.dependent]; seen {
			doomed.automatic[next.dependent] = automatic || next.automatic
			continue
		}
		if err := c.LockTable(next.dependent.id, lock.AccessExclusive); err != nil {
			return nil, err
		}
		if !c.stillHolds(next) {
			continue
		}
		doomed.order, doomed.automatic[next.dependent] = append(doomed.order, next), next.automatic
		for _, d := range slices.Backward(c.dependents(next.dependent)) {
			d.on = next.dependent
			stack = append(stack, d)
		}
	}
	return doomed, nil
}

// stillHolds reports whether a dependency has outlasted the wait for its dependent's lock.
func (c command) stillHolds(d dependency) bool {
	holder := c.Catalog().Get(d.dependent.id)
	return holder != nil && (d.on.id == 0 || slices.ContainsFunc(dependenciesOf(c.Catalog(), holder), func(now dependency) bool {
		return now.dependent == d.dependent && d.on.covers(now.on)
	}))
}

func (s *doomedSet) has(o object) bool {
	_, found := s.automatic[o]
	return found
}

// casualties are the objects that only CASCADE drops, less the parts of those that go whole.
func (s *doomedSet) casualties() []dependency {
	return slices.DeleteFunc(slices.Clone(s.order), func(d dependency) bool {
		o := d.dependent
		return s.automatic[o] || o.part != whole && s.has(object{id: o.id}) ||
			o.part == defaultPart && s.has(object{o.id, columnPart, o.sub})
	})
}

// damagedTables lose parts but stay. Those that depend on others come first.
func (s *doomedSet) damagedTables() []catalog.OID {
	var tables []catalog.OID
	for _, d := range slices.Backward(s.order) {
		if id := d.dependent.id; !s.has(object{id: id}) && !slices.Contains(tables, id) {
			tables = append(tables, id)
		}
	}
	return tables
}

func (s *doomedSet) removeParts(table *catalog.Relation) {
	id := table.ID
	table.Columns = slices.DeleteFunc(table.Columns, func(x catalog.Column) bool { return s.has(columnObject(id, columnPart, x.ID)) })
	table.Indexes = slices.DeleteFunc(table.Indexes, func(x catalog.Index) bool { return s.has(object{id, indexPart, x.ID}) })
	table.Checks = slices.DeleteFunc(table.Checks, func(x catalog.Check) bool { return s.has(object{id, checkPart, x.ID}) })
	table.ForeignKeys = slices.DeleteFunc(table.ForeignKeys, func(x catalog.ForeignKey) bool { return s.has(object{id, foreignKeyPart, x.ID}) })
	for i := range table.Columns {
		if column := &table.Columns[i]; s.has(columnObject(id, defaultPart, column.ID)) {
			column.Default = nil
		}
	}
}

// report refuses a drop that would have casualties, or with CASCADE names them.
func (c command) report(how behavior, targets []object, casualties []dependency) error {
	if len(casualties) == 0 || how == cascadeQuietly {
		return nil
	}
	detail := listLines(casualties, func(d dependency) string {
		if how == cascade {
			return "drop cascades to " + c.describe(d.dependent)
		}
		return c.describe(d.dependent) + " depends on " + c.describe(d.on)
	})
	switch {
	case how == restrict:
		message := "cannot drop desired object(s) because other objects depend on them"
		if len(targets) == 1 {
			message = fmt.Sprintf("cannot drop %s because other objects depend on it", c.describe(targets[0]))
		}
		return &pgerr.Error{
			Code: pgerr.DependentObjectsStillExist, Message: message, Detail: detail,
			Hint: "Use DROP ... CASCADE to drop the dependent objects too.",
		}
	case len(casualties) == 1:
		c.notice(pgerr.SuccessfulCompletion, "%s", detail)
	default:
		c.Notice(pgerr.New(pgerr.SuccessfulCompletion, "drop cascades to %d other objects", len(casualties)).WithDetail("%s", detail))
	}
	return nil
}

// listLines gives a line for each of the first maxListed items, and counts the rest.
func listLines[T any](items []T, line func(T) string) string {
	var lines []string
	for _, item := range items[:min(len(items), maxListed)] {
		lines = append(lines, line(item))
	}
	if more := len(items) - maxListed; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d other objects", more))
	}
	return strings.Join(lines, "\n")
}
