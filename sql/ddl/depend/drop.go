package depend

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage/lock"
)

// Behavior says what a drop does about dependents that are not automatic.
type Behavior uint8

const (
	Restrict     Behavior = iota
	RestrictOnly          // in a statement that has no CASCADE
	Cascade
	CascadeQuietly
)

func (how Behavior) Cascades() bool { return how == Cascade || how == CascadeQuietly }

func WrittenBehavior(written pg.DropBehavior) Behavior {
	if written == pg.DropBehavior_DROP_CASCADE {
		return Cascade
	}
	return Restrict
}

// maxListed bounds the objects that one message lists.
const maxListed = 100

func DropNamed(c command.Command, stmt *pg.DropStmt) error {
	var targets []command.Object
	for _, node := range stmt.Objects {
		target, err := lockToDrop(c, stmt.RemoveType, node)
		if err == nil && stmt.Concurrent && c.Catalog().Relation(target.ID).IsPartitioned() {
			return pgerr.New(pgerr.FeatureNotSupported, "cannot drop a partitioned index concurrently")
		}
		if err == nil {
			targets = append(targets, target)
		} else if err := c.SkipIf(stmt.MissingOk, err); err != nil {
			return err
		}
	}
	return Drop(c, WrittenBehavior(stmt.Behavior), targets...)
}

func lockToDrop(c command.Command, kind pg.ObjectType, node *pg.Node) (command.Object, error) {
	c.Signature = node.GetObjectWithArgs()
	name := clause.NameOf(node)
	target, err := c.LockNamed(kind, name, lock.AccessExclusive, func(d catalog.Descriptor) error {
		if schema := c.Catalog().Schema(d.Head().Parent); schema == nil || d.Head().BuiltIn() ||
			kind == pg.ObjectType_OBJECT_POLICY || !c.Catalog().Owns(c.Role(), schema) {
			if err := c.RequireOwner(d); err != nil {
				return err
			}
		}
		// Queries lock from the top down, and so must we.
		if table, _ := d.(*catalog.Relation); table != nil && table.Partition() != nil &&
			kind == pg.ObjectType_OBJECT_TABLE {
			return c.LockTable(table.Partition().Of, lock.AccessExclusive)
		}
		return nil
	})
	switch {
	case pgerr.Is(err, pgerr.UndefinedTable) && kind == pg.ObjectType_OBJECT_INDEX:
		return target, pgerr.New(pgerr.UndefinedObject, `index "%s" does not exist`, lists.Last(name))
	case pgerr.Is(err, pgerr.UndefinedTable) && kind != pg.ObjectType_OBJECT_TRIGGER && kind != pg.ObjectType_OBJECT_POLICY:
		return target, pgerr.New(pgerr.UndefinedTable, `%s "%s" does not exist`, command.KindWords(kind),
			lists.Last(name))
	case err != nil:
		return target, err
	}
	actual, own := c.NounAndName(target)
	if kind == pg.ObjectType_OBJECT_TYPE && actual != "type" {
		return target, pgerr.New(pgerr.DependentObjectsStillExist, "cannot drop type %s because %s %s requires it",
			own, actual, own).WithHint("You can drop %s %s instead.", actual, own)
	}
	if kind == pg.ObjectType_OBJECT_FUNCTION && actual == "aggregate" {
		return target, pgerr.New(pgerr.WrongObjectType, `"%s" is an aggregate function`, lists.Last(name)).
			WithHint("Use DROP AGGREGATE to drop aggregate functions.")
	}
	if err := c.RequireKind(target, kind); err != nil &&
		(kind != pg.ObjectType_OBJECT_TABLE || actual != catalog.ExternalKind.String()) {
		return target, pgerr.From(err).
			WithHint("Use DROP %s to remove %s.", strings.ToUpper(actual), command.WithArticle(actual))
	}
	if err := requireStandalone(c, target); err != nil {
		return target, err
	}
	return target, c.RequireOwn(target)
}

// requireStandalone refuses to drop an extension's member, a constraint's index, an identity column's sequence or a
// range's multirange.
func requireStandalone(c command.Command, target command.Object) error {
	relation := c.Catalog().Relation(target.ID)
	if extension := c.Catalog().Extension(c.Catalog().Get(target.ID).Head().Extension); extension != nil {
		return command.ErrMember(c.Describe(target), extension.Name)
	}
	var holder command.Object
	switch {
	case target.Part == command.IndexPart && target.Index(relation).Constraint != 0:
		holder = target
	case c.Catalog().RangeOfMultirange(target.ID) != nil:
		holder = command.Object{ID: c.Catalog().Range(target.ID).Over}
	case relation != nil && c.IsIdentitySequence(relation):
		holder = command.ColumnObject(relation.Sequence().Table, command.ColumnPart, relation.Sequence().Column)
	default:
		return nil
	}
	noun, name := c.NounAndName(target)
	return pgerr.New(pgerr.DependentObjectsStillExist, "cannot drop %s %s because %s requires it", noun, name,
		c.Describe(holder)).
		WithHint("You can drop %s instead.", c.Describe(holder))
}

// Drop locks and drops objects, with all that depends on them.
func Drop(c command.Command, how Behavior, targets ...command.Object) error {
	doomed, err := FindDoomed(c, targets)
	if err != nil {
		return err
	}
	if err := Report(c, how, targets, doomed.Casualties()); err != nil {
		return err
	}
	if err := doomed.withdrawPartitions(c); err != nil {
		return err
	}
	// Parts go first, while all that their tables refer to is still there.
	for _, table := range doomed.damagedTables() {
		if err := doomed.repair(c, table, how); err != nil {
			return err
		}
	}
	for _, d := range slices.Backward(doomed.order) {
		if d.Dependent.Part == command.Whole {
			if err := c.Remove(d.Dependent.ID, how.Cascades()); err != nil {
				return err
			}
		}
	}
	return nil
}

// withdrawPartitions takes the rows of doomed partitions from the tables above them that stay.
func (s *doomedSet) withdrawPartitions(c command.Command) error {
	return lists.Each(s.order, func(d Dependency) error {
		part := c.Catalog().Relation(d.Dependent.ID)
		if d.Dependent.Part != command.Whole || part == nil || part.Partition() == nil ||
			s.has(command.Object{ID: part.Partition().Of}) {
			return nil
		}
		if err := c.LockTable(part.Partition().Of, lock.AccessExclusive); err != nil {
			return err
		}
		return cmp.Or(c.RequireUnused(c.Catalog().PartitionedAbove(part)), write.Withdraw(c.Env, part))
	})
}

// repair takes the doomed parts out of a relation or a domain that stays.
func (s *doomedSet) repair(c command.Command, id catalog.OID, how Behavior) error {
	switch c.Catalog().Get(id).(type) {
	case nil:
		return nil // an observer has dropped it
	case *catalog.Domain:
		return command.Update(c, id, func(domain *catalog.Domain) error {
			domain.Checks = slices.DeleteFunc(domain.Checks, func(x catalog.Check) bool {
				return s.has(command.PartOf(id, command.CheckPart, x.ID))
			})
			return nil
		})
	}
	return rewrite.Table(c, id, func(e *rewrite.Edit) error {
		e.Cascade, e.Doomed = how.Cascades(), func(id catalog.OID) bool { return s.has(command.Object{ID: id}) }
		s.removeParts(e.Table)
		return nil
	})
}

// doomedSet is everything that a drop takes away.
type doomedSet struct {
	// order has, for each object, the dependency by which it was first reached.
	order []Dependency
	// automatic has every object, and says whether it goes even without CASCADE.
	automatic map[command.Object]bool
}

// FindDoomed follows dependencies depth first. It locks each object before it looks for that one's
// dependents, so that no more can appear.
func FindDoomed(c command.Command, targets []command.Object) (*doomedSet, error) {
	doomed := &doomedSet{automatic: map[command.Object]bool{}}
	var stack []Dependency
	for _, target := range slices.Backward(targets) {
		stack = append(stack, Dependency{Dependent: target, automatic: true})
	}
	for len(stack) > 0 {
		next := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if automatic, seen := doomed.automatic[next.Dependent]; seen {
			doomed.automatic[next.Dependent] = automatic || next.automatic
			continue
		}
		if err := c.LockTable(next.Dependent.ID, lock.AccessExclusive); err != nil {
			return nil, err
		}
		if !stillHolds(c, next) {
			continue
		}
		doomed.order, doomed.automatic[next.Dependent] = append(doomed.order, next), next.automatic
		for _, d := range slices.Backward(Dependents(c, next.Dependent)) {
			d.on = next.Dependent
			stack = append(stack, d)
		}
	}
	return doomed, nil
}

// stillHolds reports whether a dependency has outlasted the wait for its dependent's lock.
func stillHolds(c command.Command, d Dependency) bool {
	holder := c.Catalog().Get(d.Dependent.ID)
	return holder != nil &&
		(d.on.ID == 0 || slices.ContainsFunc(dependenciesOf(c.Catalog(), holder), func(now Dependency) bool {
			return now.Dependent == d.Dependent && d.on.Covers(now.on)
		}))
}

func (s *doomedSet) has(o command.Object) bool {
	_, found := s.automatic[o]
	return found
}

// Casualties are the objects that only CASCADE drops, less the parts of those that go whole.
func (s *doomedSet) Casualties() []Dependency {
	return slices.DeleteFunc(slices.Clone(s.order), func(d Dependency) bool {
		o := d.Dependent
		return s.automatic[o] || o.Part != command.Whole && s.has(command.Object{ID: o.ID}) ||
			o.Part == command.DefaultPart && s.has(command.PartOf(o.ID, command.ColumnPart, o.Sub))
	})
}

// damagedTables lose parts but stay. Those that depend on others come first.
func (s *doomedSet) damagedTables() []catalog.OID {
	var tables []catalog.OID
	for _, d := range slices.Backward(s.order) {
		if id := d.Dependent.ID; !s.has(command.Object{ID: id}) && !slices.Contains(tables, id) {
			tables = append(tables, id)
		}
	}
	return tables
}

func (s *doomedSet) removeParts(table *catalog.Relation) {
	id := table.ID
	table.Columns = slices.DeleteFunc(table.Columns, func(x catalog.Column) bool {
		return s.has(command.ColumnObject(id, command.ColumnPart, x.ID))
	})
	table.Triggers = slices.DeleteFunc(table.Triggers, func(x catalog.TableTrigger) bool {
		return s.has(command.PartOf(id, command.TriggerPart, x.ID))
	})
	if stored := table.Stored(); stored != nil {
		stored.Indexes = slices.DeleteFunc(stored.Indexes, func(x catalog.Index) bool {
			return s.has(command.PartOf(id, command.IndexPart, x.ID))
		})
	}
	if checked := table.Checked(); checked != nil {
		checked.Checks = slices.DeleteFunc(checked.Checks, func(x catalog.Check) bool {
			return s.has(command.PartOf(id, command.CheckPart, x.ID))
		})
	}
	if form := table.Table(); form != nil {
		form.ForeignKeys = slices.DeleteFunc(form.ForeignKeys, func(x catalog.ForeignKey) bool {
			return s.has(command.PartOf(id, command.ForeignKeyPart, x.ID))
		})
		form.Security.Policies = slices.DeleteFunc(slices.Clone(table.Policies()), func(x catalog.Policy) bool {
			return s.has(command.PartOf(id, command.PolicyPart, x.ID))
		})
	}
	for i := range table.Columns {
		if column := &table.Columns[i]; s.has(command.ColumnObject(id, command.DefaultPart, column.ID)) {
			column.Default = nil
		}
	}
}

// Report refuses a drop that would have casualties, or with CASCADE names them.
func Report(c command.Command, how Behavior, targets []command.Object, casualties []Dependency) error {
	if len(casualties) == 0 || how == CascadeQuietly {
		return nil
	}
	detail := ListLines(casualties, func(d Dependency) string {
		if how == Cascade {
			return "drop cascades to " + c.Describe(d.Dependent)
		}
		return c.Describe(d.Dependent) + " depends on " + c.Describe(d.on)
	})
	switch {
	case !how.Cascades():
		message := "cannot drop desired object(s) because other objects depend on them"
		if len(targets) == 1 {
			message = fmt.Sprintf("cannot drop %s because other objects depend on it", c.Describe(targets[0]))
		}
		hint := "Use DROP ... CASCADE to drop the dependent objects too."
		if how == RestrictOnly {
			hint = "Drop or change those objects first."
		}
		return &pgerr.Error{Code: pgerr.DependentObjectsStillExist, Message: message, Detail: detail, Hint: hint}
	case len(casualties) == 1:
		c.Noticef(pgerr.SuccessfulCompletion, "%s", detail)
	default:
		c.Notice(pgerr.New(pgerr.SuccessfulCompletion, "drop cascades to %d other objects", len(casualties)).
			WithDetail("%s", detail))
	}
	return nil
}

// ListLines gives a line for each of the first maxListed items, and counts the rest.
func ListLines[T any](items []T, line func(T) string) string {
	var lines []string
	for _, item := range items[:min(len(items), maxListed)] {
		lines = append(lines, line(item))
	}
	if more := len(items) - maxListed; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d other objects", more))
	}
	return strings.Join(lines, "\n")
}
