package spell

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/command"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// Stages are the statements that make a relation again, exactly, parted by when they can run.
type Stages struct {
	// Create makes it empty, with what loading its rows needs or cannot fail on.
	Create string
	// Finish makes its indexes, before or after its rows. Link follows the rows and the Finish of every table.
	// Between the two, Attach makes a table a partition. A partition's Link comes before that of the table above.
	Finish, Attach, Link []string
}

// Recreate spells out a relation for a dump. clause, if not empty, goes before a view's AS.
func Recreate(env command.Env, relation *catalog.Relation, clause string) (Stages, error) {
	s := &Speller{Command: command.Command{Env: env}, Table: unattached(relation)}
	var stages Stages
	switch {
	case relation.Sequence() != nil:
		stages.Create = fmt.Sprintf("CREATE %sSEQUENCE %s AS %s %s", Optional(relation.Unlogged, "UNLOGGED "),
			FullName(s, relation), types.ByOID(relation.Sequence().TypeID).
				Format(types.NoMod), spellSeries(relation.Sequence()))
	case relation.Query() != nil:
		stages.Create = s.exactView(clause)
	case relation.Kind() == catalog.CompositeKind:
		stages.Create = s.exactComposite()
	default:
		stages.Create = s.exactTable()
	}
	stages.Finish, stages.Link = s.lateParts()
	stages.Finish = append(stages.Finish, s.viewDefaults(FullName(s, relation))...)
	stages.Attach = s.attach(FullName)
	stages.Link = slices.Concat(stages.Link, s.partComments(), s.rowSecurity(FullName(s, relation)))
	stages.Finish = append(stages.Finish, s.marks()...)
	return stages, s.Err
}

func spellSeries(c *catalog.Sequence) string {
	return fmt.Sprintf("START WITH %d INCREMENT BY %d MINVALUE %d MAXVALUE %d CACHE %d%s",
		c.Start, c.Increment, c.Min, c.Max, max(c.Cache, 1), Optional(c.Cycle, " CYCLE"))
}

func (s *Speller) exactView(clause string) string {
	var columns []catalog.ColumnID
	for _, column := range s.Table.Columns {
		columns = append(columns, column.ID)
	}
	query, err := bind.Render(s.Env, nil, *s.Table.Query())
	s.Err = err
	return fmt.Sprintf("CREATE %s %s%s%s AS %s%s", strings.ToUpper(s.Table.Kind().String()), FullName(s, s.Table),
		Optional(len(columns) > 0, " "+columnList(s.Table, columns))+s.viewOptions(),
		Optional(clause != "", " "+clause), query,
		Optional(s.Table.Kind() == catalog.MaterializedViewKind, " WITH NO DATA"))
}

func (s *Speller) exactTable() string {
	table := s.Table
	var elements []string
	for _, column := range table.Columns {
		elements = append(elements, s.exactColumn(&column))
	}
	// The primary key orders the stored rows, so adding it later would write them twice.
	if key := table.PrimaryKey(); key != nil {
		elements = append(elements, "CONSTRAINT "+Quote(key.Name)+" "+s.Key(key))
	}
	for _, check := range table.Checks() {
		if !check.NotValid {
			elements = append(elements, s.Check(&check))
		}
	}
	statement := fmt.Sprintf("CREATE %s%sTABLE %s (\n  %s\n)", Optional(table.Unlogged, "UNLOGGED "),
		Optional(table.Kind() == catalog.ExternalKind, "EXTERNAL "), FullName(s, table),
		strings.Join(elements, ",\n  "))
	if clause, found := s.EngineClause(table); found {
		statement += " " + clause
	}
	return statement + s.partitionBy()
}

func (s *Speller) exactColumn(column *catalog.Column) string {
	text := Quote(column.Name) + " " + s.ColumnType(column)
	if column.Identity == "" {
		text += s.Value(column)
	} else {
		sequence := s.Catalog().Relation(column.Sequence)
		text += fmt.Sprintf(" GENERATED %s AS IDENTITY (SEQUENCE NAME %s %s)",
			map[string]string{"a": "ALWAYS", "d": "BY DEFAULT"}[column.Identity], FullName(s, sequence),
			spellSeries(sequence.Sequence()))
	}
	// Partitions are made first, and may have a partitioned table's usual name.
	renamed := column.NotNullName != "" &&
		(s.Table.IsPartitioned() || column.NotNullName != s.Table.Name+"_"+column.Name+"_not_null")
	return text + Optional(column.NotNull, Optional(renamed, " CONSTRAINT "+Quote(column.NotNullName))+" NOT NULL")
}

// lateParts are the indexes and constraints that exactTable leaves out.
func (s *Speller) lateParts() (own, constraints []string) {
	add := "ALTER TABLE " + FullName(s, s.Table) + " ADD "
	for _, index := range s.Table.Indexes() {
		if index.State != catalog.Valid {
			continue
		}
		if index.Constraint == 0 {
			own = append(own, s.Index(&index))
		} else if !index.Primary {
			own = append(own, add+"CONSTRAINT "+Quote(index.Name)+" "+s.Key(&index))
		}
	}
	for _, check := range s.Table.Checks() {
		if check.NotValid {
			constraints = append(constraints, add+s.Check(&check)+" NOT VALID")
		}
	}
	for _, key := range s.Table.ForeignKeys() {
		constraints = append(constraints, add+s.foreignKey(&key)+Optional(key.NotValid, " NOT VALID"))
	}
	return own, constraints
}

// marks are the table's REPLICA IDENTITY and CLUSTER ON.
func (s *Speller) marks() (statements []string) {
	table, alter := s.Table.Table(), "ALTER TABLE "+FullName(s, s.Table)
	if table == nil {
		return nil
	}
	if identity := map[string]string{"f": "FULL", "n": "NOTHING"}[table.ReplicaIdentity]; identity != "" {
		statements = append(statements, alter+" REPLICA IDENTITY "+identity)
	}
	for _, index := range table.Indexes {
		if index.ID == table.ReplicaIndex {
			statements = append(statements, alter+" REPLICA IDENTITY USING INDEX "+Quote(index.Name))
		}
		if index.ID == table.ClusterIndex {
			statements = append(statements, alter+" CLUSTER ON "+Quote(index.Name))
		}
	}
	return statements
}

func (s *Speller) partComments() []string {
	var statements []string
	name := FullName(s, s.Table)
	add := func(subject, comment string) {
		statements = append(statements,
			Optional(comment != "", "COMMENT ON "+subject+" IS "+syntax.QuoteLiteral(comment)))
	}
	constraint := func(constraint, comment string) { add("CONSTRAINT "+Quote(constraint)+" ON "+name, comment) }
	for _, column := range s.Table.Columns {
		add("COLUMN "+name+"."+Quote(column.Name), column.Comment)
	}
	for _, index := range s.Table.Indexes() {
		add("INDEX "+FullName(s, s.Catalog().Get(s.Table.Parent))+"."+Quote(index.Name),
			Optional(index.State == catalog.Valid, index.Comment))
		constraint(index.Name, index.ConstraintComment)
	}
	for _, check := range s.Table.Checks() {
		constraint(check.Name, check.Comment)
	}
	for _, key := range s.Table.ForeignKeys() {
		constraint(key.Name, key.Comment)
	}
	return slices.DeleteFunc(statements, func(statement string) bool { return statement == "" })
}
