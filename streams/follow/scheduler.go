// Package follow is what all consumers of the change log share: streams, data streams and
// materialized views.
//
// A [Scheduler] keeps one goroutine running for each [Job] that the committed catalog calls for.
// The goroutine's [Task] sleeps until a commit or a time wakes it, so an idle consumer costs
// nothing and a slow one delays no other. It reads changes into a [Batch], and passes them through
// a bound query by putting a [Feed] in the place of a table's scan, and a [Lookup] in the place of
// a table that must be seen as it stood at the time.
//
// Tasks share the processors by taking turns (turns.go), and memory.Streams by allowances
// (budget.go). They also share what they read: the decoded log (shared_log.go) and the copies of
// lookup tables (copies.go). All of that can be read again from storage, so want of memory makes a
// task slower, and never wrong.
package follow

import (
	"context"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/storage/changelog"
)

// Job is a consumer that should be running.
type Job struct {
	// ID is the object whose work this is. Two runs for one ID never overlap.
	ID catalog.OID
	// Basis is the descriptors that Run goes by. When the catalog replaces one of them, the run is
	// cancelled and another starts, so a run never has to reconfigure itself.
	Basis []catalog.Descriptor
	// Run does the work, starting from the job's durable cursors. After an error or a panic it is
	// called again, with back-off. After nil the job rests until its Basis changes.
	Run func(*Task) error
	// Purpose is what pg_stat_activity shows of a job whose ID is no object's.
	Purpose string
}

// Planner lists the jobs that a version of the catalog calls for. It must be quick. Planners are
// called one at a time.
type Planner func(*catalog.Catalog) []Job

// Scheduler starts and stops consumers as the committed catalog changes.
type Scheduler struct {
	clock    Clock
	log      zerolog.Logger
	planners []Planner
	engine   Engine

	turns   *turns
	decoded logCache
	copies  copies
	ledger  ledger

	ctx     context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup

	planned atomic.Pointer[catalog.Catalog]
	mu      sync.Mutex
	runs    map[catalog.OID]*jobRun
}

// jobRun is the goroutine of one version of a job. It stays in Scheduler.runs after it is cancelled,
// until it has ended, for a successor to wait on.
type jobRun struct {
	basis  []catalog.Descriptor
	ctx    context.Context
	cancel context.CancelFunc
	done   chan struct{}
	// failure is set while the job waits to start again.
	failure atomic.Pointer[error]
}

// NewScheduler makes a scheduler that does nothing until Start.
func NewScheduler(clock Clock, log zerolog.Logger) *Scheduler {
	ctx, cancel := context.WithCancel(context.Background())
	return &Scheduler{
		clock: clock, log: log, ctx: ctx, cancel: cancel, runs: map[catalog.OID]*jobRun{},
		ledger:  ledger{byLocation: map[string]int64{}, byOrigin: map[string]int64{}},
		turns:   newTurns(runtime.GOMAXPROCS(0)),
		decoded: logCache{logs: map[string]*decodedLog{}, memory: memory.Streams.Account()},
		copies:  copies{tables: map[catalog.OID]*copiedTable{}, memory: memory.Streams.Account()},
	}
}

// Clock is the scheduler's clock.
func (s *Scheduler) Clock() Clock { return s.clock }

// Engine is the one that Start was given.
func (s *Scheduler) Engine() Engine { return s.engine }

// Plan adds a kind of consumer. It must be called before Start.
func (s *Scheduler) Plan(planner Planner) { s.planners = append(s.planners, planner) }

// Start runs the jobs of the engine's catalog, and follows the catalog until Close.
func (s *Scheduler) Start(engine Engine) {
	s.engine = engine
	changed := make(signal, 1)
	unwatch := engine.Store().Watch(changed.raise, changelog.StateChanges)
	s.workers.Go(func() {
		defer unwatch()
		defer memory.Streams.AddCache(s.decoded.evict)()
		defer memory.Heap.AddCache(s.decoded.evict)()
		for s.ctx.Err() == nil {
			s.reconcile()
			select {
			case <-changed:
			case <-s.ctx.Done():
			}
		}
	})
}

// Close cancels all jobs and waits for them.
func (s *Scheduler) Close() {
	s.cancel()
	s.workers.Wait()
}

// Failure is the error with which a job's Run has ended, until it is called again.
func (s *Scheduler) Failure(job catalog.OID) error {
	s.mu.Lock()
	r := s.runs[job]
	s.mu.Unlock()
	if r == nil {
		return nil
	}
	if err := r.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// purpose is what pg_stat_activity shows in place of a query.
func (j Job) purpose(cat *catalog.Catalog) string {
	object := cat.Get(j.ID)
	if object == nil {
		return j.Purpose
	}
	what := strings.ToUpper(catalog.Noun(object)) + " " + cat.QualifiedName(object)
	if cat.Relation(j.ID) != nil {
		return "REFRESH " + what
	}
	return what
}

// reconcile brings the runs in line with the latest catalog.
func (s *Scheduler) reconcile() {
	if s.planned.Load() == s.engine.Catalog() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if latest := s.engine.Catalog(); s.planned.Load() != latest {
		s.plan(latest)
	}
}

// Replan is for a planner whose jobs have changed while the catalog has not.
func (s *Scheduler) Replan() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.plan(s.engine.Catalog())
}

func (s *Scheduler) plan(latest *catalog.Catalog) {
	wanted := make(map[catalog.OID]bool, len(s.runs))
	for _, planner := range s.planners {
		for _, job := range planner(latest) {
			wanted[job.ID] = true
			if old := s.runs[job.ID]; old == nil || old.ctx.Err() != nil || !slices.Equal(old.basis, job.Basis) {
				s.runs[job.ID] = s.start(job, old)
			}
		}
	}
	for id, r := range s.runs {
		if !wanted[id] {
			s.retire(id, r)
		}
	}
	s.planned.Store(latest)
}

func (s *Scheduler) retire(id catalog.OID, r *jobRun) {
	r.cancel()
	select {
	case <-r.done:
		delete(s.runs, id)
	default:
	}
}

// start runs a job once its previous run, if there is one, has ended.
func (s *Scheduler) start(job Job, previous *jobRun) *jobRun {
	r := &jobRun{basis: job.Basis, done: make(chan struct{})}
	r.ctx, r.cancel = context.WithCancel(s.ctx)
	if previous != nil {
		previous.cancel()
	}
	s.workers.Go(func() {
		defer close(r.done)
		if previous != nil {
			<-previous.done
		}
		ctx := run.WithPurpose(r.ctx, func() string { return job.purpose(s.engine.Catalog()) })
		newTask(ctx, s, job.ID).persevere(job.Run, &r.failure)
	})
	return r
}

// signal is a wake-up call that is remembered, once, until it is received.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
