package plug

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/syntax"
)

// Schema is DDL as other features use it. Each change is told to the observers. Only Target,
// CreateMaterializedView and Grant check the role's rights.
type Schema interface {
	// Target is the schema in which the role may create an object of this name.
	Target(session Session, name *pg.RangeVar) (*catalog.Schema, error)
	// Columns adds column definitions and constraints, as CREATE TABLE has them, to a new relation
	// whose Parent, Name and Kind are set. An external table refuses keys.
	Columns(session Session, table *catalog.Relation, definitions []*pg.Node) error
	// Create adds a new object, filling in the descriptor what is zero: its ID, its Owner (the role),
	// its Grants (the owner's defaults), and a relation's storage and the IDs and names of its indexes.
	// Add columns with [catalog.Relation.AddColumn]; a primary key is an Index with Keys and Primary.
	Create(session Session, object catalog.Descriptor) error
	// Alter replaces a descriptor with a changed copy from [catalog.Edit].
	Alter(session Session, object catalog.Descriptor) error
	// Drop locks and drops an object. What depends on it goes too with cascade, and else is 2BP01.
	Drop(session Session, object catalog.Descriptor, cascade bool) error
	// Truncate locks and empties a table.
	Truncate(session Session, table catalog.OID) error

	// CreateMaterializedView makes and fills a view. It returns the command tag, and a nil view
	// when IF NOT EXISTS found one. A replaced view is dropped first.
	CreateMaterializedView(session Session, statement *pg.CreateTableAsStmt, orReplace bool) (*catalog.Relation, string, error)

	// Grant carries out a GRANT or REVOKE on the extra that it names.
	Grant(session Session, object *catalog.Extra, statement *syntax.GrantObject) error
}

// Definer is a Source whose tables SHOW CREATE TABLE can recreate.
type Definer interface {
	// Definition is the text after the column list's closing parenthesis and a space, such as
	// "ENGINE = DATASTREAM WITH (…)", secrets aside.
	Definition(table *catalog.Relation) string
}
