// Package dump writes a whole server as one psql script.
//
// The server works out the script's steps from its catalog, and shows them in the view
// freshet.dump. A client, [Write], reads that view and copies each table's rows in between. Both
// happen in one transaction, so the script is of one moment across all databases.
package dump

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/storage/lock"
)

// Step is a statement of the script, without its semicolon.
type Step struct {
	Statement string
	// Rows is empty, or the COPY TO whose output follows the statement.
	Rows string
}

// initialName is that of the role and of the database that a new server has.
const initialName = "postgres"

// script gathers steps. It keeps the first error, to be checked at the end.
type script struct {
	session *run.Frame
	extras  map[string]plug.Extra
	catalog *catalog.Catalog
	steps   []Step
	// recreations has what each extra's recipe gave, by the OID of its Relation or else by its own.
	recreations map[catalog.OID]recreation
	// begun has the objects that [script.ensure] has made, or is making.
	begun map[catalog.OID]bool
	// unmade has the relations, indexes and functions that the steps so far have not made.
	unmade map[catalog.OID]bool
	// undefined has the functions that are declared, and have yet to get their bodies.
	undefined []*catalog.Routine
	// unguarded has the tables whose policies the steps so far have not made.
	unguarded []*catalog.Relation
	// holdsNames has the schemas in which there is a function or a type.
	holdsNames map[catalog.OID]bool
	// database is the one that the steps so far leave the loading session in.
	database catalog.OID
	err      error
}

// stepsOf lists what recreates everything on a new server. It locks every relation and function against DDL.
func stepsOf(session *run.Frame, extras map[string]plug.Extra) ([]Step, error) {
	cat, err := lockEverything(session)
	if err != nil {
		return nil, err
	}
	s := &script{
		session: session, extras: extras, catalog: cat,
		recreations: map[catalog.OID]recreation{}, holdsNames: map[catalog.OID]bool{},
	}
	all := contents(cat)
	s.consultRecipes(all)
	s.roles()
	s.namespaces()
	s.objects(s.inDependencyOrder(all))
	s.defaults()
	return s.steps, s.err
}

// lockEverything returns the catalog that goes with the transaction's rows. Locks can be taken only
// after those are fixed, so it fails if something has been changed in between.
func lockEverything(session *run.Frame) (*catalog.Catalog, error) {
	view := session.Txn().View()
	defer view.Release()
	cat := view.State().(*catalog.Catalog)
	for _, object := range contents(cat) {
		_, isRelation := object.(*catalog.Relation)
		if _, isFunction := object.(*catalog.Routine); !isRelation && !isFunction {
			continue
		}
		head := object.Head()
		if err := session.LockTable(head.ID, lock.AccessShare); err != nil {
			return nil, err
		}
		if changed(object, session.Catalog().Get(head.ID)) {
			const message = `%s "%s" was changed as the dump began`
			return nil, pgerr.New(pgerr.SerializationFailure, message, catalog.Noun(object), head.Name)
		}
	}
	return cat, nil
}

// changed passes over those changes of a relation that leave its rows as they were, such as new statistics.
func changed(then, now catalog.Descriptor) bool {
	was, _ := then.(*catalog.Relation)
	is, isRelation := now.(*catalog.Relation)
	if !isRelation {
		return now != then
	}
	return is.Name != was.Name || is.Parent != was.Parent || is.Version != was.Version || is.Space() != was.Space()
}

// schemas lists a database's own lasting schemas.
func schemas(cat *catalog.Catalog, database catalog.OID) []*catalog.Schema {
	return slices.DeleteFunc(slices.Collect(cat.Schemas(database)), func(schema *catalog.Schema) bool {
		return schema.Parent != database || schema.Temporary
	})
}

// contents lists what users have put in the schemas of all databases, the hidden one included.
func contents(cat *catalog.Catalog) (all []catalog.Descriptor) {
	for _, database := range append(slices.Collect(cat.Databases()), cat.Database(catalog.RelationalAI)) {
		for _, schema := range schemas(cat, database.ID) {
			all = slices.AppendSeq(all, cat.Children(schema.ID))
		}
		for child := range cat.Children(database.ID) {
			if _, isExtra := child.(*catalog.Extra); isExtra {
				all = append(all, child)
			}
		}
	}
	all = slices.AppendSeq(all, cat.Children(catalog.FreshetSchema))
	return slices.DeleteFunc(all, isGiven)
}

// isGiven is true of what the loading server has by itself, or gets from CREATE EXTENSION.
func isGiven(object catalog.Descriptor) bool {
	return object.Head().BuiltIn() || object.Head().Extension != 0
}

// inDependencyOrder puts each object after those that its definition names.
func (s *script) inDependencyOrder(objects []catalog.Descriptor) (ordered []catalog.Descriptor) {
	pending := map[catalog.OID]bool{}
	for _, object := range objects {
		pending[object.Head().ID] = true
	}
	var visit func(catalog.OID)
	visit = func(id catalog.OID) {
		if table, _ := s.catalog.Index(id); table != nil {
			id = table.ID
		}
		if pending[id] {
			delete(pending, id)
			for _, needed := range s.needs(s.catalog.Get(id)) {
				visit(needed)
			}
			ordered = append(ordered, s.catalog.Get(id))
		}
	}
	for _, object := range routinesByName(objects) {
		visit(object.Head().ID)
	}
	for _, id := range namedByPolicies(objects...) {
		visit(id)
	}
	for _, object := range objects {
		visit(object.Head().ID)
	}
	return ordered
}

// routinesByName fixes where a cycle of calls is entered, so that a dump of a loaded dump is the same.
func routinesByName(objects []catalog.Descriptor) (routines []catalog.Descriptor) {
	for _, object := range objects {
		if _, isRoutine := object.(*catalog.Routine); isRoutine {
			routines = append(routines, object)
		}
	}
	slices.SortStableFunc(routines, func(a, b catalog.Descriptor) int {
		return cmp.Compare(a.Head().Name, b.Head().Name)
	})
	return routines
}

func (s *script) needs(object catalog.Descriptor) (ids []catalog.OID) {
	switch object := object.(type) {
	case *catalog.Routine:
		return object.Uses()
	case *catalog.Extra:
		return slices.Concat(object.Uses, object.Follows)
	case *catalog.Relation:
		if isIdentity(s.catalog, object) {
			return []catalog.OID{object.Sequence().Table}
		}
		ids = append(ids, s.recreations[object.ID].Source)
		for _, part := range s.catalog.Partitions(object) {
			ids = append(ids, part.ID)
		}
		for _, text := range object.Texts() {
			for _, name := range text.Names {
				ids = append(ids, name.ID)
			}
		}
	}
	return ids
}

// isIdentity reports whether a relation is a sequence that its table's definition makes.
func isIdentity(cat *catalog.Catalog, sequence *catalog.Relation) bool {
	return sequence.Sequence() != nil && sequence.Sequence().Table != 0 &&
		slices.ContainsFunc(cat.Relation(sequence.Sequence().Table).Columns, func(column catalog.Column) bool {
			return column.Sequence == sequence.ID
		})
}

func (s *script) add(format string, args ...any) { s.addAll(fmt.Sprintf(format, args...)) }

func (s *script) addAll(statements ...string) {
	for _, statement := range statements {
		s.steps = append(s.steps, Step{Statement: statement})
	}
}

func (s *script) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// enter has the next steps run in an object's database. The hidden one is reached from any other.
func (s *script) enter(object catalog.Descriptor) {
	if database := s.catalog.DatabaseOf(object); database != s.database && database != catalog.RelationalAI {
		s.database = database
		s.add("USE %s", s.nameOf(database))
	}
}

// name is how the steps that follow [script.enter] name an object.
func (s *script) name(object catalog.Descriptor) string {
	if routine, ok := object.(*catalog.Routine); ok {
		return s.catalog.QualifiedName(routine) + s.signature(routine)
	}
	if s.catalog.DatabaseOf(object) == catalog.RelationalAI {
		return s.fullName(object)
	}
	return s.catalog.QualifiedName(object)
}

func (s *script) fullName(object catalog.Descriptor) string {
	return s.nameOf(s.catalog.DatabaseOf(object)) + "." + s.catalog.QualifiedName(object)
}

func (s *script) nameOf(id catalog.OID) string { return s.catalog.QualifiedName(s.catalog.Get(id)) }

func literal(text string) string { return syntax.QuoteLiteral(text) }

func optional(present bool, clause string) string {
	if present {
		return clause
	}
	return ""
}
