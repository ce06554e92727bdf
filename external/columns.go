package external

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"

	"github.com/freshetdb/freshet/external/remote"
	"github.com/freshetdb/freshet/internal/mysqltext"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
)

// addColumns reads the column list PostgreSQL's way if it can, and otherwise MatrixOne's.
func addColumns(env Env, engine remote.Engine, table *catalog.Relation, statement *syntax.CreateExternalTable) error {
	if statement.ColumnText == "" {
		return discoverColumns(env, engine, table)
	}
	postgresErr := statement.ColumnsErr
	if postgresErr == nil {
		attempt := catalog.Clone(table)
		postgresErr = env.DDL().Columns(attempt, withoutCollations(statement.Columns))
		if postgresErr == nil {
			*table = *attempt
			return nil
		}
	}
	columns, err := mysqltext.ParseColumns(statement.ColumnText)
	if pgerr.Is(err, pgerr.SyntaxError) && !strings.Contains(statement.ColumnText, "`") {
		return postgresErr
	}
	if err != nil {
		return err
	}
	return addMySQLColumns(env, table, columns)
}

// withoutCollations drops the COLLATE clauses, which describe the remote and have no effect.
func withoutCollations(definitions []*pg.Node) []*pg.Node {
	plain := slices.Clone(definitions)
	for i, definition := range plain {
		if definition.GetColumnDef().GetCollClause() != nil {
			plain[i] = proto.CloneOf(definition)
			plain[i].GetColumnDef().CollClause = nil
		}
	}
	return plain
}

func addMySQLColumns(env Env, table *catalog.Relation, columns []mysqltext.Column) error {
	var definitions []string
	for _, column := range columns {
		definition := syntax.QuoteName(column.Name) + " " + column.Type
		if column.NotNull {
			definition += " NOT NULL"
		}
		definitions = append(definitions, definition)
	}
	create, err := syntax.ParseQuery("CREATE TABLE t (" + strings.Join(definitions, ", ") + ")")
	if err != nil {
		return err
	}
	if err := env.DDL().Columns(table, create.GetCreateStmt().TableElts); err != nil {
		// Its position is in a text that the client never saw.
		failure := pgerr.From(err)
		failure.Position = 0
		return failure
	}
	for i, column := range columns {
		table.Columns[i].Comment = column.Comment
	}
	return nil
}

func discoverColumns(env Env, engine remote.Engine, table *catalog.Relation) error {
	discoverer, ok := engine.(remote.Discoverer)
	if !ok {
		return pgerr.New(pgerr.InvalidTableDefinition, "a %s external table needs a column list", table.Engine())
	}
	columns, err := discoverer.Discover(env.Context(), table)
	if err != nil {
		return err
	}
	for _, found := range columns {
		column, err := localColumn(env, table, found, nil)
		if err != nil {
			return err
		}
		table.AddColumn(column)
	}
	options := table.External().Options
	options[remote.Discovered.Key] = cmp.Or(options[remote.Discovered.Key], "true")
	return nil
}

// localColumn gives a discovered column its local type. old is the column that it follows, or nil.
func localColumn(env Env, table *catalog.Relation, found remote.Column, old *catalog.Column) (catalog.Column, error) {
	if found.Enum == nil {
		return found.Column, nil
	}
	var err error
	if old != nil && found.Fits(old) {
		err = extendEnum(env, cmp.Or(old.Type.Elem, old.Type), found.Enum.Labels)
	}
	if err == nil {
		found.Type, err = localEnum(env, table, found.Enum)
	}
	if err == nil && found.IsArray {
		found.Type = found.Type.Array
	}
	return found.Column, err
}
