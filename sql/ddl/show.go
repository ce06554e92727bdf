package ddl

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
)

func registerShow(r *plug.Registry) {
	handleShow(r, command.showDatabases, "Database")
	handleShow(r, command.showTables, "Table")
	handleShow(r, command.showCreateTable, "Table", "Create Table")
	handleShow(r, command.describeTable, "Field", "Type", "Null", "Key", "Default", "Extra")
}

// handleShow registers a statement that reports columns of text.
func handleShow[S any](r *plug.Registry, run func(command, S) ([][]types.Value, error), names ...string) {
	var fields []types.Field
	for _, name := range names {
		fields = append(fields, types.Field{Name: name, Type: types.Text})
	}
	plug.HandleShow(r, func(S) []types.Field { return fields }, func(session plug.Session, statement S) ([][]types.Value, error) {
		return run(command{session}, statement)
	})
}

func (c command) showDatabases(*syntax.ShowDatabases) (rows [][]types.Value, _ error) {
	for database := range c.Catalog().Databases() {
		rows = append(rows, []types.Value{types.Of(database.Name)})
	}
	return rows, nil
}

// showTables lists the tables and views that a bare name finds, the system's aside.
func (c command) showTables(*syntax.ShowTables) (rows [][]types.Value, _ error) {
	var names []string
	for _, schema := range c.Path().Schemas {
		for relation := range c.Catalog().Relations(schema) {
			if !relation.BuiltIn() && relation.Kind != catalog.Sequence {
				names = append(names, relation.Name)
			}
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		rows = append(rows, []types.Value{types.Of(name)})
	}
	return rows, nil
}

// spellerFor finds a relation on which the role has some privilege.
func (c command) spellerFor(name *pg.RangeVar) (*speller, error) {
	table, err := c.lockRelation(bind.RelationName(name), lock.AccessShare, func(d catalog.Descriptor) error {
		if c.Catalog().Owns(c.Role(), d) || c.Catalog().Privileges(c.Role(), d) != 0 {
			return nil
		}
		return c.Catalog().Authorize(c.Role(), d, catalog.Select)
	})
	return &speller{command: c, table: table}, err
}

func (c command) describeTable(stmt *syntax.DescribeTable) (rows [][]types.Value, _ error) {
	s, err := c.spellerFor(stmt.Name)
	if err != nil {
		return nil, err
	}
	for _, column := range s.table.Columns {
		var value types.Value
		if column.Default != nil && !column.Generated {
			value = types.Of(s.text(column.Default))
		}
		counted := column.Identity != "" || s.isSerial(&column)
		rows = append(rows, []types.Value{
			types.Of(column.Name), types.Of(s.typeName(&column)), types.Of(cmp.Or(optional(column.NotNull, "NO"), "YES")),
			types.Of(keyRole(s.table, column.ID)), value,
			types.Of(optional(counted, "auto_increment") + optional(column.Generated, "STORED GENERATED")),
		})
	}
	return rows, s.err
}

// keyRole is MySQL's word for a column's part in the indexes.
func keyRole(table *catalog.Relation, column catalog.ColumnID) string {
	role := ""
	for _, index := range table.Indexes {
		switch {
		case index.Primary && slices.Contains(keyColumns(&index), column):
			return "PRI"
		case index.Keys[0].Column != column:
		case index.Unique && len(index.Keys) == 1 && index.Predicate == nil:
			role = "UNI"
		default:
			role = cmp.Or(role, "MUL")
		}
	}
	return role
}

func (c command) showCreateTable(stmt *syntax.ShowCreateTable) ([][]types.Value, error) {
	s, err := c.spellerFor(stmt.Name)
	if err != nil {
		return nil, err
	}
	var statements []string
	switch table := s.table; {
	case table.BuiltIn() || table.Kind == catalog.Sequence:
		return nil, pgerr.New(pgerr.WrongObjectType, `"%s" is not a table`, table.Name)
	case table.Query != nil:
		statements = append(statements, s.createView())
	default:
		statements = append(statements, s.createTable())
	}
	for _, index := range s.table.Indexes {
		if index.Constraint == 0 {
			statements = append(statements, s.index(&index))
		}
	}
	return [][]types.Value{{types.Of(s.table.Name), types.Of(strings.Join(append(statements, s.comments()...), ";\n"))}}, s.err
}

func (s *speller) createView() string {
	var columns []catalog.ColumnID
	for _, column := range s.table.Columns {
		columns = append(columns, column.ID)
	}
	query, err := bind.Render(s.Session, nil, *s.table.Query)
	s.err = cmp.Or(s.err, err)
	return fmt.Sprintf("CREATE %s%s %s %s AS %s", optional(s.table.Temporary, "TEMPORARY "),
		strings.ToUpper(s.table.Kind.String()), s.shortName(s.table), columnList(s.table, columns), query)
}

func (s *speller) createTable() string {
	table := s.table
	var elements []string
	for _, column := range table.Columns {
		if s.isSerial(&column) {
			elements = append(elements, quote(column.Name)+" "+serialNames[column.Type])
		} else {
			elements = append(elements, quote(column.Name)+" "+s.typeName(&column)+s.value(&column)+optional(column.NotNull, " NOT NULL"))
		}
	}
	for _, index := range table.Indexes {
		if index.Constraint != 0 {
			elements = append(elements, "CONSTRAINT "+quote(index.Name)+" "+s.key(&index))
		}
	}
	for _, check := range table.Checks {
		elements = append(elements, s.check(&check))
	}
	for _, key := range table.ForeignKeys {
		elements = append(elements, s.foreignKey(&key))
	}
	kind := optional(table.Temporary, "TEMPORARY ") + optional(table.Unlogged, "UNLOGGED ") + optional(table.Kind == catalog.External, "EXTERNAL ")
	return fmt.Sprintf("CREATE %sTABLE %s (\n  %s\n)%s", kind, s.shortName(table), strings.Join(elements, ",\n  "), s.properties())
}

// properties are the clauses after a table's column list.
func (s *speller) properties() string {
	table := s.table
	if definer, ok := s.Registry().Sources[table.Engine].(plug.Definer); ok {
		return " " + definer.Definition(table)
	}
	clauses := optional(table.OnCommit == catalog.DeleteRows, " ON COMMIT DELETE ROWS") +
		optional(table.OnCommit == catalog.DropTable, " ON COMMIT DROP") + optional(table.Tracked, " CHANGE_TRACKING = TRUE")
	if table.RetentionDays != nil {
		clauses += " DATA_RETENTION_TIME_IN_DAYS = " + strconv.FormatFloat(*table.RetentionDays, 'f', -1, 64)
	}
	return clauses
}

// comments are left out for an external table, whose text must end with its options.
func (s *speller) comments() (statements []string) {
	if s.table.Kind == catalog.External {
		return nil
	}
	name := s.shortName(s.table)
	if s.table.Comment != "" {
		statements = append(statements, fmt.Sprintf("COMMENT ON %s %s IS %s", strings.ToUpper(s.table.Kind.String()), name, syntax.QuoteLiteral(s.table.Comment)))
	}
	for _, column := range s.table.Columns {
		if column.Comment != "" {
			statements = append(statements, fmt.Sprintf("COMMENT ON COLUMN %s.%s IS %s", name, quote(column.Name), syntax.QuoteLiteral(column.Comment)))
		}
	}
	return statements
}

var serialNames = map[*types.Type]string{types.Int2: "smallserial", types.Int4: "serial", types.Int8: "bigserial"}

// isSerial reports whether a column takes its default from a sequence that goes when it does.
func (s *speller) isSerial(column *catalog.Column) bool {
	if column.Default == nil || !column.Type.IsInteger() {
		return false
	}
	return slices.ContainsFunc(s.sequencesOwnedBy(s.table.ID), func(sequence *catalog.Relation) bool {
		return sequence.Counter.Column == column.ID &&
			slices.ContainsFunc(column.Default.Names, func(name catalog.FrozenName) bool { return name.ID == sequence.ID })
	})
}
