package system

import (
	"fmt"
	"slices"
	"sync"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/types"
)

// source serves the registry's views as the tables of [catalog.SystemEngine].
type source struct {
	views map[catalog.OID]*servedView
	// routines are the built-in functions.
	routines func() *routineList
}

func newSource(registry *plug.Registry) *source {
	s := &source{
		views:    map[catalog.OID]*servedView{},
		routines: sync.OnceValue(func() *routineList { return builtInRoutines(registry.Functions) }),
	}
	for _, view := range registry.Views {
		s.views[catalog.SystemViewID(view.Schema, view.Name, view.ID)] = &servedView{View: view}
	}
	return s
}

func (s *source) Scan(table *catalog.Relation) (plug.Request, error) {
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

	mu     sync.Mutex
	recent []*contents
}

// viewpoint is all that the rows of a FromCatalog view depend on.
type viewpoint struct {
	catalog *catalog.Catalog
	session string
}

func viewpointOf(session plug.Session) viewpoint {
	path := session.Path()
	key := fmt.Append(nil, path.Database, session.Role(), path.Schemas)
	for _, name := range []string{"TimeZone", "DateStyle", "IntervalStyle", "bytea_output", "extra_float_digits"} {
		value, _ := session.Setting(name)
		key = append(append(key, 0), value...)
	}
	return viewpoint{session.Catalog(), string(key)}
}

// read computes the rows outside the mutex, since that may wait for a table's lock.
func (v *servedView) read(session plug.Session) (*contents, error) {
	if !v.FromCatalog {
		return v.compute(session)
	}
	from := viewpointOf(session)
	if cached := v.cached(from); cached != nil {
		return cached, nil
	}
	fresh, err := v.compute(session)
	if err == nil {
		fresh.from = from
		v.keep(fresh)
	}
	return fresh, err
}

func (v *servedView) cached(from viewpoint) *contents {
	v.mu.Lock()
	defer v.mu.Unlock()
	if i := slices.IndexFunc(v.recent, func(c *contents) bool { return c.from == from }); i >= 0 {
		return v.recent[i]
	}
	return nil
}

func (v *servedView) keep(fresh *contents) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.recent = slices.Insert(v.recent[:min(len(v.recent), maxCachedViewpoints-1)], 0, fresh)
}

// compute makes all the rows at once, so that they are of one moment.
func (v *servedView) compute(session plug.Session) (*contents, error) {
	c := &contents{columns: mapped(v.Columns, func(f types.Field) *types.Vector { return types.NewVector(f.Type) })}
	return c, v.Rows(session, func(values ...types.Value) {
		for i, column := range c.columns {
			column.Append(values[i])
		}
		c.everyRow = append(c.everyRow, int32(len(c.everyRow)))
	})
}

// contents are a view's rows, which do not change once computed.
type contents struct {
	from     viewpoint
	columns  []*types.Vector
	everyRow []int32

	mu sync.Mutex
	// indexes map a column's keys to their rows. Each is made at its first use.
	indexes map[int]map[string][]int32
}

// matching lists the rows that have a value in a column.
func (c *contents) matching(column int, value types.Value) []int32 {
	if value.IsNull() {
		return nil
	}
	return c.index(column)[string(c.columns[column].Type.AppendKey(nil, value))]
}

func (c *contents) index(column int) map[string][]int32 {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.indexes == nil {
		c.indexes = map[int]map[string][]int32{}
	}
	if c.indexes[column] == nil {
		index, values := map[string][]int32{}, c.columns[column]
		for _, i := range c.everyRow {
			if value := values.Get(int(i)); !value.IsNull() {
				key := string(values.Type.AppendKey(nil, value))
				index[key] = append(index[key], i)
			}
		}
		c.indexes[column] = index
	}
	return c.indexes[column]
}
