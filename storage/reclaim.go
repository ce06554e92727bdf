package storage

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// urgentTrimEvery replaces Options.TrimEvery while room is short, which it is for urgentFor after a refused write.
	urgentTrimEvery = 500 * time.Millisecond
	urgentFor       = time.Minute
	maxDeletedSpans = 1024
)

// reclaimer gives room back promptly when the disk is low, and after any large trim. Left alone, logs wait for their
// timer, and deleted ranges for a compaction that Pebble may see no reason to start while nothing is being written.
type reclaimer struct {
	store  *Store
	wake   chan struct{}
	cancel context.CancelFunc
	done   chan struct{}

	mu      sync.Mutex
	deleted []Span // the latest ranges of Pebble keys that may still take room
	unsized int    // how many of the last of those compactLargeTrims has yet to look at
	refused time.Time
}

func startReclaimer(s *Store) *reclaimer {
	ctx, cancel := context.WithCancel(context.Background())
	r := &reclaimer{store: s, wake: make(chan struct{}, 1), cancel: cancel, done: make(chan struct{})}
	go r.run(ctx)
	return r
}

func (r *reclaimer) stop() {
	r.cancel()
	<-r.done
}

// noteRefusal starts the search for room if err says that there was none.
func (r *reclaimer) noteRefusal(err error) {
	if !errors.Is(err, ErrDiskFull) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.refused) > urgentFor {
		r.store.opts.Logger.Warn().Int64("reserve_bytes", r.store.disk.reserve()).Msg("the disk is full, and writes are being refused")
	}
	r.refused = time.Now()
	r.rouse()
}

// noteDeleted takes the ranges that a published commit has deleted.
func (r *reclaimer) noteDeleted(spans []Span) {
	if len(spans) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.deleted = append(r.deleted, spans...)
	r.deleted = r.deleted[max(len(r.deleted)-maxDeletedSpans, 0):]
	r.unsized += len(spans)
	r.rouse()
}

func (r *reclaimer) rouse() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

func (r *reclaimer) urgent() bool {
	r.mu.Lock()
	refused := r.refused
	r.mu.Unlock()
	return time.Since(refused) < urgentFor || r.store.disk.low()
}

func (r *reclaimer) run(ctx context.Context) {
	defer close(r.done)
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.wake:
		}
		r.compactLargeTrims(ctx)
		for ctx.Err() == nil && r.urgent() {
			_ = r.store.Trim() // it logs its own failure
			r.compactDeleted(ctx)
			select {
			case <-ctx.Done():
			case <-time.After(urgentTrimEvery):
			}
		}
	}
}

func (r *reclaimer) compactDeleted(ctx context.Context) {
	r.mu.Lock()
	spans := r.deleted
	r.deleted = nil
	r.mu.Unlock()
	r.compact(ctx, spans)
}

// compactLargeTrims leaves a small trim to the compactions that further writes bring.
func (r *reclaimer) compactLargeTrims(ctx context.Context) {
	r.mu.Lock()
	spans := slices.Clone(r.deleted[max(len(r.deleted)-r.unsized, 0):])
	r.unsized = 0
	r.mu.Unlock()
	r.compact(ctx, slices.DeleteFunc(spans, func(span Span) bool {
		if tag := span.Start[0]; tag != tagCommit && tag != tagBody {
			return true
		}
		size, err := r.store.db.EstimateDiskUsage(span.Start, span.End)
		return err != nil || size < uint64(r.store.disk.unit/2)
	}))
}

func (r *reclaimer) compact(ctx context.Context, spans []Span) {
	for i := 0; i < len(spans) && ctx.Err() == nil; i++ {
		if err := r.store.db.Compact(ctx, spans[i].Start, spans[i].End, false); err != nil && ctx.Err() == nil {
			r.store.opts.Logger.Warn().Err(err).Msg("cannot reclaim deleted data")
		}
	}
}
