package tables

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/clause"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/ddl/depend"
	"github.com/freshetdb/freshet/sql/ddl/indexes"
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/ddl/sequences"
	"github.com/freshetdb/freshet/sql/ddl/spell"
	"github.com/freshetdb/freshet/sql/explain"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// changeTypes carries out all of a statement's ALTER COLUMN TYPE at once: each USING sees the old
// row, and a constraint over several of the columns never sees only some of them changed.
func changeTypes(e *rewrite.Edit, cmds []*pg.AlterTableCmd) error {
	var changed []*catalog.Column
	for _, cmd := range cmds {
		column, err := command.FindColumn(e.Table, cmd.Name)
		if err != nil {
			return err
		}
		if slices.Contains(changed, column) {
			return pgerr.New(pgerr.FeatureNotSupported, `cannot alter type of column "%s" twice`, column.Name)
		}
		if err := changeType(e, column, cmd); err != nil {
			return err
		}
		changed = append(changed, column)
	}
	if err := lists.Each(changed, func(column *catalog.Column) error { return recheckKeys(e, column) }); err != nil {
		return err
	}
	return retypeRules(e)
}

func changeType(e *rewrite.Edit, column *catalog.Column, cmd *pg.AlterTableCmd) error {
	definition, old := cmd.Def.GetColumnDef(), *column
	err := setType(e.Command, column, definition)
	if err != nil {
		return err
	}
	if err := checkColumnType(column.Name, column.Type); err != nil {
		return err
	}
	if err := requireRetypable(e, column); err != nil {
		return err
	}
	if !keepsValues(e, column, &old, definition.RawDefault) {
		column.Recomputed++
	}
	if definition.RawDefault != nil || !holdsAll(column, &old) || column.Collation.OID() != old.Collation.OID() {
		if e.Values[column.ID], err = conversion(e, column, definition.RawDefault); err != nil {
			return err
		}
		// The log does not carry the new values, so to its readers this is a change even if the type stays.
		e.Table.Version = e.Before.Version + 1
	}
	if column.Sequence != 0 {
		if !column.Type.IsInteger() {
			return errIdentityType()
		}
		as := &pg.DefElem{Arg: &pg.Node{Node: &pg.Node_TypeName{TypeName: definition.TypeName}}}
		if err := sequences.ChangeSequence(e.Command, column.Sequence, clause.Options{"as": as}); err != nil {
			return err
		}
	}
	return retypeDefault(e, column, &old)
}

// holdsAll reports whether every value of an old column is, as stored, a value of the new one.
func holdsAll(column, old *catalog.Column) bool {
	isText := func(t *types.Type) bool { return t == types.Text || t == types.Varchar }
	if isText(column.Type) && isText(old.Type) {
		return column.Mod == types.NoMod || old.Mod != types.NoMod && column.Mod >= old.Mod
	}
	return column.TypeID == old.TypeID && (column.Mod == old.Mod || column.Mod == types.NoMod)
}

// requireRetypable refuses a column whose type a view or a generated column has taken on.
func requireRetypable(e *rewrite.Edit, column *catalog.Column) error {
	switch {
	case e.Table.Partition() != nil && !e.IsPassedDown():
		return pgerr.New(pgerr.InvalidTableDefinition, `cannot alter inherited column "%s"`, column.Name)
	case command.InPartitionKey(e.Table, column.ID):
		return pgerr.New(pgerr.InvalidTableDefinition,
			`cannot alter column "%s" because it is part of the partition key of relation "%s"`,
			column.Name, e.Table.Name)
	case e.Only && len(e.Catalog().Partitions(e.Table)) > 0:
		return pgerr.New(pgerr.InvalidTableDefinition,
			`type of inherited column "%s" must be changed in child tables too`, column.Name)
	}
	for _, d := range depend.Dependents(e.Command, command.ColumnObject(e.Table.ID, command.ColumnPart, column.ID)) {
		switch relation := e.Catalog().Relation(d.Dependent.ID); {
		case relation != nil && relation.Partition() != nil && relation.Partition().Of == e.Table.ID:
			// A partition has its own turn.
		case d.Dependent.Part == command.TriggerPart:
			return pgerr.New(pgerr.FeatureNotSupported, "cannot alter type of a column used in a trigger definition").
				WithDetail(`%s depends on column "%s"`, e.Describe(d.Dependent), column.Name)
		case d.Dependent.Part == command.PolicyPart:
			return pgerr.New(pgerr.FeatureNotSupported, "cannot alter type of a column used in a policy definition").
				WithDetail(`%s depends on column "%s"`, e.Describe(d.Dependent), column.Name)
		case relation != nil && relation.Query() != nil:
			return pgerr.New(pgerr.FeatureNotSupported, "cannot alter type of a column used by a view or rule").
				WithDetail(`rule _RETURN on %s depends on column "%s"`, e.Describe(d.Dependent), column.Name)
		case d.Dependent.ID != e.Table.ID && d.Dependent.Part != command.ForeignKeyPart && usesField(e, d):
			return pgerr.Unsupported(`altering the type of column "%s", which %s uses,`, column.Name,
				e.Describe(d.Dependent))
		case d.Dependent.Part == command.ColumnPart:
			return pgerr.New(pgerr.FeatureNotSupported, "cannot alter type of a column used by a generated column").
				WithDetail(`Column "%s" is used by generated column "%s".`, column.Name,
					d.Dependent.Column(relation).Name)
		}
	}
	return nil
}

// conversion is the expression of a retyped column's new value: USING, or else an assignment cast.
func conversion(e *rewrite.Edit, column *catalog.Column, using *pg.Node) (plan.Expr, error) {
	node := using
	switch {
	case using == nil:
		node = pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(column.Name)}, -1)
	case column.Generated:
		return nil, pgerr.New(pgerr.InvalidColumnDefinition,
			"cannot specify USING when altering type of generated column")
	case e.Table.Kind() != catalog.TableKind:
		return nil, pgerr.New(pgerr.WrongObjectType, `"%s" is not a table`, e.Table.Name)
	}
	if e.Table.Kind() != catalog.TableKind {
		return nil, nil
	}
	use := bind.Use{Kind: bind.Transform}
	if node.GetAConst().GetSval() != nil || node.GetAConst().GetIsnull() {
		use.Column = column // the literal takes its type from there
	}
	_, bound, err := bind.FreezeExpr(e.Env, e.Before, node, use)
	if err != nil {
		return nil, err
	}
	value, err := bind.Assign(e.Env, bound.Expr, column)
	switch {
	case !pgerr.Is(err, pgerr.DatatypeMismatch):
		return value, err
	case using != nil:
		return nil, pgerr.New(pgerr.DatatypeMismatch,
			`result of USING clause for column "%s" cannot be cast automatically to type %s`, column.Name, column.Type).
			WithHint("You might need to add an explicit cast.")
	default:
		return nil, pgerr.New(pgerr.DatatypeMismatch, `column "%s" cannot be cast automatically to type %s`,
			column.Name, column.Type).
			WithHint(`You might need to specify "USING %s::%s".`, spell.Quote(column.Name),
				column.Type.Format(column.Mod))
	}
}

// retypeDefault checks that a column's default still fits. A bare literal keeps the type that it
// was read as.
func retypeDefault(e *rewrite.Edit, column, old *catalog.Column) error {
	if column.Default == nil {
		return nil
	}
	node, err := rewrite.ThawDefault(e.Command, e.Before, old)
	if err != nil {
		return err
	}
	if node.GetAConst().GetSval() != nil && column.TypeID != old.TypeID {
		literal := syntax.QuoteLiteral(node.GetAConst().GetSval().Sval)
		node, err = syntax.ParseExpr(literal + "::" + explain.TypeName(e.Env, old.Type, types.NoMod))
	}
	if err == nil {
		err = setDefault(e, column, node)
	}
	if pgerr.Is(err, pgerr.DatatypeMismatch) {
		return pgerr.New(pgerr.DatatypeMismatch, `default for column "%s" cannot be cast automatically to type %s`,
			column.Name, column.Type)
	}
	return err
}

// recheckKeys checks that the foreign keys on a retyped column can still work.
func recheckKeys(e *rewrite.Edit, column *catalog.Column) error {
	current := func(id catalog.OID) *catalog.Relation {
		if id == e.Table.ID {
			return e.Table
		}
		return e.Catalog().Relation(id)
	}
	return lists.Each(depend.Dependents(e.Command, command.ColumnObject(e.Table.ID, command.ColumnPart, column.ID)),
		func(d depend.Dependency) error {
			if d.Dependent.Part != command.ForeignKeyPart {
				return nil
			}
			table := current(d.Dependent.ID)
			key := d.Dependent.ForeignKey(table)
			return checkKeyColumns(table, current(key.Table), key)
		})
}

// retypeRules binds again the checks and indexes that use a column whose type has changed. As in
// PostgreSQL, each keeps the casts and the constants' types that it had: n / 2 over a numeric is
// n / 2::numeric, and stays so when n becomes an integer.
func retypeRules(e *rewrite.Edit) error {
	old, err := e.Rules(e.Before)
	if err != nil {
		return err
	}
	for i := range e.Table.Checks() {
		text, err := retypeRule(e, &e.Table.Checks()[i].Expr, old.Checks[i], bind.Check)
		if err != nil {
			return err
		}
		e.Table.Checks()[i].Expr = *text
	}
	for i := range e.Table.Indexes() {
		if err := retypeIndex(e, &e.Table.Indexes()[i], old.Indexes[i]); err != nil {
			return err
		}
	}
	return classifyIndexes(e)
}

// classifyIndexes gives each key the operator class of its new type, unless it names one.
func classifyIndexes(e *rewrite.Edit) error {
	rules, err := e.Rules(e.Table)
	if err != nil {
		return err
	}
	for i := range e.Table.Indexes() {
		index := &e.Table.Indexes()[i]
		var keyTypes []*types.Type
		for _, key := range rules.Indexes[i].Keys {
			keyTypes = append(keyTypes, key.Type())
		}
		if err := indexes.Classify(e, index, keyTypes); err != nil {
			return err
		}
	}
	return nil
}

func retypeIndex(e *rewrite.Edit, index *catalog.Index, old plan.IndexRules) (err error) {
	for i := range index.Keys {
		key := &index.Keys[i]
		if key.Expr, err = retypeRule(e, key.Expr, old.Keys[i], bind.IndexKey); err != nil {
			return err
		}
	}
	index.Predicate, err = retypeRule(e, index.Predicate, old.Predicate, bind.IndexPredicate)
	return err
}

// retypeRule gives the text that takes the place of one, which may be absent, that was bound as old.
func retypeRule(e *rewrite.Edit, text *catalog.Text, old plan.Expr, kind bind.UseKind) (*catalog.Text, error) {
	if text == nil ||
		!slices.ContainsFunc(text.OwnColumns(), func(id catalog.ColumnID) bool { return hasNewType(e, id) }) {
		return text, nil
	}
	node, err := syntax.ParseExpr(explain.SQL(bind.Unambiguous(e.Env), old))
	if err != nil {
		return nil, err
	}
	retyped, _, err := bind.FreezeExpr(e.Env, e.Table, node, bind.Use{Kind: kind})
	if err != nil {
		refusal := pgerr.From(err)
		refusal.Position = 0 // not in the client's text
		return nil, refusal
	}
	return &retyped, nil
}

func hasNewType(e *rewrite.Edit, id catalog.ColumnID) bool {
	return e.Table.Columns[e.Table.Position(id)].TypeID != e.Before.Columns[e.Before.Position(id)].TypeID
}

// usesField reports whether a dependent is a rule of another table or of a domain. Such a one can reach a column
// only as a field of its row type.
func usesField(e *rewrite.Edit, d depend.Dependency) bool {
	return d.Dependent.Part != command.Whole || e.Catalog().Domain(d.Dependent.ID) != nil
}
