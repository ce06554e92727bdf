package ddl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// Stages are the statements that make a relation again, exactly, parted by when they can run.
type Stages struct {
	// Create makes it empty, with what loading its rows needs or cannot fail on.
	Create string
	// Finish follows its rows, and Link follows the Finish of every table.
	Finish, Link []string
}

// Recreate spells out a relation for a dump. clause, if not empty, goes before a view's AS.
func Recreate(session plug.Session, relation *catalog.Relation, clause string) (Stages, error) {
	s := &speller{command: command{session}, table: relation}
	var stages Stages
	switch {
	case relation.Counter != nil:
		stages.Create = fmt.Sprintf("CREATE %sSEQUENCE %s AS %s %s", optional(relation.Unlogged, "UNLOGGED "),
			s.fullName(relation), types.ByOID(relation.Counter.TypeID).Format(types.NoMod), spellSeries(relation.Counter))
	case relation.Query != nil:
		stages.Create = s.exactView(clause)
	default:
		stages.Create = s.exactTable()
	}
	stages.Finish, stages.Link = s.lateParts()
	stages.Link = append(stages.Link, s.partComments()...)
	return stages, s.err
}

func spellSeries(c *catalog.Counter) string {
	return fmt.Sprintf("START WITH %d INCREMENT BY %d MINVALUE %d MAXVALUE %d CACHE %d%s",
		c.Start, c.Increment, c.Min, c.Max, max(c.Cache, 1), optional(c.Cycle, " CYCLE"))
}

func (s *speller) exactView(clause string) string {
	var columns []catalog.ColumnID
	for _, column := range s.table.Columns {
		columns = append(columns, column.ID)
	}
	query, err := bind.Render(s.Session, nil, *s.table.Query)
	s.err = err
	return fmt.Sprintf("CREATE %s %s%s%s AS %s%s", strings.ToUpper(s.table.Kind.String()), s.fullName(s.table),
		optional(len(columns) > 0, " "+columnList(s.table, columns)), optional(clause != "", " "+clause), query,
		optional(s.table.Kind == catalog.MaterializedView, " WITH NO DATA"))
}

func (s *speller) exactTable() string {
	table := s.table
	var elements []string
	for _, column := range table.Columns {
		elements = append(elements, s.exactColumn(&column))
	}
	// The primary key orders the stored rows, so adding it later would write them twice.
	if key := table.PrimaryKey(); key != nil {
		elements = append(elements, "CONSTRAINT "+quote(key.Name)+" "+s.key(key))
	}
	for _, check := range table.Checks {
		if !check.NotValid {
			elements = append(elements, s.check(&check))
		}
	}
	statement := fmt.Sprintf("CREATE %s%sTABLE %s (\n  %s\n)", optional(table.Unlogged, "UNLOGGED "),
		optional(table.Kind == catalog.External, "EXTERNAL "), s.fullName(table), strings.Join(elements, ",\n  "))
	if definer, ok := s.Registry().Sources[table.Engine].(plug.Definer); ok {
		statement += " " + definer.Definition(table)
	}
	return statement
}

func (s *speller) exactColumn(column *catalog.Column) string {
	text := quote(column.Name) + " " + s.typeName(column)
	if column.Identity == "" {
		text += s.value(column)
	} else {
		sequence := s.Catalog().Relation(column.Sequence)
		text += fmt.Sprintf(" GENERATED %s AS IDENTITY (SEQUENCE NAME %s %s)",
			map[string]string{"a": "ALWAYS", "d": "BY DEFAULT"}[column.Identity], s.fullName(sequence), spellSeries(sequence.Counter))
	}
	renamed := column.NotNullName != "" && column.NotNullName != s.table.Name+"_"+column.Name+"_not_null"
	return text + optional(column.NotNull, optional(renamed, " CONSTRAINT "+quote(column.NotNullName))+" NOT NULL")
}

// lateParts are the indexes and constraints that exactTable leaves out.
func (s *speller) lateParts() (own, foreignKeys []string) {
	add := "ALTER TABLE " + s.fullName(s.table) + " ADD "
	for _, index := range s.table.Indexes {
		if index.Constraint == 0 {
			own = append(own, s.index(&index))
		} else if !index.Primary {
			own = append(own, add+"CONSTRAINT "+quote(index.Name)+" "+s.key(&index))
		}
	}
	for _, check := range s.table.Checks {
		if check.NotValid {
			own = append(own, add+s.check(&check)+" NOT VALID")
		}
	}
	for _, key := range s.table.ForeignKeys {
		foreignKeys = append(foreignKeys, add+s.foreignKey(&key)+optional(key.NotValid, " NOT VALID"))
	}
	return own, foreignKeys
}

func (s *speller) partComments() []string {
	var statements []string
	name := s.fullName(s.table)
	add := func(subject, comment string) {
		statements = append(statements, optional(comment != "", "COMMENT ON "+subject+" IS "+syntax.QuoteLiteral(comment)))
	}
	constraint := func(constraint, comment string) { add("CONSTRAINT "+quote(constraint)+" ON "+name, comment) }
	for _, column := range s.table.Columns {
		add("COLUMN "+name+"."+quote(column.Name), column.Comment)
	}
	for _, index := range s.table.Indexes {
		add("INDEX "+s.fullName(s.Catalog().Get(s.table.Parent))+"."+quote(index.Name), index.Comment)
		constraint(index.Name, index.ConstraintComment)
	}
	for _, check := range s.table.Checks {
		constraint(check.Name, check.Comment)
	}
	for _, key := range s.table.ForeignKeys {
		constraint(key.Name, key.Comment)
	}
	return slices.DeleteFunc(statements, func(statement string) bool { return statement == "" })
}
