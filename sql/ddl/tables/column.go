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
	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/ddl/sequences"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// maxColumns is PostgreSQL's limit, which counts dropped columns too.
const maxColumns = 1600

var serialTypes = map[string]*types.Type{
	"smallserial": types.Int2, "serial2": types.Int2,
	"serial": types.Int4, "serial4": types.Int4,
	"bigserial": types.Int8, "serial8": types.Int8,
}

// Define adds the elements of a column list. All the columns come first, since an expression or a
// key may name a later one.
func Define(e *rewrite.Edit, elements []*pg.Node) error {
	elements, likes, err := expandLikes(e, elements)
	if err != nil {
		return err
	}
	var definitions []*pg.ColumnDef
	var constraints []*pg.Constraint
	for _, element := range elements {
		definition := element.GetColumnDef()
		if definition == nil {
			constraints = append(constraints, element.GetConstraint())
			continue
		}
		declare := declareColumn
		if definition.TypeName == nil {
			declare = refineColumn
			if slices.ContainsFunc(definitions, func(d *pg.ColumnDef) bool { return d.Colname == definition.Colname }) {
				return pgerr.New(pgerr.DuplicateColumn, `column "%s" specified more than once`, definition.Colname)
			}
		}
		own, err := declare(e, definition)
		if err != nil {
			return err
		}
		definitions, constraints = append(definitions, definition), append(constraints, own...)
	}
	if err := lists.Each(definitions,
		func(definition *pg.ColumnDef) error { return defineValue(e, definition) }); err != nil {
		return err
	}
	if err := addConstraints(e, constraints); err != nil {
		return err
	}
	return lists.Each(likes, func(l *like) error { return finishLike(e, l) })
}

func appendColumn(relation *catalog.Relation, column catalog.Column) error {
	switch {
	case relation.Column(column.Name) != nil:
		return pgerr.New(pgerr.DuplicateColumn, `column "%s" specified more than once`, column.Name)
	case relation.LastColumn >= maxColumns:
		return pgerr.New(pgerr.TooManyColumns, "tables can have at most %d columns", maxColumns)
	}
	relation.AddColumn(column)
	return cmp.Or(checkColumnType(column.Name, column.Type), CheckColumnName(relation, column.Name))
}

func checkColumnType(name string, t *types.Type) error {
	if element := cmp.Or(t.Elem, t); element.Category == types.CategoryPseudo || element == types.Unknown {
		return pgerr.New(pgerr.InvalidTableDefinition, `column "%s" has pseudo-type %s`, name, t)
	}
	return nil
}

// CheckColumnName keeps the names of PostgreSQL's system columns free, so that a dump loads there.
func CheckColumnName(relation *catalog.Relation, name string) error {
	if relation.Kind() != catalog.ViewKind && relation.Kind() != catalog.CompositeKind && catalog.IsSystemColumn(name) {
		return pgerr.New(pgerr.DuplicateColumn, `column name "%s" conflicts with a system column name`, name)
	}
	return nil
}

func serialType(name *pg.TypeName) *types.Type {
	if len(name.GetNames()) != 1 {
		return nil
	}
	return serialTypes[lists.Last(clause.StringsOf(name.Names))]
}

// setType gives a column the type and the collation of its definition.
func setType(c command.Command, column *catalog.Column, definition *pg.ColumnDef) (err error) {
	if column.Type, column.Mod, err = c.UsableType(definition.TypeName); err != nil {
		return err
	}
	column.TypeID = column.Type.OID
	name := clause.StringsOf(definition.CollClause.GetCollname())
	column.Collation, err = bind.Collation(c.Env, name, column.Type)
	return err
}

// declareColumn adds a column without its default, and gives its constraints as a table's.
func declareColumn(e *rewrite.Edit, definition *pg.ColumnDef) (constraints []*pg.Constraint, err error) {
	column := catalog.Column{Name: definition.Colname, Type: serialType(definition.TypeName), Mod: types.NoMod}
	if column.Type == nil {
		if err := setType(e.Command, &column, definition); err != nil {
			return nil, err
		}
	} else if len(definition.TypeName.ArrayBounds) > 0 {
		return nil, pgerr.New(pgerr.FeatureNotSupported, "array of serial is not implemented").
			At(definition.TypeName.Location)
	}
	clauses, err := readClauses(e, definition)
	if err != nil {
		return nil, err
	}
	column.NotNull, column.Generated = clauses.notNull, clauses.value.GetContype() == pg.ConstrType_CONSTR_GENERATED
	if err := command.RequireConstraintNameFree(e.Table, clauses.notNullName); err != nil {
		return nil, err
	}
	column.NotNullName = clauses.notNullName
	return clauses.constraints, appendColumn(e.Table, column)
}

// refineColumn is declareColumn for one that a new partition has inherited.
func refineColumn(e *rewrite.Edit, definition *pg.ColumnDef) ([]*pg.Constraint, error) {
	column := e.Table.Column(definition.Colname)
	if column == nil {
		return nil, pgerr.New(pgerr.UndefinedColumn, `column "%s" does not exist`, definition.Colname)
	}
	clauses, err := readClauses(e, definition)
	if err != nil {
		return nil, err
	}
	switch kind := clauses.value.GetContype(); {
	case kind == pg.ConstrType_CONSTR_IDENTITY:
		return nil, pgerr.Unsupported("an identity column of a partition's own")
	case clauses.value != nil &&
		(column.Identity != "" || column.Generated != (kind == pg.ConstrType_CONSTR_GENERATED)):
		return nil, pgerr.New(pgerr.InvalidColumnDefinition,
			`column "%s" of a partition must be generated exactly as its parent's is`, column.Name)
	}
	column.NotNull, column.NotNullName = column.NotNull || clauses.notNull,
		cmp.Or(clauses.notNullName, column.NotNullName)
	return clauses.constraints, nil
}

// defineValue gives a declared column its default, its formula or its sequence.
func defineValue(e *rewrite.Edit, definition *pg.ColumnDef) error {
	column := e.Table.Column(definition.Colname)
	if serialType(definition.TypeName) != nil {
		return makeSerial(e, column)
	}
	for _, node := range definition.Constraints {
		switch clause := node.GetConstraint(); clause.Contype {
		case pg.ConstrType_CONSTR_DEFAULT, pg.ConstrType_CONSTR_GENERATED:
			return setDefault(e, column, clause.RawExpr)
		case pg.ConstrType_CONSTR_IDENTITY:
			return makeIdentity(e, column, clause)
		}
	}
	return nil
}

func setDefault(e *rewrite.Edit, column *catalog.Column, expr *pg.Node) error {
	column.Default = nil
	if expr == nil || expr.GetAConst().GetIsnull() && !column.Generated && !column.Type.IsDomain() {
		return nil
	}
	text, _, err := e.FreezeValue(column, expr)
	column.Default = &text
	return err
}

func makeSerial(e *rewrite.Edit, column *catalog.Column) error {
	sequence, err := makeColumnSequence(e, column, nil)
	if err != nil {
		return err
	}
	next, err := rewrite.NextValueOf(e.Command, sequence)
	if err != nil {
		return err
	}
	return setDefault(e, column, next)
}

func makeIdentity(e *rewrite.Edit, column *catalog.Column, clause *pg.Constraint) (err error) {
	if !column.Type.IsInteger() {
		return errIdentityType()
	}
	column.Identity = clause.GeneratedWhen
	column.Sequence, err = makeColumnSequence(e, column, clause.Options)
	return err
}

func errIdentityType() error {
	return pgerr.New(pgerr.InvalidParameterValue, "identity column type must be smallint, integer, or bigint")
}

// makeColumnSequence creates the sequence of a serial or identity column.
func makeColumnSequence(e *rewrite.Edit, column *catalog.Column, nodes []*pg.Node) (catalog.OID, error) {
	given, err := clause.OptionsOf(nodes)
	if err != nil {
		return 0, err
	}
	if as := given["as"]; as != nil {
		return 0, pgerr.New(pgerr.SyntaxError, "conflicting or redundant options").At(as.Location)
	}
	sequence := &catalog.Relation{
		Header: catalog.Header{
			Parent: e.Table.Parent, Owner: e.Table.Owner, Name: e.RelationName(e.Table, []string{column.Name}, "seq"),
		},
		Form: &catalog.Sequence{}, Temporary: e.Table.Temporary, Unlogged: e.Table.Unlogged,
	}
	if name := given["sequence_name"]; name != nil {
		sequence.Name = lists.Last(clause.NameOf(name.Arg))
	}
	if err := sequences.StartSequence(e.Command, sequence, column.Type, given); err != nil {
		return 0, err
	}
	e.OwnedSequences[column.ID] = sequence.ID
	return sequence.ID, nil
}
