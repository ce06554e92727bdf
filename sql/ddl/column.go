package ddl

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// maxColumns is PostgreSQL's limit, which counts dropped columns too.
const maxColumns = 1600

var serialTypes = map[string]*types.Type{
	"smallserial": types.Int2, "serial2": types.Int2,
	"serial": types.Int4, "serial4": types.Int4,
	"bigserial": types.Int8, "serial8": types.Int8,
}

// define adds the elements of a column list. All the columns come first, since an expression or a
// key may name a later one.
func (e *tableEdit) define(elements []*pg.Node) error {
	elements, likes, err := e.expandLikes(elements)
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
		own, err := e.declareColumn(definition)
		if err != nil {
			return err
		}
		definitions, constraints = append(definitions, definition), append(constraints, own...)
	}
	if err := each(definitions, e.defineValue); err != nil {
		return err
	}
	if err := e.addConstraints(constraints); err != nil {
		return err
	}
	return each(likes, e.finishLike)
}

func addColumn(relation *catalog.Relation, column catalog.Column) error {
	switch {
	case relation.Column(column.Name) != nil:
		return pgerr.New(pgerr.DuplicateColumn, `column "%s" specified more than once`, column.Name)
	case relation.LastColumn >= maxColumns:
		return pgerr.New(pgerr.TooManyColumns, "tables can have at most %d columns", maxColumns)
	}
	relation.AddColumn(column)
	return cmp.Or(checkColumnType(column.Name, column.Type), checkColumnName(relation, column.Name))
}

func checkColumnType(name string, t *types.Type) error {
	if element := cmp.Or(t.Elem, t); element.Category == types.CategoryPseudo || element == types.Unknown {
		return pgerr.New(pgerr.InvalidTableDefinition, `column "%s" has pseudo-type %s`, name, t)
	}
	return nil
}

// checkColumnName keeps the names of PostgreSQL's system columns free, so that a dump loads there.
func checkColumnName(relation *catalog.Relation, name string) error {
	if relation.Kind != catalog.View && slices.Contains([]string{"tableoid", "ctid", "xmin", "xmax", "cmin", "cmax"}, name) {
		return pgerr.New(pgerr.DuplicateColumn, `column name "%s" conflicts with a system column name`, name)
	}
	return nil
}

func serialType(name *pg.TypeName) *types.Type {
	if len(name.Names) != 1 {
		return nil
	}
	return serialTypes[last(stringsOf(name.Names))]
}

func (c command) columnType(definition *pg.ColumnDef) (*types.Type, types.Mod, error) {
	t, mod, err := bind.TypeName(c.Session, definition.TypeName)
	if err != nil {
		return nil, 0, err
	}
	if enum := c.Catalog().Enum(t.OID); enum != nil {
		if err := c.Catalog().Authorize(c.Role(), enum, catalog.Usage); err != nil {
			return nil, 0, err
		}
	}
	return t, mod, checkCollation(definition.CollClause.GetCollname(), t)
}

// declareColumn adds a column without its default, and gives its constraints as a table's.
func (e *tableEdit) declareColumn(definition *pg.ColumnDef) (constraints []*pg.Constraint, err error) {
	column := catalog.Column{Name: definition.Colname, Type: serialType(definition.TypeName), Mod: types.NoMod}
	if column.Type == nil {
		if column.Type, column.Mod, err = e.columnType(definition); err != nil {
			return nil, err
		}
	} else if len(definition.TypeName.ArrayBounds) > 0 {
		return nil, pgerr.New(pgerr.FeatureNotSupported, "array of serial is not implemented").At(definition.TypeName.Location)
	}
	clauses, err := e.readClauses(definition)
	if err != nil {
		return nil, err
	}
	column.NotNull, column.Generated = clauses.notNull, clauses.value.GetContype() == pg.ConstrType_CONSTR_GENERATED
	if err := requireConstraintNameFree(e.table, clauses.notNullName); err != nil {
		return nil, err
	}
	column.NotNullName = clauses.notNullName
	return clauses.constraints, addColumn(e.table, column)
}

// defineValue gives a declared column its default, its formula or its sequence.
func (e *tableEdit) defineValue(definition *pg.ColumnDef) error {
	column := e.table.Column(definition.Colname)
	if serialType(definition.TypeName) != nil {
		return e.makeSerial(column)
	}
	for _, node := range definition.Constraints {
		switch clause := node.GetConstraint(); clause.Contype {
		case pg.ConstrType_CONSTR_DEFAULT, pg.ConstrType_CONSTR_GENERATED:
			return e.setDefault(column, clause.RawExpr)
		case pg.ConstrType_CONSTR_IDENTITY:
			return e.makeIdentity(column, clause)
		}
	}
	return nil
}

// freezeValue checks an expression as a column's default, or as the formula of a generated one.
func (e *tableEdit) freezeValue(column *catalog.Column, expr *pg.Node) (catalog.Text, bind.TableExpr, error) {
	use := bind.Use{Kind: bind.Default, Column: column}
	if column.Generated {
		use.Kind = bind.Generated
	}
	return bind.FreezeExpr(e.Session, e.table, expr, use)
}

func (e *tableEdit) setDefault(column *catalog.Column, expr *pg.Node) error {
	if column.Default = nil; expr == nil || expr.GetAConst().GetIsnull() && !column.Generated {
		return nil
	}
	text, _, err := e.freezeValue(column, expr)
	column.Default = &text
	return err
}

// thaw gives a stored expression of a table as it would be written today.
func (c command) thaw(table *catalog.Relation, text catalog.Text) (*pg.Node, error) {
	sql, err := bind.Render(c.Session, table, text)
	if err != nil {
		return nil, err
	}
	return syntax.ParseExpr(sql)
}

func (c command) nextValueOf(sequence catalog.OID) (*pg.Node, error) {
	return syntax.ParseExpr("nextval(" + syntax.QuoteLiteral(c.fullName(c.Catalog().Get(sequence))) + "::regclass)")
}

func (e *tableEdit) makeSerial(column *catalog.Column) error {
	sequence, err := e.makeColumnSequence(column, nil)
	if err != nil {
		return err
	}
	next, err := e.nextValueOf(sequence)
	if err != nil {
		return err
	}
	return e.setDefault(column, next)
}

func (e *tableEdit) makeIdentity(column *catalog.Column, clause *pg.Constraint) (err error) {
	if !column.Type.IsInteger() {
		return errIdentityType()
	}
	column.Identity = clause.GeneratedWhen
	column.Sequence, err = e.makeColumnSequence(column, clause.Options)
	return err
}

func errIdentityType() error {
	return pgerr.New(pgerr.InvalidParameterValue, "identity column type must be smallint, integer, or bigint")
}

// makeColumnSequence creates the sequence of a serial or identity column.
func (e *tableEdit) makeColumnSequence(column *catalog.Column, nodes []*pg.Node) (catalog.OID, error) {
	given, err := optionsOf(nodes)
	if err != nil {
		return 0, err
	}
	if as := given["as"]; as != nil {
		return 0, pgerr.New(pgerr.SyntaxError, "conflicting or redundant options").At(as.Location)
	}
	sequence := &catalog.Relation{
		Header: catalog.Header{Parent: e.table.Parent, Owner: e.table.Owner, Name: e.relationName(e.table, []string{column.Name}, "seq")},
		Kind:   catalog.Sequence, Temporary: e.table.Temporary, Unlogged: e.table.Unlogged,
	}
	if name := given["sequence_name"]; name != nil {
		sequence.Name = last(nameOf(name.Arg))
	}
	if err := e.startSequence(sequence, column.Type, given); err != nil {
		return 0, err
	}
	e.ownedSequences[column.ID] = sequence.ID
	return sequence.ID, nil
}

// initialValue gives the expression that fills a column added to existing rows. It gives nil if
// they all take the column's Missing value, which it sets.
func (e *tableEdit) initialValue(column *catalog.Column) (plan.Expr, error) {
	var node *pg.Node
	var err error
	switch {
	case column.Generated:
		return plan.Null(column.Type), nil // a rewrite computes it
	case column.Default != nil:
		node, err = e.thaw(e.table, *column.Default)
	case column.Sequence != 0:
		node, err = e.nextValueOf(column.Sequence)
	}
	if node == nil {
		return nil, err
	}
	_, bound, err := e.freezeValue(column, node)
	if err != nil || plan.VolatilityOf(bound.Expr) == builtin.Volatile {
		return bound.Expr, err
	}
	value, err := eval.Constant(e.Session, bound.Expr)
	if err == nil && !value.IsNull() {
		column.Missing = column.Type.AppendStored([]byte{}, value)
	}
	return nil, err
}

// identifyNotNulls gives each NOT NULL of a table the OID and the name of a constraint.
func (c command) identifyNotNulls(table *catalog.Relation) error {
	for i := range table.Columns {
		column := &table.Columns[i]
		if !column.NotNull || table.Kind == catalog.Sequence {
			column.NotNullID, column.NotNullName = 0, ""
			continue
		}
		if column.NotNullName == "" {
			column.NotNullName = c.constraintName(table, []string{column.Name}, "not_null")
		}
		if err := c.newIDs(&column.NotNullID); err != nil {
			return err
		}
	}
	return nil
}
