package run

import (
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/settings"
)

// viewpoint is what gives a statement's names and constants their meaning. A frame shares its parent's,
// so that a SET shows everywhere at once, unless it has been given one of its own.
type viewpoint struct {
	meaning
	zone *time.Location
	// path is the search path as it was last resolved, for pathFor.
	path     catalog.Path
	pathMemo catalog.Memo
	pathFor  meaning
}

// meaning is what binding depends on, beside the catalog and the text.
type meaning struct {
	database, role catalog.OID
	// temporary is the runner's temporary schema in the database, as of the last look.
	temporary  catalog.OID
	searchPath string
	// formats is replaced when they change, and is compared by pointer.
	formats  *settings.Formats
	optimize bool
	// refusesPolicies is set by row_security = off.
	refusesPolicies bool
	// trigger is the one whose transition tables hide relations of the same name, or zero.
	trigger catalog.OID
}

func (f *Frame) meaning() meaning {
	m := f.view.meaning
	m.temporary, m.trigger = f.Draft().TemporarySchema(m.database), 0
	if firing := f.runner.transitionsInView(); firing != nil {
		m.trigger = firing.Trigger.ID
	}
	return m
}

// lookFrom gives the frame a viewpoint of its own, until restore is called.
func (f *Frame) lookFrom(m meaning) (restore func()) {
	saved := f.view
	f.view = &viewpoint{meaning: m, zone: m.formats.Zone()}
	return func() { f.view = saved }
}

// Within runs work as if in a database, with an empty search path.
func (f *Frame) Within(database catalog.OID, work func()) {
	m := f.view.meaning
	m.database, m.searchPath = database, ""
	defer f.lookFrom(m)()
	work()
}

// AsWorker runs work with the rights and the search path that a role's background worker would have.
func (f *Frame) AsWorker(database, role catalog.OID, work func() error) error {
	m := f.view.meaning
	m.database, m.role, m.searchPath, m.refusesPolicies = database, role, settings.SearchPath.Default, false
	defer f.lookFrom(m)()
	return work()
}

// Role is current_user.
func (f *Frame) Role() catalog.OID { return f.view.role }

// RefusesPolicies reports whether row_security is off.
func (f *Frame) RefusesPolicies() bool { return f.view.refusesPolicies }

// Zone is the TimeZone setting.
func (f *Frame) Zone() *time.Location { return f.view.zone }

// Path is the current database and the schemas in which unqualified names are sought.
func (f *Frame) Path() catalog.Path {
	v, m := f.view, f.meaning()
	m.trigger = 0
	if v.pathFor != m || !f.Draft().Holds(&v.pathMemo) {
		v.pathFor = m
		v.pathMemo, _ = f.Draft().Remember(func() error { // never fails
			v.path = f.Catalog().NewPath(m.database, m.role, m.searchPath, m.temporary)
			return nil
		})
	}
	return v.path
}

// Setting reads a setting by name.
func (f *Frame) Setting(name string) (string, bool) {
	setting := f.runner.settings.Lookup(name)
	if setting == nil {
		return "", false
	}
	if value, isFormat := f.view.formats.Get(setting); isFormat {
		return value, true
	}
	return f.runner.Show(setting), true
}
