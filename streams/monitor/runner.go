package monitor

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/rs/zerolog"

	"github.com/freshetdb/freshet/internal/outbound"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/sink"
)

// outlet holds events between the source and their acceptance. What it delivers at a time, a
// message or a row, is a unit.
type outlet interface {
	taker
	// pack makes units of the events. more says that the source could give others at once.
	pack(more bool) error
	ready() bool
	// deliver tries some leading units, and records the progress that it makes. An error is about
	// the unit that is then first.
	deliver() error
	// drop gives up the first unit, and describes it.
	drop() string
	// placeAfter is where the stream would stand without its first n units.
	placeAfter(n int) place
	// bytes is the most that the outlet's buffers, and the delivery of what they hold, may take.
	bytes() int
	// clear forgets all events, and frees the buffers.
	clear()
}

// sendGrace lets a send in flight finish when its run is cancelled, which spares receivers a resend.
const sendGrace = time.Second

// errStopped ends a run that has changed its own stream, and so will be replaced.
var errStopped = errors.New("the run has ended")

// errRestored is why a stream does not call outside from a copy of the store that it was started in.
var errRestored = errors.New("the data was restored from a backup; RESUME the stream to publish from this copy")

// runner delivers the oldest stage of one version of a stream.
type runner struct {
	planned
	task   *follow.Task
	store  *storage.Store
	worker *run.Runner
	log    zerolog.Logger

	stage stage
	// cursor is the stage's, and at where it stands. end is where the stage ends.
	cursor   string
	at, end  changelog.Offset
	progress progress

	endpoint sink.Endpoint
	sender   sink.Sender // nil for a table
	receipts sink.Receipts
	sending  context.Context
	// source and outlet are made on first need, so that a failure to make them is counted like any other.
	source *source
	outlet outlet
	feeder feeder
	room
	// warm says that the source has had its first pass.
	warm bool
	// replayedRank is that of the last parked message that this run has been refused for good.
	replayedRank int64
	shown        follow.Report
}

// runStream is a stream's job. cat is the catalog that it was planned from.
func runStream(task *follow.Task, cat *catalog.Catalog, job planned, dialer outbound.Dialer) (err error) {
	s := job.stream
	r := &runner{
		planned: job, task: task, store: task.Engine.Store(), stage: s.Def.Stages[0],
		replayedRank: math.MinInt64,
	}
	r.receipts = sink.Receipts{}
	task.Target = follow.Target{Location: job.sink.Def.Location, Origin: job.sink.Def.Origin()}
	r.log = task.Log.With().Str("stream", qualifiedName(cat, s.Parent, nameOf(s))).Logger()
	if r.endpoint, err = sink.EndpointOf(cat, job.sink.Def); err != nil {
		return err
	}
	r.endpoint.Topic = cmp.Or(s.Def.Topic, r.endpoint.Topic)
	if job.table == nil {
		r.sender = sink.NewSender(r.endpoint, dialer, r.receipts)
		defer r.sender.Close()
		var release func()
		r.sending, release = withGrace(task.Context())
		defer release()
	}
	if r.worker, err = task.Engine.NewWorker(cat.DatabaseOf(s.Extra), s.Owner, s.Def.Settings); err != nil {
		return err
	}
	defer r.worker.Close()
	defer r.shown.End()
	defer r.closeSource()
	defer r.closeFeeder()
	if err := r.resolveTypes(); err != nil {
		return err
	}
	if err := r.loadProgress(); err != nil {
		return err
	}
	if err = r.work(job.authorize(cat)); errors.Is(err, errStopped) {
		return nil
	}
	return err
}

// work delivers until the run is cancelled. denied is the privilege that the owner lacks, if any.
func (r *runner) work(denied error) error {
	r.watch()
	if err := r.skip(); err != nil {
		return err
	}
	switch {
	case r.stream.Def.Suspended:
		if err := r.finishIfEmpty(); err != nil {
			return err
		}
		return r.remind()
	case denied != nil:
		return r.fail(denied)
	case r.sender != nil && r.stream.Def.Epoch != epochOf(r.store):
		next := r.progress
		next.LastError = errRestored.Error()
		return cmp.Or(r.suspend(errRestored, next), errStopped)
	}
	for {
		if err := r.step(); err != nil {
			if err := r.fail(err); err != nil {
				return err
			}
		}
	}
}

// step does the next thing: it replays a message, delivers, reads, or waits.
func (r *runner) step() error {
	switch {
	case r.task.Context().Err() != nil:
		return errStopped
	case r.progress.Replaying:
		return r.replay()
	case r.outlet != nil && r.outlet.ready():
		return r.outlet.deliver()
	case r.loading():
		return r.load()
	case r.progress.Migrating:
		return r.migrate()
	}
	done, err := r.fill(r.due)
	if r.outlet != nil && r.outlet.ready() {
		return nil // a row's error comes again once the events before it are out
	}
	if err != nil {
		return err
	}
	mended := done && r.progress.Failures > 0 && r.stage.Journal == nil
	if next := r.outlet.placeAfter(0); next.compare(r.progress.Next) != 0 || mended {
		if err := r.acknowledge(r.passed(next)); err != nil {
			return err
		}
	}
	switch {
	case !done:
		return nil
	case r.stage.Journal != nil:
		return r.refill()
	case r.source.next.compare(placeAt(r.end)) >= 0:
		return r.finish()
	}
	return r.idle()
}

// passed is the progress after changes that gave no event. That does not mend a feeder's failure.
func (r *runner) passed(next place) progress {
	p := r.progress.accepted(0, next)
	if r.stage.Journal != nil {
		p.Failures, p.LastError = r.progress.Failures, r.progress.LastError
	}
	return p
}

// fill reads into the outlet, up to the limit that due gives. It reports whether it got there.
func (r *runner) fill(due func(*storage.View) (changelog.Offset, error)) (done bool, err error) {
	done, err = r.read(due)
	if r.outlet == nil || r.task.Context().Err() != nil {
		return false, cmp.Or(err, errStopped)
	}
	if refusal := r.charge(); refusal != nil {
		return false, r.awaitRoom(refusal)
	}
	return done, cmp.Or(r.outlet.pack(!done && err == nil), err)
}

// read is fill that leaves the events unpacked.
func (r *runner) read(due func(*storage.View) (changelog.Offset, error)) (done bool, err error) {
	if r.source == nil {
		if err := r.open(); err != nil {
			return false, err
		}
	}
	err = r.task.Compute(func() error {
		done, err = r.pass(due)
		return err
	})
	return done, err
}

// pass is one turn's reading.
func (r *runner) pass(due func(*storage.View) (changelog.Offset, error)) (done bool, _ error) {
	view, err := r.task.View()
	if err != nil {
		return false, err
	}
	defer view.Release()
	r.allot()
	defer r.source.endPass(view, r.allowance)
	if !r.warm {
		// The lookup table is loaded now, so that the first change does not wait for that.
		if _, err := r.source.query.prepare(view, r.source.reader.At.Position, endless); err != nil {
			return false, err
		}
		r.warm = true
	}
	r.source.isDue, r.source.heldBack = nil, time.Time{}
	until, err := due(view)
	if err != nil || until == (changelog.Offset{}) {
		return err == nil, err
	}
	return r.source.pour(view, follow.Earlier(until, r.end), r.outlet)
}

// open makes the source and the outlet. It may wait for locks.
func (r *runner) open() error {
	var (
		bound     *plan.Statement
		published *catalog.Relation
		cat       *catalog.Catalog
	)
	err := r.asInStage(func(f *run.Frame) (err error) {
		cat = f.Catalog()
		published, err = r.stream.Def.published(f, r.stage)
		if err == nil && r.stage.Query != nil && r.stage.Journal == nil {
			bound, err = r.stage.bind(f)
		}
		return err
	})
	var q *query
	if err == nil && bound != nil {
		q, err = r.newQuery(bound)
	}
	if err != nil {
		return err
	}
	r.source = r.newSource(r.stage.delivered(), r.stream.Def.options, q, r.progress, r.at, r.end)
	r.source.journal = r.stage.Journal
	if r.table != nil {
		r.outlet = newWriter(r, r.table, published)
		return nil
	}
	r.outlet = &outbox{
		runner: r, ids: newMessageIDs(r.store, r.stream.ID, r.at.Position), streamKey: []byte(nameOf(r.stream)),
		encoder: newEncoder(cat, r.stream, r.stage, published, r.endpoint.NumbersAsStrings),
	}
	return nil
}

func (r *runner) closeSource() {
	if r.source != nil {
		r.source.close()
	}
	r.source, r.outlet, r.room, r.warm = nil, nil, room{}, false
	_ = r.task.Hold(0) // giving back cannot fail
}

// edit locks the stream for a change, unless a statement has changed it since this run began.
func (r *runner) edit(env Env) (*stream, error) {
	s, err := streams.Edit(env, r.stream.ID)
	if err == nil && env.Catalog().Extra(s.ID) != r.stream.Extra {
		return nil, errStopped
	}
	return s, err
}

func (r *runner) transact(work func(*run.Frame) error) error {
	return r.worker.Transact(r.task.Context(), storage.ReadCommitted, work)
}

func (r *runner) send(messages []sink.Message) (int, error) {
	return r.sender.Send(r.sending, messages)
}

// withGrace makes a context that ends a little later than a task's.
func withGrace(task context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(task))
	stop := context.AfterFunc(task, func() { time.AfterFunc(sendGrace, cancel) })
	return ctx, func() {
		stop()
		cancel()
	}
}
