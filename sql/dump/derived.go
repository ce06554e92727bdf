package dump

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/syntax"
)

// recreation is an extra with what its recipe gave.
type recreation struct {
	extra *catalog.Extra
	plug.Recreation
}

func (s *script) consultRecipes(all []catalog.Descriptor) {
	for _, object := range all {
		extra, ok := object.(*catalog.Extra)
		if !ok {
			continue
		}
		recipe := s.extras[extra.Kind].Recipe
		if recipe == nil {
			s.fail(pgerr.Unsupported("a dump of a %s", extra.Kind))
			continue
		}
		s.session.Within(cmp.Or(s.catalog.DatabaseOf(extra), catalog.RelationalAI), func() {
			given, err := recipe(s.session, extra)
			s.fail(err)
			s.recreations[cmp.Or(given.Relation, extra.ID)] = recreation{extra, given}
		})
	}
}

// derived makes views and extras, which are in dependency order.
func (s *script) derived(objects []catalog.Descriptor) {
	var last []recreation
	for _, object := range objects {
		r := s.recreations[object.Head().ID]
		switch relation, isRelation := object.(*catalog.Relation); {
		case isRelation:
			s.derivedRelation(relation, r)
		case r.Last:
			last = append(last, r)
		default:
			s.extra(r)
		}
	}
	for _, r := range last {
		s.extra(r)
	}
}

// derivedRelation fills a materialized view only once it has its owner, with whose rights its
// query must run.
func (s *script) derivedRelation(relation *catalog.Relation, r recreation) {
	stages := s.stagesOf(relation, r.Clause)
	s.enter(relation)
	switch {
	case relation.Query() == nil:
		if r.extra == nil || r.Standing {
			s.standingCopy(relation)
		}
		s.extra(r)
	case !s.begun[relation.ID]:
		s.createView(relation, r)
	}
	s.handOver(relation)
	s.indexes(relation, stages)
	if relation.Kind() == catalog.MaterializedViewKind && !relation.Unpopulated() {
		s.computing(relation, Step{Statement: "REFRESH MATERIALIZED VIEW " + s.name(relation)})
	}
	s.addAll(stages.Link...)
	s.tracking(relation)
	s.triggers(relation)
	delete(s.unmade, relation.ID)
	s.defineDeclared()
	s.policies()
}

func (s *script) createView(view *catalog.Relation, r recreation) {
	if create := s.stagesOf(view, r.Clause).Create; r.Clause == "" {
		s.addAll(create)
	} else {
		s.transaction(r.Settings, create)
	}
}

// standingCopy makes the copy of a data stream that is suspended, halted or deleted. No statement
// can write to a copy, so its rows go through a temporary table.
func (s *script) standingCopy(copied *catalog.Relation) {
	const staging = "pg_temp.dumped_copy"
	columns := make([]string, len(copied.Columns))
	for i, column := range copied.Columns {
		typeName := column.Type.Spell(column.Mod)
		if enum := s.catalog.Enum(column.TypeID); enum != nil {
			s.enter(enum)
			typeName = s.name(enum)
		} else if column.Type.Extension != "" {
			typeName = s.enterForType(column.Type)
		}
		columns[i] = syntax.QuoteName(column.Name) + " " + typeName
	}
	s.add("CREATE TABLE %s (%s)", staging, strings.Join(columns, ", "))
	s.steps = append(s.steps, Step{"COPY " + staging + " FROM stdin", "COPY " + s.fullName(copied) + " TO stdout"})
	s.add("CALL relationalai.api.restore_copy(%s, '%s')", literal(copied.Name), staging)
	s.add("DROP TABLE %s", staging)
}

func (s *script) extra(r recreation) {
	if len(r.Statements) == 0 {
		return
	}
	s.asOwner(r.extra, r.Settings, r.Statements...)
	if r.Grantable {
		s.grants(r.extra)
	}
}

// asOwner makes an object that has no OWNER TO. Its owner may by now lack the rights to, and so
// is a superuser within the transaction, where nobody else can see it.
func (s *script) asOwner(object catalog.Descriptor, settings map[string]string, statements ...string) {
	owner := s.catalog.Role(object.Head().Owner)
	statements = slices.Concat([]string{"SET LOCAL ROLE " + s.name(owner)}, statements)
	if alter := "ALTER ROLE " + s.name(owner); !owner.Superuser && !owner.BuiltIn() {
		statements = slices.Concat([]string{alter + " SUPERUSER"}, statements,
			[]string{"SET LOCAL ROLE NONE", alter + " NOSUPERUSER"})
	}
	s.enter(object)
	s.transaction(settings, statements...)
}

func (s *script) transaction(settings map[string]string, statements ...string) {
	s.add("BEGIN")
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		s.add("SET LOCAL %s = %s", name, literal(settings[name]))
	}
	s.addAll(statements...)
	s.add("COMMIT")
}
