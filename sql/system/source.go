package system

import (
	"fmt"
	"slices"
	"sync"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// source serves the registry's views as the tables of [catalog.SystemEngine].
type source struct {
	views map[catalog.OID]*servedView
	// routines are the built-in functions.
	routines func() *routineList
}

func newSource(functions *builtin.Library) *source {
	return &source{
		views:    map[catalog.OID]*servedView{},
		routines: sync.OnceValue(func() *routineList { return builtInRoutines(functions) }),
	}
}

func (s *source) add(view plug.View) *servedView {
	served := &servedView{View: view, source: s}
	s.views[catalog.SystemViewID(view.Schema, view.Name, view.ID)] = served
	return served
}

func (s *source) Scan(table *catalog.Relation) (run.Request, error) {
	if view := s.views[table.ID]; view != nil {
		return request{view: view}, nil
	}
	return nil, pgerr.New(pgerr.UndefinedTable, `relation "%s" does not exist`, table.Name)
}

// maxCachedViewpoints bounds how many versions of its rows a view keeps.
const maxCachedViewpoints = 8

// servedView is a view with the rows that it has lately given, which all sessions share.
type servedView struct {
	plug.View
	// derive stands in for Rows in the relations that this package declares.
	derive func(r *reader, emit func(values ...types.Value))
	source *source
	// fromCatalog says that the rows follow from the viewpoint alone, so that they can be kept and indexed.
	fromCatalog bool

	mu     sync.Mutex
	recent []*contents
}

// viewpoint is all that the rows of a fromCatalog view depend on.
type viewpoint struct {
	catalog *catalog.Catalog
	session string
}

func viewpointOf(session Env) viewpoint {
	path := session.Path()
	key := fmt.Append(nil, path.Database, session.Role(), path.Schemas)
	for _, name := range []string{"TimeZone", "DateStyle", "IntervalStyle", "bytea_output", "extra_float_digits"} {
		value, _ := session.Setting(name)
		key = append(append(key, 0), value...)
	}
	return viewpoint{session.Catalog(), string(key)}
}

// read computes the rows outside the mutex, since that may wait for a table's lock.
func (v *servedView) read(f *run.Frame) (*contents, error) {
	if !v.fromCatalog {
		return v.compute(f, nil)
	}
	from := viewpointOf(f)
	earlier := v.closest(from)
	if earlier != nil && earlier.from == from {
		return earlier, nil
	}
	fresh, err := v.compute(f, earlier)
	if err == nil {
		fresh.from = from
		v.keep(fresh)
	}
	return fresh, err
}

// closest finds the rows that were computed from a viewpoint, or else the latest that differ from it
// only in the catalog's version.
func (v *servedView) closest(from viewpoint) (closest *contents) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, c := range v.recent {
		if c.from == from || closest == nil && c.from.session == from.session {
			closest = c
		}
	}
	return closest
}

func (v *servedView) keep(fresh *contents) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.recent = slices.Insert(v.recent[:min(len(v.recent), maxCachedViewpoints-1)], 0, fresh)
}

// compute makes all the rows at once, so that they are of one moment. earlier may be nil.
func (v *servedView) compute(f *run.Frame, earlier *contents) (*contents, error) {
	c := &contents{columns: mapped(v.Columns, func(f types.Field) *types.Vector { return types.NewVector(f.Type) })}
	if v.derive == nil {
		return c, v.Rows(f, c.add)
	}
	r := v.source.reader(f)
	if v.fromCatalog {
		c.parts, r.filling, r.earlier = map[catalog.OID]part{}, c, earlier
	}
	v.derive(r, c.add)
	return c, r.err
}
