package monitor

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/streams/object"
)

// finder resolves the names of streams. A name that no live stream has means the newest draining
// one that had it.
type finder struct{}

func (finder) Find(env object.Env, name []string) (*stream, error) {
	found, missing := streams.Find(env, name)
	if !pgerr.Is(missing, pgerr.UndefinedObject) {
		return found, missing
	}
	if all := bearers(env.Catalog(), env.Path(), name); len(all) > 0 {
		return streams.Decode(all[0])
	}
	return nil, missing
}

func (f finder) Select(env object.Env, pattern *pg.RangeVar) ([]*stream, error) {
	if pattern.Relname != "" {
		found, err := f.Find(env, object.Name(pattern))
		return []*stream{found}, err
	}
	all, err := streams.Select(env, pattern)
	return slices.DeleteFunc(all, func(s *stream) bool { return s.Def.draining() }), err
}

// bearers lists the streams that have a name, or had it and are draining, newest first.
func bearers(cat *catalog.Catalog, path catalog.Path, name []string) (all []*catalog.Extra) {
	last := len(name) - 1
	for _, extra := range slices.Backward(slices.Collect(cat.Extras(string(streams)))) {
		if extra.Name != name[last] && extra.Name != drainingName(name[last], extra.ID) {
			continue
		}
		found, _ := cat.FindExtra(path, string(streams), append(slices.Clone(name[:last]), extra.Name))
		if found == extra {
			all = append(all, extra)
		}
	}
	return all
}

// findBurden finds a stream that holds back the log of a table which the role owns, or gives nil.
// The role may drop it even from a schema that is closed to it, or a reader could fill the disk with
// the table's changes and block its migrations.
func findBurden(f *run.Frame, name []string) (*stream, error) {
	cat, path := f.Catalog(), f.Path()
	path.Role = catalog.BootstrapRole
	for _, extra := range bearers(cat, path, name) {
		s, err := streams.Decode(extra)
		if err != nil || s.Def.readsTableOf(cat, f.Role()) {
			return s, err
		}
	}
	return nil, nil
}

func (d *definition) readsTableOf(cat *catalog.Catalog, role catalog.OID) bool {
	for _, s := range d.Stages {
		for _, id := range s.beneath(cat) {
			if live := cat.Relation(id); live != nil && cat.Owns(role, live) {
				return true
			}
		}
	}
	return false
}
