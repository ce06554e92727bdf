package disk

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

const (
	// urgentTrimEvery replaces the usual pace of trims while room is short, which it is for urgentFor after a refused
	// write.
	urgentTrimEvery = 500 * time.Millisecond
	urgentFor       = time.Minute
	maxDeletedSpans = 1024
)

// Reclaimer gives room back promptly when the disk is low, and after any large trim. Left alone, logs wait for their
// timer, and deleted ranges for a compaction that Pebble may see no reason to start while nothing is being written.
type Reclaimer struct {
	folder *Folder
	trim   func()
	wake   chan struct{}
	cancel context.CancelFunc
	done   chan struct{}

	mu      sync.Mutex
	deleted []kv.Span // the latest ranges of Pebble keys that may still take room
	unsized int       // how many of the last of those compactLargeTrims has yet to look at
	refused time.Time
}

// StartReclaimer starts a goroutine that runs until Stop. trim trims the logs, and reports its own failure.
func (f *Folder) StartReclaimer(trim func()) *Reclaimer {
	ctx, cancel := context.WithCancel(context.Background())
	r := &Reclaimer{folder: f, trim: trim, wake: make(chan struct{}, 1), cancel: cancel, done: make(chan struct{})}
	go r.run(ctx)
	return r
}

// Stop waits for the goroutine to end.
func (r *Reclaimer) Stop() {
	r.cancel()
	<-r.done
}

// NoteRefusal starts the search for room if err says that there was none.
func (r *Reclaimer) NoteRefusal(err error) {
	if !errors.Is(err, kv.ErrDiskFull) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.refused) > urgentFor {
		r.folder.Logger.Warn().Int64("reserve_bytes", r.folder.Reserve()).
			Msg("the disk is full, and writes are being refused")
	}
	r.refused = time.Now()
	r.rouse()
}

// NoteDeleted takes the ranges that a published commit has deleted.
func (r *Reclaimer) NoteDeleted(spans []kv.Span) {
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

func (r *Reclaimer) rouse() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

func (r *Reclaimer) urgent() bool {
	r.mu.Lock()
	refused := r.refused
	r.mu.Unlock()
	return time.Since(refused) < urgentFor || r.folder.low()
}

func (r *Reclaimer) run(ctx context.Context) {
	defer close(r.done)
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.wake:
		}
		r.compactLargeTrims(ctx)
		for ctx.Err() == nil && r.urgent() {
			r.trim()
			r.compactDeleted(ctx)
			select {
			case <-ctx.Done():
			case <-time.After(urgentTrimEvery):
			}
		}
	}
}

func (r *Reclaimer) compactDeleted(ctx context.Context) {
	r.mu.Lock()
	spans := r.deleted
	r.deleted = nil
	r.mu.Unlock()
	r.compact(ctx, spans)
}

// compactLargeTrims leaves a small trim to the compactions that further writes bring.
func (r *Reclaimer) compactLargeTrims(ctx context.Context) {
	r.mu.Lock()
	spans := slices.Clone(r.deleted[max(len(r.deleted)-r.unsized, 0):])
	r.unsized = 0
	r.mu.Unlock()
	r.compact(ctx, slices.DeleteFunc(spans, func(span kv.Span) bool {
		if tag := span.Start[0]; tag != format.TagCommit && tag != format.TagBody {
			return true
		}
		size, err := r.folder.DB.EstimateDiskUsage(span.Start, span.End)
		return err != nil || size < uint64(r.folder.Unit/2)
	}))
}

func (r *Reclaimer) compact(ctx context.Context, spans []kv.Span) {
	for i := 0; i < len(spans) && ctx.Err() == nil; i++ {
		if err := r.folder.DB.Compact(ctx, spans[i].Start, spans[i].End, false); err != nil && ctx.Err() == nil {
			r.folder.Logger.Warn().Err(err).Msg("cannot reclaim deleted data")
		}
	}
}
