package session

import (
	"context"
	"errors"
	"sync"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
)

var errGaveWay = pgerr.New(pgerr.QueryCanceled, "canceling background work, since a client waits for its lock")

// worker is a background worker as clients see it: in pg_stat_activity for the length of each
// transaction, which they may cancel. It implements [run.Supervisor].
type worker struct {
	directory *Directory
	processID uint32
	role      catalog.OID

	mu     sync.Mutex
	report report
	// ctx and cancel are the last transaction's.
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// Supervise gives a background worker a process id, until it closes. Its transactions then give way to
// the clients' DDL.
func (d *Directory) Supervise(runner *run.Runner) {
	w := &worker{directory: d, role: runner.LoginRole()}
	w.report = report{database: runner.Database(), started: d.shared.Now(), background: true}
	d.mu.Lock()
	defer d.mu.Unlock()
	w.processID = d.newProcessID()
	d.workers[w.processID] = w
	locks := runner.Transaction().Locks()
	locks.ID, locks.GiveWay = int64(w.processID), func() { w.cancelStatement(errGaveWay) }
	runner.SuperviseBy(w)
}

func (w *worker) Enter(ctx context.Context) context.Context {
	now := w.directory.shared.Now()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	r := &w.report
	r.active, r.transactionStart, r.queryStart, r.changed = true, now, now, now
	return w.ctx
}

func (w *worker) Leave(err error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if errors.Is(err, context.Canceled) && w.ctx.Err() != nil {
		err = context.Cause(w.ctx)
	}
	w.report.active = false
	w.cancel(nil)
	return err
}

func (w *worker) Dismiss() {
	w.directory.mu.Lock()
	defer w.directory.mu.Unlock()
	if w.directory.workers[w.processID] == w {
		delete(w.directory.workers, w.processID)
	}
}

func (w *worker) identity() (processID uint32, role catalog.OID) { return w.processID, w.role }

func (w *worker) snapshot() report {
	w.mu.Lock()
	now, ctx := w.report, w.ctx
	w.mu.Unlock()
	if now.active {
		now.query = run.Purpose(ctx)
	}
	return now
}

func (w *worker) cancelStatement(reason *pgerr.Error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.report.active {
		w.cancel(reason)
	}
}

// Terminate only cancels: a worker lasts for as long as the object that it works for.
func (w *worker) Terminate(*pgerr.Error) { w.cancelStatement(errCancelled) }
