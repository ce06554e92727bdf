package tables

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/indexes"
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// constraintOrder puts each constraint after those that it may repeat or refer to.
var constraintOrder = map[pg.ConstrType]int{
	pg.ConstrType_CONSTR_PRIMARY: 1, pg.ConstrType_CONSTR_UNIQUE: 2, pg.ConstrType_CONSTR_EXCLUSION: 2,
	pg.ConstrType_CONSTR_FOREIGN: 3,
}

func addConstraints(e *rewrite.Edit, constraints []*pg.Constraint) error {
	slices.SortStableFunc(constraints, func(a, b *pg.Constraint) int {
		return cmp.Compare(constraintOrder[a.Contype], constraintOrder[b.Contype])
	})
	return lists.Each(constraints, func(constraint *pg.Constraint) error {
		if err := command.RequireConstraintNameFree(e.Table, constraint.Conname); err != nil {
			return err
		}
		switch constraint.Contype {
		case pg.ConstrType_CONSTR_CHECK:
			return addCheck(e, constraint)
		case pg.ConstrType_CONSTR_PRIMARY, pg.ConstrType_CONSTR_UNIQUE:
			return addKey(e, constraint)
		case pg.ConstrType_CONSTR_FOREIGN:
			return addForeignKey(e, constraint)
		default:
			return indexes.AddExclusion(e, constraint)
		}
	})
}

// notValid reports NOT VALID, which means nothing for a new table.
func notValid(e *rewrite.Edit, constraint *pg.Constraint) bool {
	return constraint.SkipValidation && e.Before != nil
}

func addCheck(e *rewrite.Edit, constraint *pg.Constraint) error {
	text, _, err := bind.FreezeExpr(e.Env, e.Table, constraint.RawExpr, bind.Use{Kind: bind.Check})
	if err != nil {
		return err
	}
	check := catalog.Check{
		Name: constraint.Conname, Expr: text, NoInherit: constraint.IsNoInherit, NotValid: notValid(e, constraint),
	}
	if check.Name == "" {
		columns := text.OwnColumns()
		if len(columns) > 1 {
			columns = nil
		}
		check.Name = e.ConstraintName(e.Table, command.ColumnNames(e.Table, columns), "check")
	}
	err = e.NewIDs(&check.ID)
	e.Table.Checked().Checks = append(e.Table.Checks(), check)
	return err
}

func deferralOf(constraint *pg.Constraint) catalog.Deferral {
	return catalog.Deferral{Deferrable: constraint.Deferrable, InitiallyDeferred: constraint.Initdeferred}
}

// addKey adds a primary key or a unique constraint.
func addKey(e *rewrite.Edit, constraint *pg.Constraint) error {
	primary, noun := constraint.Contype == pg.ConstrType_CONSTR_PRIMARY, "unique"
	if primary {
		noun = "primary key"
	}
	if err := e.RequireStored(noun+" constraints", constraint.Location); err != nil {
		return err
	}
	if primary && e.Table.PrimaryKey() != nil {
		return pgerr.New(pgerr.InvalidTableDefinition, `multiple primary keys for table "%s" are not allowed`,
			e.Table.Name).At(constraint.Location)
	}
	if constraint.Indexname != "" {
		return adoptIndex(e, constraint, primary)
	}
	index, err := keyIndex(e, constraint, noun)
	if err != nil {
		return err
	}
	index.Primary = primary
	if primary {
		setNotNull(e, command.KeyColumns(&index))
	}
	repeats := slices.ContainsFunc(e.Table.Indexes(), func(other catalog.Index) bool { return sameKey(other, index) })
	if repeats && e.Before == nil && index.Name == "" {
		return nil
	}
	return indexes.AddIndex(e, index, clause.StringsOf(slices.Concat(constraint.Keys, constraint.Including)), true)
}

func keyIndex(e *rewrite.Edit, constraint *pg.Constraint, noun string) (index catalog.Index, err error) {
	index = catalog.Index{
		Name: constraint.Conname, Unique: true, NullsNotDistinct: constraint.NullsNotDistinct,
		Deferral: deferralOf(constraint),
	}
	find := func(name string) (catalog.ColumnID, error) {
		if column := e.Table.Column(name); column != nil {
			return column.ID, nil
		}
		return 0, pgerr.New(pgerr.UndefinedColumn, `column "%s" named in key does not exist`, name).
			At(constraint.Location)
	}
	for _, name := range clause.StringsOf(constraint.Keys) {
		id, err := find(name)
		if err != nil {
			return index, err
		}
		if slices.Contains(command.KeyColumns(&index), id) {
			return index, pgerr.New(pgerr.DuplicateColumn, `column "%s" appears twice in %s constraint`, name, noun).
				At(constraint.Location)
		}
		if err := indexes.RequireOrdered(e.Table.Column(name).Type); err != nil {
			return index, err
		}
		index.Keys = append(index.Keys, catalog.IndexKey{Column: id})
	}
	if index.Include, err = lists.Map(clause.StringsOf(constraint.Including), find); err != nil {
		return index, err
	}
	return index, cmp.Or(clause.CheckTablespace(constraint.Indexspace),
		clause.CheckStorageParameters(constraint.Options))
}

// sameKey reports whether a unique constraint would only repeat another.
func sameKey(a, b catalog.Index) bool {
	return slices.Equal(a.Keys, b.Keys) && slices.Equal(a.Include, b.Include) &&
		a.NullsNotDistinct == b.NullsNotDistinct && a.Deferral == b.Deferral
}

func setNotNull(e *rewrite.Edit, columns []catalog.ColumnID) {
	for _, id := range columns {
		e.Table.Columns[e.Table.Position(id)].NotNull = true
	}
}

// adoptIndex is ADD CONSTRAINT … USING INDEX.
func adoptIndex(e *rewrite.Edit, constraint *pg.Constraint, primary bool) error {
	name := constraint.Indexname
	index := lists.First(e.Table.Indexes(), func(x catalog.Index) bool { return x.Name == name })
	switch {
	case e.Before == nil:
		return pgerr.New(pgerr.FeatureNotSupported, "cannot use an existing index in CREATE TABLE").
			At(constraint.Location)
	case e.Table.IsPartitioned():
		return pgerr.Unsupported("ADD CONSTRAINT USING INDEX on a partitioned table")
	case index == nil:
		return pgerr.New(pgerr.UndefinedObject, `index "%s" does not exist`, name).At(constraint.Location)
	case index.Constraint != 0:
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, `index "%s" is already associated with a constraint`,
			name).At(constraint.Location)
	case index.State != catalog.Valid:
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, `index "%s" is not valid`, name).At(constraint.Location)
	case !index.Unique || len(index.Texts()) > 0 ||
		slices.ContainsFunc(index.Keys, func(key catalog.IndexKey) bool {
			return key.Descending || key.NullsFirst || key.Collation != nil
		}):
		return pgerr.New(pgerr.WrongObjectType, `"%s" is not a unique index on plain, ascending columns`, name).
			WithDetail("Cannot create a primary key or unique constraint using such an index.").At(constraint.Location)
	}
	if constraint.Conname != "" && constraint.Conname != name {
		e.Noticef(pgerr.SuccessfulCompletion,
			`ALTER TABLE / ADD CONSTRAINT USING INDEX will rename index "%s" to "%s"`, name, constraint.Conname)
		index.Name = constraint.Conname
	}
	index.Primary, index.Deferral = primary, deferralOf(constraint)
	if primary {
		setNotNull(e, command.KeyColumns(index))
	}
	if command.KeysRows(index) {
		index.Space = 0
	}
	return e.NewIDs(&index.Constraint)
}

func validateConstraint(e *rewrite.Edit, name string) error {
	found, err := command.FindConstraint(e.Table, name)
	switch {
	case err != nil:
		return err
	case found.Part == command.CheckPart:
		found.Check(e.Table).NotValid = false
	case found.Part == command.ForeignKeyPart:
		found.ForeignKey(e.Table).NotValid = false
	case found.Part == command.IndexPart:
		return pgerr.New(pgerr.WrongObjectType, `cannot validate constraint "%s" of relation "%s"`, name, e.Table.Name).
			WithDetail("This operation is not supported for this type of constraint.")
	}
	return nil
}

// alterConstraint changes when a foreign key is checked.
func alterConstraint(e *rewrite.Edit, constraint *pg.Constraint) error {
	found, err := command.FindConstraint(e.Table, constraint.Conname)
	if err != nil {
		return err
	}
	if found.Part != command.ForeignKeyPart {
		return pgerr.New(pgerr.WrongObjectType, `constraint "%s" of relation "%s" is not a foreign key constraint`,
			constraint.Conname, e.Table.Name)
	}
	found.ForeignKey(e.Table).Deferral = deferralOf(constraint)
	return nil
}
