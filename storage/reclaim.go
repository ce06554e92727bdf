package storage

import (
	"context"
	"time"
)

const (
	// urgentTrimEvery replaces Options.TrimEvery from a refused write until the disk is no longer low.
	urgentTrimEvery = 250 * time.Millisecond
	maxReclaimQueue = 1024
)

// reclaimer gives room back promptly when the disk is low. Left alone, logs wait for their timer, and deleted ranges
// for a compaction that Pebble may see no reason to start while nothing is being written.
type reclaimer struct {
	store   *Store
	alerts  chan struct{}
	deleted chan Span // of Pebble keys
	cancel  context.CancelFunc
	done    chan struct{}
}

func startReclaimer(s *Store) *reclaimer {
	ctx, cancel := context.WithCancel(context.Background())
	r := &reclaimer{s, make(chan struct{}, 1), make(chan Span, maxReclaimQueue), cancel, make(chan struct{})}
	go r.run(ctx)
	return r
}

func (r *reclaimer) stop() {
	r.cancel()
	<-r.done
}

func (r *reclaimer) alert() {
	select {
	case r.alerts <- struct{}{}:
	default:
	}
}

// offer takes the ranges that a published commit has deleted. Those that it has no room for are left to Pebble.
func (r *reclaimer) offer(deleted []Span) {
	if len(deleted) == 0 || !r.store.disk.low() {
		return
	}
	for _, span := range deleted {
		select {
		case r.deleted <- span:
		default:
		}
	}
}

func (r *reclaimer) run(ctx context.Context) {
	defer close(r.done)
	log := r.store.opts.Logger
	var trimDue <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case span := <-r.deleted:
			if err := r.store.db.Compact(ctx, span.Start, span.End, false); err != nil && ctx.Err() == nil {
				log.Warn().Err(err).Msg("cannot reclaim deleted data")
			}
		case <-r.alerts:
			if trimDue == nil {
				log.Warn().Int64("reserve_bytes", r.store.disk.reserve()).Msg("the disk is full, and writes are being refused")
				trimDue = time.After(0)
			}
		case <-trimDue:
			_ = r.store.Trim() // it logs its own failure
			if trimDue = nil; r.store.disk.low() {
				trimDue = time.After(urgentTrimEvery)
			}
		}
	}
}
