package spell

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
)

func RegisterShow(r *plug.Registry) {
	handleShow(r, showDatabases, "Database")
	handleShow(r, showTables, "Table")
	handleShow(r, showCreateTable, "Table", "Create Table")
	handleShow(r, describeTable, "Field", "Type", "Null", "Key", "Default", "Extra")
}

// handleShow registers a statement that reports columns of text.
func handleShow[S any](r *plug.Registry, show func(command.Command, S) ([][]types.Value, error), names ...string) {
	var fields []types.Field
	for _, name := range names {
		fields = append(fields, types.Field{Name: name, Type: types.Text})
	}
	plug.HandleShow(r, func(S) []types.Field { return fields },
		func(f *run.Frame, statement S) ([][]types.Value, error) {
			return show(command.Command{Env: f}, statement)
		})
}

func showDatabases(c command.Command, _ *syntax.ShowDatabases) (rows [][]types.Value, _ error) {
	for database := range c.Catalog().Databases() {
		rows = append(rows, []types.Value{types.Of(database.Name)})
	}
	return rows, nil
}

// showTables lists the tables and views that a bare name finds, the system's aside.
func showTables(c command.Command, _ *syntax.ShowTables) (rows [][]types.Value, _ error) {
	var names []string
	for _, schema := range c.Path().Schemas {
		for relation := range c.Catalog().Relations(schema) {
			if !relation.BuiltIn() && relation.Kind() != catalog.SequenceKind && relation.Kind() != catalog.CompositeKind {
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
func spellerFor(c command.Command, name *pg.RangeVar) (*Speller, error) {
	table, err := c.LockRelation(bind.RelationName(name), lock.AccessShare, func(d catalog.Descriptor) error {
		if c.Catalog().Owns(c.Role(), d) || c.Catalog().PrivilegesOnAny(c.Role(), d.(*catalog.Relation)) != 0 {
			return nil
		}
		return c.Catalog().Authorize(c.Role(), d, catalog.Select)
	})
	return &Speller{Command: c, Table: table}, err
}

func describeTable(c command.Command, stmt *syntax.DescribeTable) (rows [][]types.Value, _ error) {
	s, err := spellerFor(c, stmt.Name)
	if err != nil {
		return nil, err
	}
	for _, column := range s.Table.Columns {
		var value types.Value
		if column.Default != nil && !column.Generated {
			value = types.Of(s.defaultOf(&column))
		}
		counted := column.Identity != "" || s.isSerial(&column)
		rows = append(rows, []types.Value{
			types.Of(column.Name), types.Of(s.TypeName(&column)),
			types.Of(cmp.Or(Optional(column.NotNull, "NO"), "YES")),
			types.Of(keyRole(s.Table, column.ID)), value,
			types.Of(Optional(counted, "auto_increment") + Optional(column.Generated, "STORED GENERATED")),
		})
	}
	return rows, s.Err
}

// keyRole is MySQL's word for a column's part in the indexes.
func keyRole(table *catalog.Relation, column catalog.ColumnID) string {
	role := ""
	for _, index := range table.Indexes() {
		switch {
		case index.Primary && slices.Contains(command.KeyColumns(&index), column):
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

func showCreateTable(c command.Command, stmt *syntax.ShowCreateTable) ([][]types.Value, error) {
	s, err := spellerFor(c, stmt.Name)
	if err != nil {
		return nil, err
	}
	var statements []string
	switch table := s.Table; {
	case table.BuiltIn() || table.Kind() == catalog.SequenceKind || table.Kind() == catalog.CompositeKind:
		return nil, pgerr.New(pgerr.WrongObjectType, `"%s" is not a table`, table.Name)
	case table.Query() != nil:
		statements = append([]string{s.createView()}, s.viewDefaults(shortName(s, table))...)
	default:
		s.Table = unattached(table)
		statements = append(statements, s.createTable())
	}
	for _, index := range s.Table.Indexes() {
		if index.Constraint == 0 && index.State == catalog.Valid {
			statements = append(statements, s.Index(&index))
		}
	}
	name := shortName(s, s.Table)
	statements = slices.Concat(statements, s.rowSecurity(name), s.policies(name))
	return [][]types.Value{
		{types.Of(s.Table.Name),
			types.Of(strings.Join(slices.Concat(statements, s.attach(shortName), s.comments()), ";\n"))},
	}, s.Err
}

func (s *Speller) createView() string {
	var columns []catalog.ColumnID
	for _, column := range s.Table.Columns {
		columns = append(columns, column.ID)
	}
	query, err := bind.Render(s.Env, nil, *s.Table.Query())
	s.Err = cmp.Or(s.Err, err)
	return fmt.Sprintf("CREATE %s%s %s %s AS %s", Optional(s.Table.Temporary, "TEMPORARY "),
		strings.ToUpper(s.Table.Kind().String()), shortName(s, s.Table), columnList(s.Table, columns)+s.viewOptions(),
		query)
}

func (s *Speller) createTable() string {
	table := s.Table
	var elements []string
	for _, column := range table.Columns {
		if s.isSerial(&column) {
			elements = append(elements, Quote(column.Name)+" "+serialNames[column.Type])
		} else {
			elements = append(elements,
				Quote(column.Name)+" "+s.ColumnType(&column)+s.Value(&column)+Optional(column.NotNull, " NOT NULL"))
		}
	}
	for _, index := range table.Indexes() {
		if index.Constraint != 0 {
			elements = append(elements, "CONSTRAINT "+Quote(index.Name)+" "+s.Key(&index))
		}
	}
	for _, check := range table.Checks() {
		elements = append(elements, s.Check(&check))
	}
	for _, key := range table.ForeignKeys() {
		elements = append(elements, s.foreignKey(&key))
	}
	kind := Optional(table.Temporary, "TEMPORARY ") + Optional(table.Unlogged, "UNLOGGED ") +
		Optional(table.Kind() == catalog.ExternalKind, "EXTERNAL ")
	return fmt.Sprintf("CREATE %sTABLE %s (\n  %s\n)%s", kind, shortName(s, table),
		strings.Join(elements, ",\n  "), s.properties())
}

// properties are the clauses after a table's column list.
func (s *Speller) properties() string {
	table := s.Table
	if clause, found := s.EngineClause(table); found {
		return " " + clause
	}
	clauses := s.partitionBy() + Optional(table.OnCommit() == catalog.DeleteRows, " ON COMMIT DELETE ROWS") +
		Optional(table.OnCommit() == catalog.DropTable, " ON COMMIT DROP") +
		Optional(table.Tracked, " CHANGE_TRACKING = TRUE")
	if table.RetentionDays != nil {
		clauses += " DATA_RETENTION_TIME_IN_DAYS = " + strconv.FormatFloat(*table.RetentionDays, 'f', -1, 64)
	}
	return clauses
}

// comments are left out for an external table, whose text must end with its options.
func (s *Speller) comments() (statements []string) {
	if s.Table.Kind() == catalog.ExternalKind {
		return nil
	}
	name := shortName(s, s.Table)
	if s.Table.Comment != "" {
		statements = append(statements, fmt.Sprintf("COMMENT ON %s %s IS %s", strings.ToUpper(s.Table.Kind().String()),
			name, syntax.QuoteLiteral(s.Table.Comment)))
	}
	for _, column := range s.Table.Columns {
		if column.Comment != "" {
			statements = append(statements, fmt.Sprintf("COMMENT ON COLUMN %s.%s IS %s", name, Quote(column.Name),
				syntax.QuoteLiteral(column.Comment)))
		}
	}
	return statements
}

var serialNames = map[*types.Type]string{types.Int2: "smallserial", types.Int4: "serial", types.Int8: "bigserial"}

// isSerial reports whether a column takes its default from a sequence that goes when it does.
func (s *Speller) isSerial(column *catalog.Column) bool {
	if column.Default == nil || !column.Type.IsInteger() {
		return false
	}
	return slices.ContainsFunc(s.SequencesOwnedBy(s.Table.ID), func(sequence *catalog.Relation) bool {
		return sequence.Sequence().Column == column.ID &&
			slices.ContainsFunc(column.Default.Names, func(name catalog.FrozenName) bool {
				return name.ID == sequence.ID
			})
	})
}
