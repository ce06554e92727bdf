package dump

import (
	"strconv"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/ddl/spell"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/sequences"
	"github.com/freshetdb/freshet/sql/syntax"
)

// namespaces makes the databases and their schemas. A new database has the schema public.
func (s *script) namespaces() {
	for database := range s.catalog.Databases() {
		s.createDatabase(database)
		s.handOver(database)
		s.enter(database)
		if public := s.catalog.SchemaNamed(database.ID, "public"); public == nil || public.External != nil {
			s.add("DROP SCHEMA public")
		}
		for _, schema := range schemas(s.catalog, database.ID) {
			if schema.External != nil {
				s.externalSchema(schema)
			} else if schema.Name != "public" {
				s.add("CREATE SCHEMA %s", s.name(schema))
			}
			s.handOver(schema)
		}
		s.extensions(database)
	}
}

// table is a table, an external table, a sequence or a composite type, with its statements.
type table struct {
	*catalog.Relation
	spell.Stages
}

// objects makes the types, the functions and the tables, fills and finishes those, and then makes all
// that is derived from them, so that no stream takes the load for changes.
func (s *script) objects(all []catalog.Descriptor) {
	s.survey(all)
	s.collations(all)
	var functions []*catalog.Routine
	var domains []*catalog.Domain
	var ranges []*catalog.Range
	var tables []table
	var derived []catalog.Descriptor
	for _, object := range all {
		switch object := object.(type) {
		case *catalog.Collation:
		case *catalog.Enum:
			s.ensure(object.ID)
		case *catalog.Range:
			ranges = append(ranges, object)
		case *catalog.Domain:
			domains = append(domains, object)
		case *catalog.Relation:
			if !isDerived(object) {
				tables = append(tables, table{object, s.stagesOf(object, "")})
			} else {
				derived = append(derived, object)
			}
		case *catalog.Routine:
			functions = append(functions, object)
		case *catalog.Extra:
			derived = append(derived, object)
		default:
			s.fail(pgerr.Unsupported("a dump of %s", object.Head().Name))
		}
	}
	for _, function := range functions {
		s.ensure(function.ID)
	}
	for _, domain := range domains {
		s.ensure(domain.ID)
	}
	for _, r := range ranges {
		s.ensure(r.ID)
	}
	create := func(t table) { s.ensure(t.ID) }
	for _, stage := range []func(table){create, s.fill, s.finish, s.attach, s.link, s.grant} {
		s.defineDeclared()
		for _, t := range tables {
			s.enter(t.Relation)
			stage(t)
		}
	}
	for _, domain := range domains {
		s.linkDomain(domain)
	}
	for _, t := range tables {
		if len(t.Policies()) > 0 {
			s.unguarded = append(s.unguarded, t.Relation)
		}
		if t.Partition() != nil {
			continue
		}
		for _, part := range s.catalog.Tree(t.Relation) {
			s.triggers(part) // before any stream that writes to the table
		}
	}
	s.policies()
	s.derived(derived)
}

// survey starts begun, and fills unmade and holdsNames.
func (s *script) survey(all []catalog.Descriptor) {
	s.begun, s.unmade = map[catalog.OID]bool{}, map[catalog.OID]bool{}
	for _, object := range all {
		switch object := object.(type) {
		case *catalog.Enum, *catalog.Domain, *catalog.Range, *catalog.Collation:
			s.holdsNames[object.Head().Parent] = true
		case *catalog.Relation:
			s.unmade[object.ID] = true
			for _, index := range object.Indexes() {
				s.unmade[index.ID] = true
			}
		case *catalog.Routine:
			s.unmade[object.ID], s.holdsNames[object.Parent] = true, true
		}
	}
}

func (s *script) stagesOf(relation *catalog.Relation, clause string) (stages spell.Stages) {
	database := s.catalog.DatabaseOf(relation)
	if database == catalog.RelationalAI {
		database = 0 // the steps run in some other one, and so need full names
	}
	s.session.Within(database, func() {
		var err error
		stages, err = spell.Recreate(s.session, relation, clause)
		s.fail(err)
	})
	return stages
}

func (s *script) create(t table) {
	if !isIdentity(s.catalog, t.Relation) {
		s.addAll(t.Create)
	}
	delete(s.unmade, t.ID)
	if t.External() != nil {
		s.externalSecrets(t.Relation)
	}
}

func (s *script) fill(t table) {
	switch t.Kind() {
	case catalog.SequenceKind:
		value, err := sequences.Value(s.session.Txn().Store(), t.Relation)
		s.fail(err)
		s.add("SELECT pg_catalog.setval(%s, %d, %t)", literal(s.name(t)), value.Value, value.Used)
		if table := s.catalog.Relation(t.Sequence().Table); table != nil && !isIdentity(s.catalog, t.Relation) {
			column := table.Columns[table.Position(t.Sequence().Column)]
			s.add("ALTER SEQUENCE %s OWNED BY %s.%s", s.name(t), s.name(table), syntax.QuoteName(column.Name))
		}
	case catalog.TableKind:
		if s.indexedFirst(t.Relation) {
			s.indexes(t.Relation, t.Stages)
		}
		if t.IsPartitioned() {
			return
		}
		// Without a list of columns, COPY takes all but the generated ones, in both directions.
		s.computing(t.Relation, Step{"COPY " + s.name(t) + " FROM stdin", "COPY " + s.fullName(t) + " TO stdout"})
	}
}

func (s *script) finish(t table) {
	if !s.indexedFirst(t.Relation) {
		s.indexes(t.Relation, t.Stages)
	}
	s.setOwner(t.Relation)
}

// indexedFirst is true of a relation whose indexes are made while it is empty, so that making them runs no function.
func (s *script) indexedFirst(relation *catalog.Relation) bool {
	return len(relation.Indexes()) > 0 && s.callsFunctions(relation)
}

func (s *script) indexes(relation *catalog.Relation, stages spell.Stages) {
	for _, index := range relation.Indexes() {
		delete(s.unmade, index.ID)
	}
	s.addAll(stages.Finish...)
}

func (s *script) attach(t table) { s.addAll(t.Attach...) }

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
		s.add("ALTER TABLE %s SET DATA_RETENTION_TIME_IN_DAYS = %s", s.name(relation),
			strconv.FormatFloat(*days, 'f', -1, 64))
	}
}
