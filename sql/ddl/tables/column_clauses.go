package tables

import (
	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/freshetdb/freshet/sql/ddl/rewrite"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// columnClauses is what follows a column's type, sorted out.
type columnClauses struct {
	notNull, nullable bool
	notNullName       string
	// value is the DEFAULT, GENERATED or IDENTITY clause, of which a column has at most one.
	value *pg.Constraint
	// constraints are the checks and keys, written as if they belonged to the table.
	constraints []*pg.Constraint
	// deferrable is the constraint that a DEFERRABLE or INITIALLY clause would apply to.
	deferrable *pg.Constraint
}

var valueWords = map[pg.ConstrType]string{
	pg.ConstrType_CONSTR_DEFAULT:   "default",
	pg.ConstrType_CONSTR_IDENTITY:  "identity",
	pg.ConstrType_CONSTR_GENERATED: "generation expression",
}

func readClauses(e *rewrite.Edit, definition *pg.ColumnDef) (*columnClauses, error) {
	clauses := &columnClauses{}
	if serialType(definition.TypeName) != nil {
		clauses.notNull, clauses.value = true, &pg.Constraint{Contype: pg.ConstrType_CONSTR_DEFAULT}
	}
	for _, node := range definition.Constraints {
		clause := node.GetConstraint()
		if conflict := clauses.conflict(clause); conflict != "" {
			return nil, pgerr.New(pgerr.SyntaxError, `%s for column "%s" of table "%s"`, conflict, definition.Colname,
				e.Table.Name).At(clause.Location)
		}
		if err := clauses.add(definition.Colname, clause); err != nil {
			return nil, err
		}
	}
	return clauses, nil
}

// conflict says how a clause contradicts the earlier ones, if it does.
func (c *columnClauses) conflict(clause *pg.Constraint) string {
	kind := clause.Contype
	needsValue := kind == pg.ConstrType_CONSTR_NOTNULL || kind == pg.ConstrType_CONSTR_IDENTITY
	switch {
	case needsValue && c.nullable, kind == pg.ConstrType_CONSTR_NULL && c.notNull:
		return "conflicting NULL/NOT NULL declarations"
	case valueWords[kind] == "" || c.value == nil:
		return ""
	case kind == c.value.Contype:
		return "multiple " + valueWords[kind] + " values specified"
	default:
		earlier := c.value.Contype
		return "both " + valueWords[min(earlier, kind)] + " and " + valueWords[max(earlier, kind)] + " specified"
	}
}

func (c *columnClauses) add(column string, clause *pg.Constraint) error {
	switch clause.Contype {
	case pg.ConstrType_CONSTR_ATTR_DEFERRABLE, pg.ConstrType_CONSTR_ATTR_NOT_DEFERRABLE,
		pg.ConstrType_CONSTR_ATTR_DEFERRED, pg.ConstrType_CONSTR_ATTR_IMMEDIATE:
		return c.addTiming(clause)
	}
	c.deferrable = nil
	switch clause.Contype {
	case pg.ConstrType_CONSTR_NULL:
		c.nullable = true
	case pg.ConstrType_CONSTR_NOTNULL:
		c.notNull, c.notNullName = true, clause.Conname
	case pg.ConstrType_CONSTR_IDENTITY:
		c.notNull, c.value = true, clause
	case pg.ConstrType_CONSTR_DEFAULT, pg.ConstrType_CONSTR_GENERATED:
		c.value = clause
	case pg.ConstrType_CONSTR_CHECK:
		c.constraints = append(c.constraints, clause)
	default:
		// The statement may be prepared and run again, so its tree is left as it is.
		key := proto.CloneOf(clause)
		key.Keys = []*pg.Node{pg.MakeStrNode(column)}
		key.FkAttrs = key.Keys
		c.constraints, c.deferrable = append(c.constraints, key), key
	}
	return nil
}

func (c *columnClauses) addTiming(clause *pg.Constraint) error {
	if c.deferrable == nil {
		return pgerr.New(pgerr.SyntaxError, "misplaced DEFERRABLE or INITIALLY clause").At(clause.Location)
	}
	switch clause.Contype {
	case pg.ConstrType_CONSTR_ATTR_DEFERRABLE:
		c.deferrable.Deferrable = true
	case pg.ConstrType_CONSTR_ATTR_DEFERRED:
		c.deferrable.Deferrable, c.deferrable.Initdeferred = true, true
	case pg.ConstrType_CONSTR_ATTR_NOT_DEFERRABLE:
		if c.deferrable.Initdeferred {
			return pgerr.New(pgerr.SyntaxError, "constraint declared INITIALLY DEFERRED must be DEFERRABLE").
				At(clause.Location)
		}
	}
	return nil
}
