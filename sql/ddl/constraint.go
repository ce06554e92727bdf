package ddl

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// constraintOrder puts each constraint after those that it may repeat or refer to.
var constraintOrder = map[pg.ConstrType]int{
	pg.ConstrType_CONSTR_PRIMARY: 1, pg.ConstrType_CONSTR_UNIQUE: 2, pg.ConstrType_CONSTR_FOREIGN: 3,
}

func (e *tableEdit) addConstraints(constraints []*pg.Constraint) error {
	slices.SortStableFunc(constraints, func(a, b *pg.Constraint) int {
		return cmp.Compare(constraintOrder[a.Contype], constraintOrder[b.Contype])
	})
	return each(constraints, func(constraint *pg.Constraint) error {
		if err := requireConstraintNameFree(e.table, constraint.Conname); err != nil {
			return err
		}
		switch constraint.Contype {
		case pg.ConstrType_CONSTR_CHECK:
			return e.addCheck(constraint)
		case pg.ConstrType_CONSTR_PRIMARY, pg.ConstrType_CONSTR_UNIQUE:
			return e.addKey(constraint)
		case pg.ConstrType_CONSTR_FOREIGN:
			return e.addForeignKey(constraint)
		default:
			return pgerr.Unsupported("an exclusion constraint").At(constraint.Location)
		}
	})
}

// notValid reports NOT VALID, which means nothing for a new table.
func (e *tableEdit) notValid(constraint *pg.Constraint) bool {
	return constraint.SkipValidation && e.before != nil
}

func (e *tableEdit) addCheck(constraint *pg.Constraint) error {
	text, _, err := bind.FreezeExpr(e.Session, e.table, constraint.RawExpr, bind.Use{Kind: bind.Check})
	if err != nil {
		return err
	}
	check := catalog.Check{Name: constraint.Conname, Expr: text, NotValid: e.notValid(constraint)}
	if check.Name == "" {
		columns := ownColumns(&text)
		if len(columns) > 1 {
			columns = nil
		}
		check.Name = e.constraintName(e.table, columnNames(e.table, columns), "check")
	}
	err = e.newIDs(&check.ID)
	e.table.Checks = append(e.table.Checks, check)
	return err
}

// ownColumns lists the columns of its own table that an expression uses.
func ownColumns(text *catalog.Text) []catalog.ColumnID {
	var ids []catalog.ColumnID
	for _, name := range text.Names {
		for _, column := range name.Columns {
			if len(name.Written) == 0 && column.Used {
				ids = append(ids, column.ID)
			}
		}
	}
	return ids
}

func deferralOf(constraint *pg.Constraint) catalog.Deferral {
	return catalog.Deferral{Deferrable: constraint.Deferrable, InitiallyDeferred: constraint.Initdeferred}
}

// addKey adds a primary key or a unique constraint.
func (e *tableEdit) addKey(constraint *pg.Constraint) error {
	primary, noun := constraint.Contype == pg.ConstrType_CONSTR_PRIMARY, "unique"
	if primary {
		noun = "primary key"
	}
	if err := e.requireStored(noun+" constraints", constraint.Location); err != nil {
		return err
	}
	if primary && e.table.PrimaryKey() != nil {
		return pgerr.New(pgerr.InvalidTableDefinition, `multiple primary keys for table "%s" are not allowed`, e.table.Name).At(constraint.Location)
	}
	if constraint.Indexname != "" {
		return e.adoptIndex(constraint, primary)
	}
	index, err := e.keyIndex(constraint, noun)
	if err != nil {
		return err
	}
	if index.Primary = primary; primary {
		e.setNotNull(keyColumns(&index))
	}
	repeats := slices.ContainsFunc(e.table.Indexes, func(other catalog.Index) bool { return sameKey(other, index) })
	if repeats && e.before == nil && index.Name == "" {
		return nil
	}
	return e.addIndex(index, stringsOf(slices.Concat(constraint.Keys, constraint.Including)), true)
}

func (e *tableEdit) keyIndex(constraint *pg.Constraint, noun string) (index catalog.Index, err error) {
	index = catalog.Index{Name: constraint.Conname, Unique: true, NullsNotDistinct: constraint.NullsNotDistinct, Deferral: deferralOf(constraint)}
	find := func(name string) (catalog.ColumnID, error) {
		if column := e.table.Column(name); column != nil {
			return column.ID, nil
		}
		return 0, pgerr.New(pgerr.UndefinedColumn, `column "%s" named in key does not exist`, name).At(constraint.Location)
	}
	for _, name := range stringsOf(constraint.Keys) {
		id, err := find(name)
		if err != nil {
			return index, err
		}
		if slices.Contains(keyColumns(&index), id) {
			return index, pgerr.New(pgerr.DuplicateColumn, `column "%s" appears twice in %s constraint`, name, noun).At(constraint.Location)
		}
		if err := requireOrdered(e.table.Column(name).Type); err != nil {
			return index, err
		}
		index.Keys = append(index.Keys, catalog.IndexKey{Column: id})
	}
	if index.Include, err = mapEach(stringsOf(constraint.Including), find); err != nil {
		return index, err
	}
	return index, cmp.Or(checkTablespace(constraint.Indexspace), checkStorageParameters(constraint.Options))
}

// sameKey reports whether a unique constraint would only repeat another.
func sameKey(a, b catalog.Index) bool {
	return slices.Equal(a.Keys, b.Keys) && slices.Equal(a.Include, b.Include) &&
		a.NullsNotDistinct == b.NullsNotDistinct && a.Deferral == b.Deferral
}

func (e *tableEdit) setNotNull(columns []catalog.ColumnID) {
	for _, id := range columns {
		e.table.Columns[e.table.Position(id)].NotNull = true
	}
}

// adoptIndex is ADD CONSTRAINT … USING INDEX.
func (e *tableEdit) adoptIndex(constraint *pg.Constraint, primary bool) error {
	name := constraint.Indexname
	index := first(e.table.Indexes, func(x catalog.Index) bool { return x.Name == name })
	switch {
	case e.before == nil:
		return pgerr.New(pgerr.FeatureNotSupported, "cannot use an existing index in CREATE TABLE").At(constraint.Location)
	case index == nil:
		return pgerr.New(pgerr.UndefinedObject, `index "%s" does not exist`, name).At(constraint.Location)
	case index.Constraint != 0:
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, `index "%s" is already associated with a constraint`, name).At(constraint.Location)
	case !index.Unique || len(index.Texts()) > 0 || slices.ContainsFunc(index.Keys, func(key catalog.IndexKey) bool { return key.Descending || key.NullsFirst }):
		return pgerr.New(pgerr.WrongObjectType, `"%s" is not a unique index on plain, ascending columns`, name).
			WithDetail("Cannot create a primary key or unique constraint using such an index.").At(constraint.Location)
	}
	if constraint.Conname != "" && constraint.Conname != name {
		e.notice(pgerr.SuccessfulCompletion, `ALTER TABLE / ADD CONSTRAINT USING INDEX will rename index "%s" to "%s"`, name, constraint.Conname)
		index.Name = constraint.Conname
	}
	index.Primary, index.Deferral = primary, deferralOf(constraint)
	if primary {
		e.setNotNull(keyColumns(index))
	}
	if keysRows(index) {
		index.Space = 0
	}
	return e.newIDs(&index.Constraint)
}

func (e *tableEdit) validateConstraint(name string) error {
	found, err := findConstraint(e.table, name)
	switch {
	case err != nil:
		return err
	case found.part == checkPart:
		found.check(e.table).NotValid = false
	case found.part == foreignKeyPart:
		found.foreignKey(e.table).NotValid = false
	case found.part == indexPart:
		return pgerr.New(pgerr.WrongObjectType, `cannot validate constraint "%s" of relation "%s"`, name, e.table.Name).
			WithDetail("This operation is not supported for this type of constraint.")
	}
	return nil
}

// alterConstraint changes when a foreign key is checked.
func (e *tableEdit) alterConstraint(constraint *pg.Constraint) error {
	found, err := findConstraint(e.table, constraint.Conname)
	if err != nil {
		return err
	}
	if found.part != foreignKeyPart {
		return pgerr.New(pgerr.WrongObjectType, `constraint "%s" of relation "%s" is not a foreign key constraint`, constraint.Conname, e.table.Name)
	}
	found.foreignKey(e.table).Deferral = deferralOf(constraint)
	return nil
}
