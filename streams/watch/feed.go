package watch

import (
	"bytes"
	"context"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/upkeep"
)

const (
	// batchBytes of stored rows end a batch, and feedBytes is about what a feed then holds.
	batchBytes, feedBytes = 32 << 10, 96 << 10
	// progressEvery is how often a quiet feed looks for commits that did not concern it.
	progressEvery = time.Second
)

// feed is the [run.Feed] of a watcher.
type feed struct {
	*watcher
	kept      *run.Kept
	keptBytes int

	// goal is where the stretch ends. reported is the position of the last progress row, and whole says that the
	// stretch has given all its changes.
	goal, reported kv.Position
	whole          bool
	advanced       time.Time

	// page is the rest of the last one read. Of the last change cut from it, copies of stored are still to be given.
	page   page
	stored []byte
	copies int64

	shape   *catalog.Relation
	decoder *row.Decoder
	batch   types.Batch
	// size counts the stored bytes in the batch.
	size int
}

func newFeed(w *watcher, kept *run.Kept) (*feed, error) {
	f := &feed{watcher: w, kept: kept}
	f.setShape((*w.shapes.Load())[0])
	return f, kept.Resize(&f.keptBytes, feedBytes)
}

// setShape is for an empty batch.
func (f *feed) setShape(shape *catalog.Relation) {
	f.shape, f.decoder = shape, row.NewDecoder(shape, nil)
	own := []*types.Vector{types.NewVector(types.Int8), types.NewVector(types.Int8)}
	f.batch.Columns = append(own, f.decoder.NewVectors()...)
}

func (f *feed) release() { f.kept.Release(&f.keptBytes) }

func (f *feed) Close() {
	f.release()
	f.enter(closed)
}

func (f *feed) Advance() { f.goal, f.whole, f.advanced = f.store.Position(), false, time.Now() }

func (f *feed) Next(ctx context.Context) (*types.Batch, error) {
	for _, column := range f.batch.Columns {
		column.Reset(0)
	}
	for f.size = 0; !f.whole; {
		if f.cutOff.Load() {
			return nil, f.failed()
		}
		if err := f.fill(); err != nil {
			return nil, err
		}
		if f.rows() > 0 || f.whole {
			break
		}
		if f.failed() != nil && f.unread() == 0 {
			return nil, nil // Await tells of it, once the rows so far have reached the client
		}
		if err := f.sleep(ctx, nil); err != nil {
			return nil, err
		}
	}
	if f.whole && f.progress && f.reported < f.goal && f.rows() < types.BatchSize {
		f.addProgress()
	}
	if f.rows() == 0 {
		return nil, nil
	}
	f.batch.Rows = types.All(f.rows())
	return &f.batch, nil
}

func (f *feed) Await(ctx context.Context) error {
	var tick <-chan time.Time
	if f.progress {
		tick = time.After(progressEvery - time.Since(f.advanced))
	}
	// A step's rows are announced before its failure.
	if failure := f.failed(); f.unread() > 0 {
		return nil
	} else if failure != nil {
		return failure
	}
	return f.sleep(ctx, tick)
}

func (f *feed) sleep(ctx context.Context, tick <-chan time.Time) error {
	select {
	case <-f.stepped:
	case <-tick:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}

func (f *feed) rows() int { return f.batch.Columns[0].Len() }

// fill adds to the batch what the queue has of the stretch, and finds out whether that is all.
func (f *feed) fill() error {
	view := f.store.View()
	defer view.Release()
	pages := view.Scan(f.space, pagesAfter(f.read.Load()), kv.Forward)
	defer pages.Close()
	for f.rows() < types.BatchSize && f.size < batchBytes {
		var err error
		switch {
		case f.copies != 0:
			err = f.addCopy()
		case len(f.page.changes) > 0:
			f.copies, f.stored, err = f.page.cut()
		case !pages.Next():
			return f.checkWhole(view, pages.Err())
		default:
			if turned, err := f.turnTo(pages.Record().Value); !turned {
				return err
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// turnTo takes the next page, unless it lies beyond the stretch or needs a batch of its own.
func (f *feed) turnTo(stored []byte) (turned bool, _ error) {
	next, err := decodePage(stored)
	if err != nil {
		return false, err
	}
	// The clock changes a result between commits, perhaps after one that a progress row has closed.
	next.position = max(next.position, f.reported+1)
	shape := (*f.shapes.Load())[next.shape]
	if f.whole = next.position > f.goal; f.whole || shape != f.shape && f.rows() > 0 {
		return false, nil
	}
	if shape != f.shape {
		f.setShape(shape)
	}
	next.changes = bytes.Clone(next.changes)
	f.page = next
	f.noteRead(uint64(len(stored)))
	return true, nil
}

func (f *feed) checkWhole(view *storage.View, scanErr error) error {
	if scanErr != nil {
		return scanErr
	}
	status, err := upkeep.StatusOf(view, f.spec.ID)
	f.whole = status.Covers(f.goal)
	return err
}

func (f *feed) addCopy() error {
	sign := max(min(f.copies, 1), -1)
	f.copies, f.size = f.copies-sign, f.size+len(f.stored)
	f.batch.Columns[0].Append(types.Int(f.page.position))
	f.batch.Columns[1].Append(types.Of(sign))
	return f.decoder.Append(f.batch.Columns[2:], f.stored)
}

func (f *feed) addProgress() {
	f.reported = f.goal
	f.batch.Columns[0].Append(types.Int(f.goal))
	for _, column := range f.batch.Columns[1:] {
		column.Append(types.Null)
	}
}
