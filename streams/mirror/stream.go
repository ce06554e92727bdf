package mirror

import (
	"fmt"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/tracking"
	"github.com/freshetdb/freshet/streams/upkeep"
)

const streams object.Kind[definition] = "data stream"

// A stream reads its source with its owner's rights. It does not keep the source from being changed
// or dropped, but it Uses its copy.
type stream = object.Of[definition]

type definition struct {
	Source catalog.OID `json:"source"`
	// SourceType is TABLE or VIEW. SourceName is the source's full name, for when it is gone.
	SourceType string `json:"source_type"`
	SourceName string `json:"source_name"`
	// SourceVersion is the source's Version from which the copy has its columns.
	SourceVersion uint32            `json:"source_version"`
	Copy          catalog.OID       `json:"copy"`
	Created       time.Time         `json:"created"`
	Settings      map[string]string `json:"settings,omitempty"`
	Suspended     bool              `json:"suspended,omitempty"`
	// Halted is quarantined or stale. Such a stream holds on to nothing, and has no job.
	Halted syncStatus `json:"halted,omitempty"`
	// Halts are the last few times that it has halted, oldest first.
	Halts []halt `json:"halts,omitempty"`
}

type halt struct {
	Time   time.Time `json:"time"`
	Reason string    `json:"reason"`
}

const maxHalts = 10

// syncStatus is data_sync_status.
type syncStatus string

const (
	notInitialized syncStatus = "NOT_INITIALIZED"
	syncing        syncStatus = "SYNCING"
	synced         syncStatus = "SYNCED"
	suspended      syncStatus = "SUSPENDED"
	quarantined    syncStatus = "QUARANTINED"
	stale          syncStatus = "STALE"
)

func allStreams(cat *catalog.Catalog) ([]*stream, error) {
	return streams.List(cat, func(*catalog.Extra) bool { return true })
}

func fullName(cat *catalog.Catalog, relation *catalog.Relation) string {
	return syntax.QuoteName(object.NameOf(cat, cat.DatabaseOf(relation))) + "." + cat.QualifiedName(relation)
}

func (d *definition) sourceName(cat *catalog.Catalog) string {
	if source := cat.Relation(d.Source); source != nil {
		return fullName(cat, source)
	}
	return d.SourceName
}

// specOf is for a stream that has not halted.
func specOf(cat *catalog.Catalog, s *stream) *upkeep.Spec {
	return &upkeep.Spec{
		ID: s.Def.Copy, Table: cat.Relation(s.Def.Copy), Query: follow.SelectAll(s.Def.Source),
		Database: cat.DatabaseOf(cat.Get(s.Def.Source)), Role: s.Owner, Settings: s.Def.Settings,
	}
}

// diagnose says why a stream cannot go on under a catalog, or gives no status.
func (d *definition) diagnose(cat *catalog.Catalog) (status syncStatus, reason string) {
	source := cat.Relation(d.Source)
	switch {
	case source == nil:
		return quarantined, fmt.Sprintf("the source %s was dropped", d.SourceName)
	case source.Version != d.SourceVersion:
		return quarantined, fmt.Sprintf("the columns of the source %s changed; resume the data stream to reload it",
			d.sourceName(cat))
	}
	if err := tracking.Require(cat, source); err != nil {
		return stale, fmt.Sprintf("%v; %s", err, recreateAdvice)
	}
	return "", ""
}

const recreateAdvice = "create the data stream again with force_overwrite"

// observe halts the streams that DDL leaves unable to go on, in the DDL's own transaction, and lets
// go of what a dropped stream held.
func (s *service) observe(f *run.Frame, before, after catalog.Descriptor, _ bool) error {
	if extra := streams.Match(before); extra != nil && after == nil {
		dropped, err := streams.Decode(extra)
		if err != nil {
			return err
		}
		return upkeep.Release(f, dropped.Def.Copy)
	}
	if _, isRelation := before.(*catalog.Relation); !isRelation {
		return nil
	}
	all, err := allStreams(f.Catalog())
	for i := 0; err == nil && i < len(all); i++ {
		if status, reason := all[i].Def.diagnose(f.Catalog()); status != "" && all[i].Def.Halted == "" {
			err = s.halt(f, all[i].ID, status, reason)
		}
	}
	return err
}

// halt stops a stream, if it is still there and running. Its copy stays as it is.
func (s *service) halt(env Env, id catalog.OID, status syncStatus, reason string) error {
	halted, err := streams.Edit(env, id)
	if env.Catalog().Get(id) == nil {
		return nil
	}
	if err != nil || halted.Def.Halted != "" {
		return err
	}
	halts := append(halted.Def.Halts, halt{s.clock.Now(), reason})
	halted.Def.Halted, halted.Def.Halts = status, halts[max(len(halts)-maxHalts, 0):]
	if err := halted.Save(env); err != nil {
		return err
	}
	return upkeep.Release(env, halted.Def.Copy)
}
