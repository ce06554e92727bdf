package dump

import (
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// Functions come before tables, whose defaults, checks and indexes may call them. But a function may itself name a
// sequence or a table, or be one of several that call each other. Such a one is first declared, with a body that
// fails, and is defined as soon as what it names has been made.
const undefinedBody = "SELECT defined_later_in_the_dump"

func (s *script) function(function *catalog.Routine) {
	if s.canDefine(function) {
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

var volatilityKeywords = map[builtin.Volatility]string{
	builtin.Immutable: "IMMUTABLE", builtin.Stable: "STABLE", builtin.Volatile: "VOLATILE",
}

// declare makes a function with all that a call needs in order to be bound.
func (s *script) declare(function *catalog.Routine) {
	declared, err := s.catalog.Declaration(function)
	if err != nil {
		s.fail(err)
		return
	}
	typeName := func(t *types.Type) string { return s.ask(function, fmt.Sprintf("format_type(%d, NULL)", t.OID)) }
	parameters := make([]string, len(declared.Args))
	for i, name := range declared.ArgNames {
		hasDefault := i >= len(parameters)-len(declared.Defaults)
		parameters[i] = optional(name != "", syntax.QuoteName(name)+" ") + typeName(declared.Args[i]) +
			optional(hasDefault, " DEFAULT NULL")
	}
	s.enter(function)
	s.add("CREATE FUNCTION %s(%s) RETURNS %s LANGUAGE sql %s AS %s", s.name(function), strings.Join(parameters, ", "),
		typeName(declared.Result), volatilityKeywords[declared.Volatility], literal(undefinedBody))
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
