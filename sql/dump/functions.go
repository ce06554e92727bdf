package dump

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/syntax"
)

// Functions come before tables, whose defaults, checks and indexes may call them. But a function may itself name a
// sequence or a table, or be one of several that call each other. Such a one is first declared, with a body that
// fails, and is defined as soon as what it names has been made.
const undefinedBody = "SELECT defined_later_in_the_dump"

func (s *script) function(function *catalog.Routine) {
	if function.Aggregate != nil {
		s.aggregate(function)
	} else if s.canDefine(function) {
		s.define(function)
	} else {
		s.declare(function)
		s.undefined = append(s.undefined, function)
	}
	delete(s.unmade, function.ID)
	s.handOver(function)
}

func (s *script) canDefine(function *catalog.Routine) bool {
	return !slices.ContainsFunc(function.Uses(), func(id catalog.OID) bool { return s.unmade[id] })
}

// defineDeclared gives their bodies to the declared functions that can now have them.
func (s *script) defineDeclared() {
	var waiting []*catalog.Routine
	for _, function := range s.undefined {
		if s.canDefine(function) {
			s.define(function)
		} else {
			waiting = append(waiting, function)
		}
	}
	s.undefined = waiting
}

func (s *script) define(function *catalog.Routine) {
	s.enter(function)
	s.addAll(strings.TrimSpace(s.ask(function, fmt.Sprintf("pg_get_functiondef(%d)", function.ID))))
}

var modeKeywords = map[catalog.Mode]string{catalog.Out: "OUT ", catalog.InOut: "INOUT ", catalog.Variadic: "VARIADIC "}

// declare makes a routine with all that a call needs in order to be bound.
func (s *script) declare(function *catalog.Routine) {
	var parameters []string
	for _, param := range function.Params {
		if param.Mode != catalog.TableColumn {
			name := optional(param.Name != "", syntax.QuoteName(param.Name)+" ")
			parameters = append(parameters, modeKeywords[param.Mode]+name+
				s.typeName(function, param.Type)+optional(param.HasDefault, " DEFAULT NULL"))
		}
	}
	var traits string
	if !function.Procedure {
		result := s.ask(function, fmt.Sprintf("pg_get_function_result(%d)", function.ID))
		traits = fmt.Sprintf(" RETURNS %s %s%s", result,
			strings.ToUpper(function.Volatility), optional(function.Strict, " STRICT"))
	}
	s.enter(function)
	s.add("CREATE %s %s(%s)%s LANGUAGE %s AS %s", keyword(function), s.catalog.QualifiedName(function),
		strings.Join(parameters, ", "), traits, cmp.Or(function.Language, "sql"), literal(undefinedBody))
}

func (s *script) aggregate(routine *catalog.Routine) {
	aggregate := routine.Aggregate
	options := []string{"stype = " + s.typeName(routine, aggregate.State)}
	if aggregate.MovingState != 0 {
		options = append(options, "mstype = "+s.typeName(routine, aggregate.MovingState))
	}
	for _, keyword := range slices.Sorted(maps.Keys(aggregate.Functions)) {
		name := "pg_catalog." + syntax.QuoteName(aggregate.Functions[keyword].Name)
		if id := aggregate.Functions[keyword].ID; id != 0 {
			name = s.nameOf(id)
		}
		options = append(options, keyword+" = "+name)
	}
	for _, keyword := range slices.Sorted(maps.Keys(aggregate.Options)) {
		options = append(options, keyword+" = "+literal(aggregate.Options[keyword]))
	}
	if routine.Parallel != "" {
		options = append(options, "parallel = "+routine.Parallel)
	}
	s.enter(routine)
	s.add("CREATE AGGREGATE %s (%s)", s.name(routine), strings.Join(options, ", "))
}

// signature is what follows a routine's name where a statement is about it.
func (s *script) signature(routine *catalog.Routine) string {
	arguments := s.ask(routine, fmt.Sprintf("pg_get_function_identity_arguments(%d)", routine.ID))
	return "(" + cmp.Or(arguments, optional(routine.Aggregate != nil, "*")) + ")"
}

func (s *script) typeName(about catalog.Descriptor, id catalog.OID) string {
	return s.ask(about, fmt.Sprintf("format_type(%d, NULL)", id))
}

// ask gives the text of a call of a system function, made in an object's database.
func (s *script) ask(about catalog.Descriptor, call string) (text string) {
	s.session.Within(s.catalog.DatabaseOf(about), func() {
		rows, err := s.session.Exec("SELECT pg_catalog." + call)
		s.fail(err)
		if err == nil {
			text = rows[0][0].Text()
		}
	})
	return text
}

// callsFunctions reports whether computing a relation's rows or index entries may run a user's function.
func (s *script) callsFunctions(relation *catalog.Relation) bool {
	checksValues := slices.ContainsFunc(relation.Columns, func(c catalog.Column) bool { return c.Type.Constrained() })
	return checksValues || slices.ContainsFunc(s.needs(relation), func(id catalog.OID) bool {
		view := s.catalog.Relation(id)
		return s.catalog.Routine(id) != nil || view != nil && view.Kind() == catalog.ViewKind
	})
}

// computing adds a step that computes a relation's rows or index entries. A function's body that was written as a
// string looks its names up as it runs, so the step needs a search path. Definitions are always read without one, as
// a name in them could otherwise find something else.
func (s *script) computing(relation *catalog.Relation, step Step) {
	if !s.callsFunctions(relation) {
		s.steps = append(s.steps, step)
		return
	}
	s.add("SET search_path = %s", strings.Join(s.likelyPath(relation), ", "))
	s.steps = append(s.steps, step)
	s.add("SET search_path = ''")
}

// likelyPath stands in for the search path under which a relation was written, which nothing records. It has the
// database's default, the relation's schema, and then every other that holds a function or a type.
func (s *script) likelyPath(relation *catalog.Relation) (literals []string) {
	database := s.catalog.Database(s.catalog.DatabaseOf(relation))
	names := []string{"public"}
	for _, setting := range database.Settings {
		if setting.Name == "search_path" {
			names = catalog.SplitNames(setting.Value)
		}
	}
	names = append(names, s.catalog.Schema(relation.Parent).Name)
	for _, schema := range schemas(s.catalog, database.ID) {
		if s.holdsNames[schema.ID] && !slices.Contains(names, schema.Name) {
			names = append(names, schema.Name)
		}
	}
	for _, name := range slices.Compact(names) {
		literals = append(literals, literal(name))
	}
	return literals
}
