package subscribe

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/subscribe/schema"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// longestPause is how long a source that is back may go unnoticed.
const longestPause = 3 * time.Second

var (
	// errAtRest ends a job that has nothing to do until its subscription is altered.
	errAtRest = errors.New("the subscription is at rest")
	// errAgain has the log read again from the stored position.
	errAgain = errors.New("the log must be read again")
)

func (s *service) jobs(cat *catalog.Catalog) (jobs []follow.Job) {
	s.forgetDropped(cat)
	for extra := range cat.Extras(string(subscriptions)) {
		sub, err := subscriptions.Decode(extra)
		if err != nil {
			continue
		}
		basis := []catalog.Descriptor{extra}
		if t := sub.Def.Topic; t != nil && t.Credential != 0 {
			basis = append(basis, cat.Get(t.Credential))
		}
		jobs = append(jobs, follow.Job{
			ID: sub.ID, Basis: basis, Run: func(task *follow.Task) error { return s.persevere(task, sub) },
		})
	}
	return jobs
}

// persevere makes one attempt after another.
func (s *service) persevere(task *follow.Task, sub *subscription) error {
	activity := s.activityOf(sub.ID)
	for failures := 1; ; failures++ {
		j := &job{service: s, task: task, sub: sub, activity: activity}
		err := activity.attempt(task.Context(), func(ctx context.Context) error {
			return task.Guard(func() error { return j.run(ctx) })
		})
		switch {
		case task.Context().Err() != nil:
			return nil
		case errors.Is(err, errAtRest):
			return j.rest()
		case errors.Is(err, errRestart):
			continue
		case j.hasWorked:
			failures = 1
		}
		if text := explain(err); text != activity.read().failure {
			activity.update(func(r *report) { r.failure = text })
			task.Log.Warn().Str("subscription", sub.Name).Str("error", text).Msg("a subscription failed, and will try again")
		}
		if err := task.SleepUntil(s.clock.Now().Add(min(follow.Backoff(failures), longestPause))); err != nil {
			return err
		}
	}
}

// job is one attempt to keep a subscription up. But where it says otherwise, it belongs to one goroutine.
type job struct {
	*service
	// state is as the open transaction has left it, and else as it is stored.
	*state
	task     *follow.Task
	sub      *subscription
	activity *activity
	worker   *run.Runner
	source   source.Source
	// asking is held for the source's methods that are called one at a time.
	asking sync.Mutex
	// chosen is for surveys to ask for.
	chosen atomic.Pointer[source.Selection]
	// looks counts the times that the job has learnt of shapes, and so outdated the surveys under way.
	looks     atomic.Uint64
	surveys   chan *survey
	hasWorked bool
}

func (j *job) newWorker() (*run.Runner, error) {
	return j.task.Engine.NewWorker(j.sub.Parent, j.sub.Owner, map[string]string{"search_path": "", "timezone": "UTC"})
}

func (j *job) run(ctx context.Context) (err error) {
	if j.worker, err = j.newWorker(); err != nil {
		return err
	}
	defer j.worker.Close()
	j.activity.update(func(r *report) { r.processID = j.worker.ProcessID() })
	if err := j.worker.Transact(ctx, storage.ReadCommitted, j.load); err != nil {
		return err
	}
	if j.source, err = j.open(j.task.Engine.Catalog(), &j.sub.Def, &j.progress); err != nil {
		return err
	}
	defer j.source.Close()
	if j.Position == "" {
		if err := j.establish(ctx); err != nil {
			return err
		}
	}
	ctx, fail := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer fail(nil)
	j.surveys = make(chan *survey, 1)
	watcher.Go(func() { fail(j.task.Guard(func() error { return j.watch(ctx) })) })
	return blame(ctx, j.keepUp(ctx))
}

// load waits for any statement that is changing the subscription, and reads what that has left.
func (j *job) load(f *run.Frame) (err error) {
	if err := f.LockTable(j.sub.ID, lock.RowShare); err != nil {
		return err
	}
	if f.Catalog().Extra(j.sub.ID) != j.sub.Extra || j.sub.Def.isRestored(f.Txn().Store()) {
		return errAtRest
	}
	if j.state, err = readState(f.Txn().Latest(), j.sub.ID); err != nil {
		return err
	}
	if j.Halt != "" || j.sub.Def.Disabled {
		return errAtRest
	}
	j.choose()
	return requireOutbound(f, j.sub.Owner)
}

func (j *job) choose() { j.chosen.Store(new(selection(&j.sub.Def, j.state, nil))) }

// transact runs a transaction that may change the state. If it fails, the state is read again.
func (j *job) transact(ctx context.Context, work func(*run.Frame) error) error {
	err := j.worker.Transact(ctx, storage.ReadCommitted, work)
	if err == nil {
		return nil
	}
	if failure := j.reload(); failure != nil {
		return failure
	}
	return err
}

func (j *job) reload() (err error) {
	view := j.task.Engine.Store().View()
	defer view.Release()
	j.state, err = readState(view, j.sub.ID)
	return err
}

// amend is transact for work that may change the definition too, which ends the job.
func (j *job) amend(ctx context.Context, work func(roster) error) error {
	def, changed := j.sub.Def, false
	def.Tables = slices.Clone(def.Tables)
	err := j.transact(ctx, func(f *run.Frame) error {
		if err := work(newRoster(f, &def, j.state)); err != nil {
			return err
		}
		if changed = def.Disabled || !slices.Equal(def.Tables, j.sub.Def.Tables); !changed {
			return nil
		}
		sub, err := subscriptions.Edit(f, j.sub.ID)
		if err != nil {
			return err
		}
		sub.Def = def
		return sub.Save(f)
	})
	if err == nil && changed {
		return errAtRest
	}
	j.choose()
	return err
}

// establish does what a statement has left for the job: it makes the slot, and perhaps the tables.
func (j *job) establish(ctx context.Context) (err error) {
	var listing *source.Listing
	asked := j.Unlisted
	if j.sub.Def.Form != fromTopic {
		names := cmp.Or(asked, &request{}).Names
		if listing, err = j.source.Select(ctx, selection(&j.sub.Def, j.state, names)); err != nil {
			return err
		}
	}
	admit := func(r roster) error {
		if asked == nil {
			return nil
		}
		j.Unlisted = nil
		return cmp.Or(r.admit(listing, *asked), j.saveProgress(r.Txn()))
	}
	// The tables come first, so that no slot is made for a subscription that cannot start.
	if err := j.amend(ctx, admit); err != nil {
		return err
	}
	position, err := j.source.Establish(ctx)
	if err != nil {
		return err
	}
	return j.transact(ctx, func(f *run.Frame) error { return j.moveTo(f, position) })
}

func (j *job) moveTo(f *run.Frame, position source.Position) error {
	j.Position, j.Saved = position.String(), j.clock.Now()
	return j.saveProgress(f.Txn())
}

// keepUp does whatever is due, until something fails.
func (j *job) keepUp(ctx context.Context) (err error) {
	for err == nil || errors.Is(err, errAgain) {
		switch replayed := j.find(func(m *member) bool { return m.State == copying && m.Fill == replayLog }); {
		case replayed != nil:
			err = j.replay(ctx, replayed.ID)
		case j.find((*member).needsSnapshot) == nil:
			err = j.follow(ctx, route{})
		default:
			err = j.copyTables(ctx)
		}
	}
	lost, isLost := errors.AsType[*source.Lost](err)
	switch {
	case !isLost:
		return err
	case j.isResyncing():
		return cmp.Or(j.transact(ctx, func(f *run.Frame) error {
			j.restart()
			return j.saveAll(f.Txn())
		}), errRestart)
	}
	return j.halt(ctx, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "%s", lost.Reason).
		WithHint("Use ALTER SUBSCRIPTION ... RESYNC to go on."), true)
}

// isResyncing reports whether RESYNC has already been asked of every table.
func (st *state) isResyncing() bool {
	return st.find(func(m *member) bool { return m.State == copying && m.Fill == replaceRows }) != nil &&
		st.find(func(m *member) bool { return m.State == live || m.State == copying && m.Fill == mendRows }) == nil
}

// halt stops the whole subscription until it is altered.
func (j *job) halt(ctx context.Context, cause error, lost bool) error {
	text := explain(cause)
	j.task.Log.Error().Str("subscription", j.sub.Name).Str("error", text).Msg("a subscription stopped")
	return cmp.Or(j.amend(ctx, func(r roster) error {
		j.Halt, j.Lost, r.def.Disabled = text, lost, !lost && r.def.isOn("disable_on_error")
		return j.saveProgress(r.Txn())
	}), errAtRest)
}

// stopMember stops one table, and leaves it to the caller to save it.
func (j *job) stopMember(m *member, cause error, advice string) {
	m.stop(cause, advice)
	j.task.Log.Error().Str("subscription", j.sub.Name).Stringer("table", m.Name).Str("error", m.Error).
		Msg("a subscribed table stopped")
}

const resyncAdvice = "Remove the cause, and then use ALTER SUBSCRIPTION ... RESYNC TABLE."

// markRunning notes that the source is being read, and that nothing is wrong.
func (j *job) markRunning() {
	j.hasWorked = true
	j.activity.update(func(r *report) { r.running, r.failure, r.heard = true, "", j.clock.Now() })
}

// lastingClasses are the classes of SQLSTATE that trying again will not cure.
var lastingClasses = []pgerr.Code{"09", "0A", "21", "22", "23", "27", "2B", "2F", "38", "39", "3F", "42", "44", "54", "P0"}

// isLasting tells what stops a table from what only ends an attempt.
func isLasting(err error) bool {
	failure, known := errors.AsType[*pgerr.Error](err)
	return known && (slices.Contains(lastingClasses, failure.Code[:2]) || failure.Code == pgerr.ObjectNotInPrerequisiteState)
}

// lockTable gives the newest descriptor of a local table.
func lockTable(f *run.Frame, id catalog.OID, mode lock.Mode) (*catalog.Relation, error) {
	if err := f.LockTable(id, mode); err != nil {
		return nil, err
	}
	if table := f.Catalog().Relation(id); table != nil {
		return table, nil
	}
	return nil, schema.ErrDropped
}
