package dump

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/write"
)

// namespaces makes the databases and their schemas. A new database has the schema public.
func (s *script) namespaces() {
	for database := range s.catalog.Databases() {
		if database.Name != initialName {
			s.add("CREATE DATABASE %s", s.name(database))
		}
		s.handOver(database)
		s.enter(database)
		if s.catalog.SchemaNamed(database.ID, "public") == nil {
			s.add("DROP SCHEMA public")
		}
		for _, schema := range schemas(s.catalog, database.ID) {
			if schema.Name != "public" {
				s.add("CREATE SCHEMA %s", s.name(schema))
			}
			s.handOver(schema)
		}
	}
}

// table is a table, an external table or a sequence, with its statements.
type table struct {
	*catalog.Relation
	ddl.Stages
}

// objects makes the types and the tables, fills and finishes those, and then makes all that is
// derived from them, so that no stream takes the load for changes.
func (s *script) objects(all []catalog.Descriptor) {
	var tables []table
	var derived []catalog.Descriptor
	for _, object := range all {
		if enum, ok := object.(*catalog.Enum); ok {
			s.enum(enum)
		} else if relation, ok := object.(*catalog.Relation); ok && relation.Query == nil && !relation.ReadOnly {
			tables = append(tables, table{relation, s.stagesOf(relation, "")})
		} else {
			derived = append(derived, object)
		}
	}
	for _, stage := range []func(table){s.create, s.fill, s.finish, s.link, s.grant} {
		for _, t := range tables {
			s.enter(t.Relation)
			stage(t)
		}
	}
	s.derived(derived)
}

func (s *script) enum(enum *catalog.Enum) {
	labels := make([]string, len(enum.Labels))
	for i, label := range enum.Labels {
		labels[i] = literal(label.Name)
	}
	s.enter(enum)
	s.add("CREATE TYPE %s AS ENUM (%s)", s.name(enum), strings.Join(labels, ", "))
	s.handOver(enum)
}

func (s *script) stagesOf(relation *catalog.Relation, clause string) (stages ddl.Stages) {
	database := s.catalog.DatabaseOf(relation)
	if database == catalog.RelationalAI {
		database = 0 // the steps run in some other one, and so need full names
	}
	s.session.Within(database, func() {
		var err error
		stages, err = ddl.Recreate(s.session, relation, clause)
		s.fail(err)
	})
	return stages
}

func (s *script) create(t table) {
	if !isIdentity(s.catalog, t.Relation) {
		s.addAll(t.Create)
	}
	for _, key := range slices.Sorted(maps.Keys(t.Secrets)) {
		s.add("ALTER EXTERNAL TABLE %s SET (%s = %s)", s.name(t), literal(key), literal(outbound.Placeholder(t.Secrets[key], s.fullName(t), key)))
	}
}

func (s *script) fill(t table) {
	switch t.Kind {
	case catalog.Sequence:
		value, err := write.SequenceValue(s.session, t.Relation)
		s.fail(err)
		s.add("SELECT pg_catalog.setval(%s, %d, %t)", literal(s.name(t)), value.Value, value.Used)
		if table := s.catalog.Relation(t.Counter.Table); table != nil && !isIdentity(s.catalog, t.Relation) {
			column := table.Columns[table.Position(t.Counter.Column)]
			s.add("ALTER SEQUENCE %s OWNED BY %s.%s", s.name(t), s.name(table), syntax.QuoteName(column.Name))
		}
	case catalog.Table:
		// Without a list of columns, COPY takes all but the generated ones, in both directions.
		s.steps = append(s.steps, Step{"COPY " + s.name(t) + " FROM stdin", "COPY " + s.fullName(t) + " TO stdout"})
	}
}

func (s *script) finish(t table) {
	s.addAll(t.Finish...)
	s.setOwner(t.Relation)
}

func (s *script) link(t table) {
	s.addAll(t.Link...)
	s.tracking(t.Relation)
}

func (s *script) grant(t table) {
	s.grants(t.Relation)
	s.comment(t.Relation)
}

func (s *script) tracking(relation *catalog.Relation) {
	if relation.Tracked {
		s.add("ALTER TABLE %s SET CHANGE_TRACKING = TRUE", s.name(relation))
	}
	if days := relation.RetentionDays; days != nil {
		s.add("ALTER TABLE %s SET DATA_RETENTION_TIME_IN_DAYS = %s", s.name(relation), strconv.FormatFloat(*days, 'f', -1, 64))
	}
}
