package status

import (
	"context"
	"hash/maphash"

	"github.com/freshetdb/freshet/storage"
)

// commits stands in the history for the store itself, which handles one commit at a time.
var commits = Identity{Kind: "commits"}

// Sample keeps the history behind the plots, until ctx ends.
func (p *Page) Sample(ctx context.Context) {
	var sampled uint64
	for due := make(chan struct{}, 1); ctx.Err() == nil; {
		now := tickAt(p.Clock.Now())
		if state := fingerprint(p.Engine.Store()); state == sampled {
			p.history.pass(now)
		} else if consumers, err := Consumers(ctx, p.Engine); err == nil { // the page itself shows such an error
			p.history.record(now,
				append(consumers, Consumer{Identity: commits, Handled: int64(p.Engine.Store().Position())}))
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

var fingerprintSeed = maphash.MakeSeed()

// fingerprint changes with each commit and each move of a cursor, which are all that can change a
// consumer's figures. It is read from memory, so an idle server pays nothing else for its plots.
func fingerprint(store *storage.Store) uint64 {
	sum := maphash.Comparable(fingerprintSeed, store.Position())
	for _, cursor := range store.Cursors() {
		sum = sum*31 + maphash.Comparable(fingerprintSeed, cursor.At) + maphash.Bytes(fingerprintSeed, cursor.Payload)
	}
	return sum
}
