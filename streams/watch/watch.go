// Package watch is SUBSCRIBE: it sends a client the result of a query, and then its changes.
//
// Each SUBSCRIBE is a watcher, with two halves. Its job (job.go) has package upkeep keep the result in a space of
// its own, and add each difference to a queue there (queue.go). Its feed (feed.go) reads that queue for the
// session. So neither a result nor a change has to fit in memory, and the client's transaction holds no lock and
// no snapshot for it.
//
// The job runs only so far ahead of the feed. Then it rests, and the change log waits for it, up to a bound.
//
// A watcher is in no catalog, and ends with its session. What a crash leaves of one is swept up at the next start.
package watch

import (
	"maps"
	"slices"
	"sync"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plug"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/object"
	"github.com/freshetdb/freshet/streams/tracking"
	"github.com/freshetdb/freshet/streams/upkeep"
)

// purpose stands for a watcher's query in pg_stat_activity.
const purpose = "SUBSCRIBE"

type service struct {
	scheduler *follow.Scheduler

	mu sync.Mutex
	// watchers are all that may have something in storage, by ID.
	watchers map[catalog.OID]*watcher
}

// Register serves SUBSCRIBE.
func Register(registry *plug.Registry, scheduler *follow.Scheduler) {
	s := &service{scheduler: scheduler, watchers: map[catalog.OID]*watcher{}}
	registry.Subscriber = s.subscribe
	scheduler.Plan(s.jobs)
}

func (s *service) all() []*watcher {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.watchers))
}

func (s *service) has(id catalog.OID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.watchers[id] != nil
}

func (s *service) add(w *watcher) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers[w.spec.ID] = w
}

func (s *service) remove(w *watcher) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.watchers, w.spec.ID)
}

type options struct{ snapshot, progress bool }

func readOptions(request run.Subscription) (options, error) {
	given, err := object.NewOptions(request.Options)
	if err != nil {
		return options{}, err
	}
	p := given.Parser()
	return options{snapshot: p.Bool("snapshot", true), progress: p.Bool("progress", false)}, p.Finish("SUBSCRIBE")
}

func (s *service) subscribe(f *run.Frame, request run.Subscription) (run.Feed, error) {
	chosen, err := readOptions(request)
	if err != nil {
		return nil, err
	}
	for _, relation := range follow.Beneath(f.Catalog(), request.Query) {
		if relation.Temporary {
			return nil, pgerr.Unsupported(`SUBSCRIBE to the temporary %s "%s"`, relation.Kind(), relation.Name)
		}
	}
	id, err := f.Draft().NewOID()
	if err != nil {
		return nil, err
	}
	w := newWatcher(s, f.Txn().Store(), request.Columns, chosen)
	w.spec = &upkeep.Spec{
		ID: id, Query: request.Query, Database: f.Path().Database, Role: f.Role(), Settings: follow.ResultSettings(f),
		Baseline: true, NewTarget: w.newTarget,
	}
	maps.Copy(w.spec.Settings, f.Runner().DottedSettings()) // policies may go by those
	reader, err := newFeed(w, f.Runner().Kept())
	if err != nil {
		return nil, err
	}
	s.add(w)
	if err := w.open(f, request); err != nil {
		reader.release()
		s.remove(w)
		return nil, err
	}
	w.enter(running)
	return reader, nil
}

// open starts the upkeep in a transaction apart from the client's, which may be read-only and may never end.
func (w *watcher) open(client *run.Frame, request run.Subscription) error {
	worker, err := w.service.scheduler.Engine().NewWorker(w.spec.Database, w.spec.Role, w.spec.Settings)
	if err != nil {
		return err
	}
	defer worker.Close()
	ctx := run.WithPurpose(client.Context(), func() string { return purpose })
	return worker.Transact(ctx, storage.ReadCommitted, func(f *run.Frame) error {
		if !request.AsOf.IsNull() {
			position := request.AsOf.Int()
			if err := tracking.RequireHistory(f, w.service.scheduler.Clock(), w.spec.Query, position); err != nil {
				return err
			}
			w.spec.From = kv.Position(position)
		}
		if err := upkeep.Open(onBehalf{f, client}, w.spec); err != nil {
			return err
		}
		return noteSpace(f.Txn(), w.spec.ID, w.space)
	})
}

// onBehalf is a worker's frame whose notices go to a client.
type onBehalf struct {
	*run.Frame
	client *run.Frame
}

func (e onBehalf) Notice(notice *pgerr.Error) { e.client.Notice(notice) }
