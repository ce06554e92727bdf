package rewrite

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types/collation"
	"github.com/freshetdb/freshet/sql/write"
)

// A change to a partitioned table is saved from the top down. Each partition is edited in its turn: the statement's
// Repeat is applied to it, or else it inherits whatever is new. Drops need neither, as they follow dependencies.

// savePartitioned is saveChanges for a table whose partitions have the rows.
func (e *Edit) savePartitioned() error {
	values, rewrite, err := e.planRows()
	if err != nil {
		return err
	}
	if rewrite {
		e.respace(values)
		e.Before.Retire(e.Txn())
	}
	if err := e.Alter(e.Table, e.Cascade); err != nil {
		return err
	}
	if err := e.passDown(); err != nil {
		return err
	}
	after := e.Catalog().Relation(e.Table.ID)
	if !after.IsCombined() {
		return nil
	}
	if err := command.RequireWholeKey(e.Catalog(), after); err != nil || !rewrite {
		return err
	}
	e.Txn().MarkRebuilt(after.Space())
	return write.Combine(e.Env, after)
}

func (e *Edit) passDown() error {
	if e.Doomed != nil {
		return nil
	}
	return lists.Each(e.Catalog().Partitions(e.Table), func(part *catalog.Relation) error {
		if e.Only {
			return e.requireUnaffected(part)
		}
		return Table(e.Command, part.ID, func(below *Edit) error {
			below.above, below.Repeat = e, e.Repeat
			if e.Repeat != nil {
				return e.Repeat(below)
			}
			return below.inherit(e.Before, e.Table)
		})
	})
}

// IsPassedDown reports whether the edit follows from one of the table above.
func (e *Edit) IsPassedDown() bool { return e.above != nil }

// requireUnaffected refuses, under ONLY, a change that a partition would have to share.
func (e *Edit) requireUnaffected(part *catalog.Relation) error {
	if len(e.Table.ForeignKeys()) > len(e.Before.ForeignKeys()) {
		return pgerr.New(pgerr.WrongObjectType, `cannot use ONLY for a foreign key on partitioned table "%s"`,
			e.Table.Name)
	}
	mismatch := e.Conform(e.Table, part)
	if mismatch == nil && !slices.EqualFunc(e.Before.Columns, e.Table.Columns, sameSource) {
		mismatch = pgerr.New(pgerr.InvalidTableDefinition, "an identity or a generation expression would differ")
	}
	if mismatch == nil {
		return nil
	}
	return pgerr.New(pgerr.InvalidTableDefinition, `the partitions of "%s" must be changed too`, e.Table.Name).
		WithDetail("%s", pgerr.From(mismatch).Message).WithHint("Do not specify the ONLY keyword.")
}

// sameSource reports whether two versions of a column get their values in the same way, defaults aside.
func sameSource(a, b catalog.Column) bool {
	return a.Identity == b.Identity && a.Sequence == b.Sequence && a.Generated == b.Generated
}

// Conform says what keeps a table from being a partition of another, in its columns and checks.
func (e *Edit) Conform(above, part *catalog.Relation) error {
	for _, column := range part.Columns {
		if above.Column(column.Name) == nil {
			return pgerr.New(pgerr.DatatypeMismatch, `table "%s" contains column "%s" not found in parent "%s"`,
				part.Name, column.Name, above.Name)
		}
	}
	if err := lists.Each(above.Columns, func(column catalog.Column) error {
		return conformColumn(&column, part)
	}); err != nil {
		return err
	}
	return lists.Each(above.Checks(), func(check catalog.Check) error {
		own := checkNamed(part, check.Name)
		switch {
		case own == nil:
			return pgerr.New(pgerr.DatatypeMismatch, `child table is missing constraint "%s"`, check.Name)
		case !e.sameText(part, &own.Expr, heir{above, part}.text(&check.Expr)):
			return pgerr.New(pgerr.DatatypeMismatch,
				`child table "%s" has different definition for check constraint "%s"`,
				part.Name, check.Name)
		case own.NotValid && !check.NotValid || own.NoInherit:
			return pgerr.New(pgerr.InvalidObjectDefinition,
				`constraint "%s" conflicts with a NOT VALID or NO INHERIT one on child table "%s"`,
				check.Name, part.Name)
		}
		return nil
	})
}

func conformColumn(column *catalog.Column, part *catalog.Relation) error {
	mismatch := func(format string) error { return pgerr.New(pgerr.DatatypeMismatch, format, column.Name, part.Name) }
	switch own := part.Column(column.Name); {
	case own == nil:
		return mismatch(`column "%s" is missing from child table "%s"`)
	case own.TypeID != column.TypeID || own.Mod != column.Mod:
		return mismatch(`column "%s" has a different type in child table "%s"`)
	case own.Collation.OID() != column.Collation.OID():
		return pgerr.New(pgerr.CollationMismatch, `child table "%s" has different collation for column "%s"`,
			part.Name, column.Name)
	case column.NotNull && !own.NotNull:
		return mismatch(`column "%s" in child table "%s" must be marked NOT NULL`)
	case column.Generated && !own.Generated:
		return mismatch(`column "%s" in child table "%s" must be a generated column`)
	case own.Generated && !column.Generated:
		return mismatch(`column "%s" in child table "%s" must not be a generated column`)
	}
	return nil
}

func checkNamed(table *catalog.Relation, name string) *catalog.Check {
	return lists.First(table.Checks(), func(check catalog.Check) bool { return check.Name == name })
}

// keepInherited refuses a change, made to a partition alone, of what it has from the table above.
func (e *Edit) keepInherited() error {
	if e.Before.Partition() == nil || e.Table.Partition() == nil || e.IsPassedDown() || e.Doomed != nil {
		return nil
	}
	above := e.Catalog().PartitionedAbove(e.Table)
	if len(e.Values) > 0 && slices.ContainsFunc(e.Catalog().Ancestors(e.Table), (*catalog.Relation).IsCombined) {
		return pgerr.Unsupported(`computing a column anew in one partition of "%s", whose changes are followed,`,
			above.Name)
	}
	mismatch := e.Conform(above, e.Table)
	if mismatch == nil && !slices.EqualFunc(e.Before.Columns, e.Table.Columns, sameSource) {
		mismatch = pgerr.New(pgerr.InvalidTableDefinition, "an identity would differ")
	}
	if mismatch != nil {
		return pgerr.New(pgerr.InvalidTableDefinition, `cannot change what partition "%s" inherits from "%s"`,
			e.Table.Name, above.Name).WithDetail("%s", pgerr.From(mismatch).Message)
	}
	return cmp.Or(e.keepInheritedKeys(), e.keepInheritedTriggers())
}

func (e *Edit) keepInheritedKeys() error {
	return lists.Each(e.Before.ForeignKeys(), func(old catalog.ForeignKey) error {
		if now := e.Catalog().ForeignKeyIn(e.Table, old.ID); old.Inherits != 0 && now.Deferral != old.Deferral {
			return pgerr.New(pgerr.ObjectNotInPrerequisiteState, `cannot alter constraint "%s" on relation "%s"`,
				old.Name, e.Table.Name).WithHint("You may alter the constraint it derives from instead.")
		}
		return nil
	})
}

func (e *Edit) keepInheritedTriggers() error {
	return lists.Each(e.Before.Triggers, func(old catalog.TableTrigger) error {
		if old.Inherits != 0 && e.Table.Trigger(old.ID).Name != old.Name {
			return pgerr.New(pgerr.FeatureNotSupported, `cannot rename trigger "%s" on table "%s"`, old.Name,
				e.Table.Name).WithHint("Rename the trigger on the partitioned table instead.")
		}
		return nil
	})
}

func (e *Edit) requireInheritable() error {
	if e.Table.IsPartitioned() && slices.ContainsFunc(e.Table.Checks(), func(c catalog.Check) bool {
		return c.NoInherit
	}) {
		return pgerr.New(pgerr.InvalidTableDefinition, `cannot add NO INHERIT constraint to partitioned table "%s"`,
			e.Table.Name)
	}
	return nil
}

// requireLocalKeys refuses a unique index or an exclusion constraint that one partition could not enforce alone.
func (e *Edit) requireLocalKeys() error {
	for _, index := range e.Table.Indexes() {
		noun := "UNIQUE"
		if index.Primary {
			noun = "PRIMARY KEY"
		} else if index.IsExclusion() {
			noun = "EXCLUDE"
			index.Keys = slices.DeleteFunc(slices.Clone(index.Keys), func(key catalog.IndexKey) bool {
				return key.Operator != "="
			})
		}
		constrains := index.Unique || noun == "EXCLUDE"
		for i := 0; constrains && e.Table.IsPartitioned() && i < len(e.Table.Partitioning().Keys); i++ {
			switch key := e.Table.Partitioning().Keys[i]; {
			case key.Expr != nil:
				return pgerr.New(pgerr.FeatureNotSupported, "unsupported %s constraint with partition key definition",
					noun).
					WithDetail("%s constraints cannot be used when partition keys include expressions.", noun)
			case !slices.ContainsFunc(index.Keys, func(own catalog.IndexKey) bool {
				return own.Column == key.Column && (own.Order.EqualsByBytes() || collation.Alike(own.Order, key.Order))
			}):
				return pgerr.New(pgerr.FeatureNotSupported,
					"%s constraint on partitioned table must include all partitioning columns", noun).
					WithDetail(`%s constraint on table "%s" lacks column "%s" which is part of the partition key.`,
						noun,
						e.Table.Name, e.Table.Columns[e.Table.Position(key.Column)].Name)
			}
		}
	}
	return nil
}
