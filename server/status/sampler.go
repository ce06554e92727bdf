package status

import (
	"context"
	"hash/maphash"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/streams/pipeline"
)

// commits stands in the history for the store itself, which handles one commit at a time.
const commits catalog.OID = 0

// Sample keeps the history behind the plots, until ctx ends.
func (p *Page) Sample(ctx context.Context) {
	var sampled uint64
	for due := make(chan struct{}, 1); ctx.Err() == nil; {
		now := tickAt(p.Clock.Now())
		if state := fingerprint(p.Engine.Store()); state == sampled {
			p.history.pass(now)
		} else if selfContained := p.record(now); selfContained {
			sampled = state
		}
		stop := p.Clock.At((now + 1).start(), func() { due <- struct{}{} })
		select {
		case <-due:
		case <-ctx.Done():
			stop()
		}
	}
}

// record takes a sample, and reports whether it holds for as long as the store does not change.
func (p *Page) record(now tick) (selfContained bool) {
	store := p.Engine.Store()
	g, err := p.Pipeline.Read(store)
	if err != nil {
		return false // the page itself shows such an error
	}
	own := &pipeline.Vertex{Node: pipeline.Node{ID: commits}}
	own.Handled = int64(store.Position())
	p.history.record(now, append(g.Vertices, own))
	return !slices.ContainsFunc(g.Vertices, func(v *pipeline.Vertex) bool { return v.From != "" })
}

var fingerprintSeed = maphash.MakeSeed()

// fingerprint changes with each commit and each move of a cursor, and is read from memory, so that
// an idle server pays nothing else for its plots.
func fingerprint(store *storage.Store) uint64 {
	sum := maphash.Comparable(fingerprintSeed, store.Position())
	for _, cursor := range store.Cursors() {
		sum = sum*31 + maphash.Comparable(fingerprintSeed, cursor.At) + maphash.Bytes(fingerprintSeed, cursor.Payload)
	}
	return sum
}
