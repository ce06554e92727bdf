// Package monitor is CREATE STREAM: it publishes a table's committed changes to a sink.
//
// A stream has two halves that never write each other's state. Statements write its definition, in
// the catalog. Its runner, a job of package follow, writes its progress, in a cursor of the change
// log, and is restarted whenever the definition changes. Even RESUME and SKIP are thus only noted
// in the definition, for the next runner to act on, which is what makes them transactional.
//
// A runner moves changes from a source, which turns the log into events, to an outlet: an outbox
// of messages, or a table. The cursor always stands at the first event that has not been accepted.
//
// A stream of new rows judges each by itself, straight from its table's log, and stores nothing. One
// that follows a result, or has TRACK_BY, must remember. There a feeder first writes the events to a
// journal, and the runner delivers the journal's log in the same way.
package monitor

import (
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/object"
)

const streams object.Kind[definition] = "stream"

type stream = object.Of[definition]

// definition is what the catalog stores of a stream.
type definition struct {
	options
	Sink    catalog.OID `json:"sink"`
	Created time.Time   `json:"created"`
	// Made is the target table, if the stream created it or has been told to treat it so.
	Made catalog.OID `json:"made,omitempty"`
	// Schedule is nil for ON CHANGE. Anchored says that it has a STARTING AT.
	Schedule *follow.Schedule `json:"schedule,omitempty"`
	Anchored bool             `json:"anchored,omitempty"`
	// Query and Filter are ON QUERY and WHERE as written. They are for showing; a stage has what runs.
	Query  string `json:"query,omitempty"`
	Filter string `json:"filter,omitempty"`
	// Settings are those of the creating session that can affect the query's result.
	Settings map[string]string `json:"settings,omitempty"`
	// Stages are the stretches of the log that are still to be delivered, oldest first.
	Stages []stage `json:"stages"`
	// FormerName is set once the stream has been dropped by a change to its tables, and is draining.
	FormerName string `json:"former_name,omitempty"`

	Suspended bool `json:"suspended,omitempty"`
	// Epoch is that of the store in which the stream was created or last resumed.
	Epoch string `json:"epoch"`
	// Replaces counts the REPLACEs that changed the stream's events, and Resumes the RESUMEs, so that
	// a runner can tell which it has yet to heed.
	Replaces uint64 `json:"replaces,omitempty"`
	Resumes  uint64 `json:"resumes,omitempty"`
	Skip     skip   `json:"skip,omitzero"`
}

// skip is what SKIP and SKIP ALL have asked for.
type skip struct {
	// Count is how many SKIPs there have been. They may drop nothing that was committed after Through.
	Count   uint64      `json:"count,omitempty"`
	Through kv.Position `json:"through,omitempty"`
	// At, Parked and Delivered are where a running stream was stuck. If it has since got past, nothing is dropped.
	At        *place `json:"at,omitempty"`
	Parked    int64  `json:"parked,omitempty"`
	Delivered uint64 `json:"delivered,omitempty"`
	// AllThrough is the last commit that SKIP ALL gave up, and AllAt when that was.
	AllThrough kv.Position `json:"all_through,omitempty"`
	AllAt      time.Time   `json:"all_at,omitzero"`
}

func (d *definition) draining() bool { return d.FormerName != "" }

// current is the newest stage.
func (d *definition) current() *stage { return &d.Stages[len(d.Stages)-1] }

// closed reports whether the stage at an index has an end.
func (d *definition) closed(index int) bool { return d.draining() || index < len(d.Stages)-1 }

func epochOf(store *storage.Store) string {
	epoch := store.Epoch()
	return hex.EncodeToString(epoch[:])
}

// nameOf is the name under which users know a stream.
func nameOf(s *stream) string {
	if s.Def.draining() {
		return s.Def.FormerName
	}
	return s.Name
}

func qualifiedName(cat *catalog.Catalog, schema catalog.OID, name string) string {
	if cat.Schema(schema) == nil {
		return syntax.QuoteName(name)
	}
	return syntax.QuoteName(object.NameOf(cat, schema)) + "." + syntax.QuoteName(name)
}

// sessionName is a name by which the session finds an object, whatever its search path.
func sessionName(env Env, d catalog.Descriptor) string {
	name := qualifiedName(env.Catalog(), d.Head().Parent, d.Head().Name)
	if database := otherDatabase(env, d); database != "" {
		return syntax.QuoteName(database) + "." + name
	}
	return name
}

// otherDatabase is the name of an object's database, or empty if the session is in it.
func otherDatabase(env Env, d catalog.Descriptor) string {
	if database := env.Catalog().DatabaseOf(d); database != env.Path().Database {
		return object.NameOf(env.Catalog(), database)
	}
	return ""
}

// save stores a stream, with the dependencies that follow from its definition.
func save(env Env, s *stream) error {
	s.Uses, s.Follows = []catalog.OID{s.Def.Sink}, nil
	for _, stage := range s.Def.Stages {
		s.Uses = append(s.Uses, stage.uses(env.Catalog())...)
	}
	slices.Sort(s.Uses)
	s.Uses = slices.Compact(s.Uses)
	if !s.Def.draining() {
		s.Follows = s.Def.current().beneath(env.Catalog())
	}
	return s.Save(env)
}

// drainingName frees a stream's name, by giving its descriptor one that no other has.
func drainingName(name string, id catalog.OID) string {
	return fmt.Sprintf("%s (draining %d)", name, id)
}
