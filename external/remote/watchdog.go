package remote

import (
	"context"
	"strconv"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
)

const defaultTimeoutSeconds = 60

// Watchdog is the life of a scan's exchange with its server. It ends the exchange when the server
// is silent for too long, or when the statement is cancelled, but only while the scan waits for the
// server: a slow reader is no time-out, and a cursor's scan outlives the statement that opened it.
type Watchdog struct {
	ctx     context.Context
	cancel  context.CancelFunc
	timeout time.Duration
	timer   *time.Timer
}

// NewWatchdog takes its patience from the table's timeout option.
func NewWatchdog(table *catalog.Relation) *Watchdog {
	seconds, err := strconv.ParseFloat(table.External().Options["timeout"], 64)
	if err != nil {
		seconds = defaultTimeoutSeconds
	}
	w := &Watchdog{timeout: time.Duration(seconds * float64(time.Second))}
	w.ctx, w.cancel = context.WithCancel(context.Background())
	return w
}

// Context is for the exchange's network calls.
func (w *Watchdog) Context() context.Context { return w.ctx }

// Wait runs work that waits for the server, on behalf of a statement.
func (w *Watchdog) Wait(statement context.Context, work func() error) error {
	w.timer = time.AfterFunc(w.timeout, w.cancel)
	detach := context.AfterFunc(statement, w.cancel)
	err := work()
	w.timer.Stop()
	detach()
	switch {
	case statement.Err() != nil:
		return context.Cause(statement)
	case err != nil && w.ctx.Err() != nil:
		code := pgerr.FDWError
		if pgerr.Is(err, pgerr.SQLClientUnableToEstablishSQLConnection) {
			code = pgerr.SQLClientUnableToEstablishSQLConnection
		}
		return pgerr.New(code, "timed out: the server was silent for %s", w.timeout).
			WithHint("The table's timeout option sets this limit.")
	}
	return err
}

// Heard starts the silence anew, within a Wait.
func (w *Watchdog) Heard() { w.timer.Reset(w.timeout) }

// End ends the exchange.
func (w *Watchdog) End() { w.cancel() }
