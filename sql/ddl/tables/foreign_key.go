package tables

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/collation"
	"github.com/freshetdb/freshet/storage/lock"
)

func addForeignKey(e *rewrite.Edit, constraint *pg.Constraint) error {
	if err := e.RequireStored("foreign key constraints", constraint.Location); err != nil {
		return err
	}
	parent, err := referencedTable(e, constraint.Pktable)
	if err != nil {
		return err
	}
	key := catalog.ForeignKey{
		Name: constraint.Conname, Table: parent.ID, OnUpdate: constraint.FkUpdAction, OnDelete: constraint.FkDelAction,
		MatchFull: constraint.FkMatchtype == "f", Deferral: deferralOf(constraint), NotValid: notValid(e, constraint),
	}
	if key.Columns, err = foreignKeyColumns(e.Table, constraint.FkAttrs); err != nil {
		return err
	}
	if key.Cleared, err = clearedColumns(e.Table, key.Columns, constraint.FkDelSetCols); err != nil {
		return err
	}
	if key.Referenced, err = foreignKeyColumns(parent, constraint.PkAttrs); err != nil {
		return err
	}
	if err := chooseReferencedIndex(e.Catalog(), &key, parent); err != nil {
		return err
	}
	err = e.Catalog().AuthorizeColumns(e.Role(), parent, catalog.References, parent.Positions(key.Referenced)...)
	if err != nil && parent != e.Table {
		return err
	}
	if key.Name == "" {
		key.Name = e.ConstraintName(e.Table, clause.StringsOf(constraint.FkAttrs), "fkey")
	}
	if err := checkKeyColumns(e.Table, parent, &key); err != nil {
		return err
	}
	err = e.NewIDs(&key.ID)
	e.Table.Table().ForeignKeys = append(e.Table.ForeignKeys(), key)
	return err
}

// referencedTable locks the table that a key points at, which may be the one being edited.
func referencedTable(e *rewrite.Edit, name *pg.RangeVar) (*catalog.Relation, error) {
	if e.Before == nil && namesNewTable(e, bind.RelationName(name)) {
		return e.Table, nil
	}
	whole := e.Command
	whole.Only = false
	parent, err := whole.LockRelation(bind.RelationName(name), lock.ShareRowExclusive, func(d catalog.Descriptor) error {
		if d.Head().BuiltIn() {
			return catalog.ErrBuiltIn(d)
		}
		return e.Catalog().AuthorizeColumns(e.Role(), d.(*catalog.Relation), catalog.References)
	})
	switch {
	case err != nil:
		return nil, err
	case parent.ID == e.Table.ID:
		return e.Table, nil
	case parent.Kind() != catalog.TableKind || parent.ReadOnly():
		return nil, pgerr.New(pgerr.WrongObjectType, `referenced relation "%s" is not a table`, parent.Name)
	case parent.Temporary && !e.Table.Temporary, parent.Unlogged && !e.Table.Unlogged && !e.Table.Temporary:
		return nil, pgerr.New(pgerr.InvalidTableDefinition,
			"constraints on permanent tables may reference only permanent tables")
	case e.Table.Temporary && !parent.Temporary:
		return nil, pgerr.New(pgerr.InvalidTableDefinition,
			"constraints on temporary tables may reference only temporary tables")
	}
	return parent, nil
}

// namesNewTable reports whether a name will mean the table once that is in the catalog.
func namesNewTable(e *rewrite.Edit, name []string) bool {
	if lists.Last(name) != e.Table.Name {
		return false
	}
	if len(name) > 1 {
		schema, err := e.Catalog().FindSchema(e.Path(), clause.Qualifier(name))
		return err == nil && schema.ID == e.Table.Parent
	}
	found := lists.First(e.Path().Schemas, func(schema catalog.OID) bool {
		return schema == e.Table.Parent || e.Catalog().RelationID(schema, name[0]) != 0
	})
	return found != nil && *found == e.Table.Parent
}

func foreignKeyColumns(table *catalog.Relation, names []*pg.Node) ([]catalog.ColumnID, error) {
	return lists.Map(clause.StringsOf(names), func(name string) (catalog.ColumnID, error) {
		if column := table.Column(name); column != nil {
			return column.ID, nil
		}
		if catalog.IsSystemColumn(name) {
			return 0, pgerr.New(pgerr.FeatureNotSupported, "system columns cannot be used in foreign keys")
		}
		return 0, pgerr.New(pgerr.UndefinedColumn,
			`column "%s" referenced in foreign key constraint does not exist`, name)
	})
}

// clearedColumns reads the list after ON DELETE SET NULL or SET DEFAULT.
func clearedColumns(
	table *catalog.Relation, key []catalog.ColumnID, names []*pg.Node,
) (cleared []catalog.ColumnID, _ error) {
	listed, err := foreignKeyColumns(table, names)
	for _, id := range listed {
		if !slices.Contains(key, id) {
			return nil, pgerr.New(pgerr.InvalidColumnReference,
				`column "%s" referenced in ON DELETE SET action must be part of foreign key`,
				table.Columns[table.Position(id)].Name)
		}
		if !slices.Contains(cleared, id) {
			cleared = append(cleared, id)
		}
	}
	return cleared, err
}

// chooseReferencedIndex sets the key's Index, and its Referenced columns if they were left out.
func chooseReferencedIndex(cat *catalog.Catalog, key *catalog.ForeignKey, parent *catalog.Relation) error {
	if key.Referenced == nil {
		primary := parent.PrimaryKey()
		if primary == nil {
			return pgerr.New(pgerr.UndefinedObject, `there is no primary key for referenced table "%s"`, parent.Name)
		}
		key.Referenced = command.KeyColumns(primary)
	}
	wanted := slices.Sorted(slices.Values(key.Referenced))
	if len(slices.Compact(slices.Clone(wanted))) < len(wanted) {
		return pgerr.New(pgerr.InvalidForeignKey, "foreign key referenced-columns list must not contain duplicates")
	}
	err := pgerr.New(pgerr.InvalidForeignKey,
		`there is no unique constraint matching given keys for referenced table "%s"`, parent.Name)
	for _, index := range parent.Indexes() {
		if !index.Enforces() || len(index.Texts()) > 0 || !cat.ReachesAll(parent, index.ID) ||
			!slices.Equal(wanted, slices.Sorted(slices.Values(command.KeyColumns(&index)))) {
			continue
		}
		if !index.Deferrable {
			key.Index = index.ID
			return nil
		}
		err = pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			`cannot use a deferrable unique constraint for referenced table "%s"`, parent.Name)
	}
	return err
}

// checkKeyColumns checks that each column of a key can be looked up as the one that it refers to.
func checkKeyColumns(child, parent *catalog.Relation, key *catalog.ForeignKey) error {
	if len(key.Columns) != len(key.Referenced) {
		return pgerr.New(pgerr.InvalidForeignKey,
			"number of referencing and referenced columns for foreign key disagree")
	}
	for i, id := range key.Columns {
		from, to := child.Columns[child.Position(id)], parent.Columns[parent.Position(key.Referenced[i])]
		switch {
		case from.Generated &&
			(key.OnUpdate != "a" && key.OnUpdate != "r" || key.OnDelete == "n" || key.OnDelete == "d"):
			return pgerr.New(pgerr.SyntaxError, "invalid action for foreign key constraint containing generated column")
		case !types.SameKeys(from.Type, to.Type) && !widens(from.Type, to.Type):
			return pgerr.New(pgerr.DatatypeMismatch, `foreign key constraint "%s" cannot be implemented`,
				key.Name).WithDetail(
				`Key columns "%s" of the referencing table and "%s" of the referenced table are of incompatible types: %s and %s.`,
				from.Name, to.Name, from.Type, to.Type)
		case !equateAlike(&from, &to):
			return pgerr.New(pgerr.CollationMismatch, `foreign key constraint "%s" cannot be implemented`, key.Name).
				WithDetail(`Key columns "%s" and "%s" have different collations, and one is nondeterministic.`,
					from.Name, to.Name)
		}
	}
	return nil
}

func equateAlike(from, to *catalog.Column) bool {
	a, b := cmp.Or(from.Collation, from.Type.OwnCollation()), cmp.Or(to.Collation, to.Type.OwnCollation())
	return a.EqualsByBytes() && b.EqualsByBytes() || collation.Alike(a, b)
}

// widens reports whether one type becomes another without being asked to.
func widens(from, to *types.Type) bool {
	cast, possible := builtin.FindCast(from, to)
	return possible && cast.Context == builtin.Implicit
}
