package lock

import (
	"context"
	"slices"
)

// Outlast waits until each of those who now hold a tag against a mode has let go. It takes no lock, and nobody waits
// behind it.
func (o *Owner) Outlast(ctx context.Context, tag Tag, mode Mode) error {
	shard := o.manager.shardOf(tag)
	shard.mu.Lock()
	e := shard.entry(tag)
	w := e.enqueue(request{owner: o, mode: mode, jumps: true})
	w.watches, w.rightOfWay = true, false
	for _, g := range e.grants {
		w.watched = append(w.watched, g.owner)
	}
	e.settle()
	shard.mu.Unlock()
	return o.await(ctx, w)
}

// hasOutlasted forgets the watched owners that have let go, and reports whether none is left.
func (w *waiter) hasOutlasted() bool {
	w.watched = slices.DeleteFunc(w.watched, func(o *Owner) bool {
		return o == w.owner || w.entry.heldBy(o)&conflicts[w.mode] == 0
	})
	return len(w.watched) == 0
}

// delays reports whether a request must stay behind w in the queue.
func (w *waiter) delays(mode Mode) bool { return !w.watches && w.mode.set()&conflicts[mode] != 0 }
