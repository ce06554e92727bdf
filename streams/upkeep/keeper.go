package upkeep

import (
	"errors"
	"slices"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/longwork"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/storage/lock"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/upkeep/delta"
)

// A step reads about this much of each log, and of a table that it loads. It never splits a commit.
const maxStepBytes = 4 << 20

// maxStepRows is the same bound in rows. Tests lower it.
var maxStepRows = 8192

// Keeper carries out a Spec, within a job whose Basis has the Spec's.
type Keeper struct {
	spec   *Spec
	task   *follow.Task
	worker *run.Runner

	// target is nil until the query has been compiled. circuit is nil if it cannot follow the query.
	target  *target
	whole   *run.Program
	circuit *delta.Circuit

	// rowLimit, reload and recompute are how the next step gets round the last one's failure.
	rowLimit          int
	reload, recompute bool

	// shown is the load that is under way, if one is.
	shown follow.Report
}

// Batch is what a step did.
type Batch struct {
	// Position is the last commit handled. If Published, the target now equals the query as of it.
	Position  kv.Position
	Published bool
	// Read counts the changes and the rows of a load that were read.
	Read int
	// Inserted and Deleted count the target's rows.
	Inserted, Deleted int64
}

// NewKeeper makes a keeper, which must be closed.
func NewKeeper(task *follow.Task, spec *Spec) (*Keeper, error) {
	worker, err := task.Engine.NewWorker(spec.Database, spec.Role, spec.Settings)
	if err != nil {
		return nil, err
	}
	return &Keeper{spec: spec, task: task, worker: worker, rowLimit: maxStepRows}, nil
}

// Close ends the keeper's worker.
func (k *Keeper) Close() {
	k.shown.End()
	k.worker.Close()
}

// Step does the next piece of work. After an error nothing has changed, and it may be called again.
func (k *Keeper) Step() (Batch, error) {
	for {
		s := &step{Keeper: k}
		err := k.attempt(s)
		if err == nil {
			k.rowLimit, k.reload = min(2*k.rowLimit, maxStepRows), false
			k.recompute = k.recompute && !s.batch.Published
			k.showLoad(s)
			return s.batch, nil
		}
		k.target = nil // it and the circuit have rows of the failed step
		if k.task.Context().Err() != nil || !s.incremental || !k.sidestep(err, s.loading) {
			return Batch{}, err
		}
		k.task.Log.Info().Str("sqlstate", string(pgerr.From(err).Code)).
			Msg("upkeep could not apply a batch, and tries another way")
	}
}

// showLoad reports how far a step has brought the load. The rows read are not stored, so a load
// that goes on after a restart counts from there, towards no known total.
func (k *Keeper) showLoad(s *step) {
	switch {
	case s.Load == nil:
		k.shown.End()
		return
	case !s.loading:
		k.shown.Begin(k.worker, longwork.On(k.spec.Target, longwork.InitialLoad).Expect(k.spec.tables()...))
	case k.shown.Progress == nil:
		k.shown.Begin(k.worker, longwork.On(k.spec.Target, longwork.InitialLoad))
	}
	k.shown.Rows.Add(s.scanned)
}

// sidestep reports whether it has found another way to try after an incremental step has failed.
func (k *Keeper) sidestep(failure error, loading bool) bool {
	switch pgerr.From(failure).Code[:2] {
	case "21", "22", "23":
		// The query failed on some rows, which a later commit may have mended.
		k.recompute = true
	case "53", "54", "XX":
		// The work was too large for one transaction, or the state is unsound.
		if !loading {
			k.reload = true
			break
		}
		if k.rowLimit == 1 {
			return false
		}
		k.rowLimit = max(k.rowLimit/16, 1)
	default:
		return false
	}
	return true
}

func (k *Keeper) attempt(s *step) error {
	if err := k.Prepare(); err != nil {
		return err
	}
	return k.worker.Transact(k.task.Context(), storage.RepeatableRead, s.run)
}

// Prepare compiles the query, unless that has been done. Step calls it too.
func (k *Keeper) Prepare() error {
	if k.target != nil {
		return nil
	}
	err := k.worker.Transact(k.task.Context(), storage.ReadCommitted, k.compile)
	if err != nil {
		k.target = nil
	}
	return err
}

// compile sets up all that steps run, so that they need no locks on the sources: each reads a view,
// which goes on showing even a table that is dropped meanwhile.
func (k *Keeper) compile(f *run.Frame) error {
	if err := lockTogether(f, k.spec.Sources); err != nil {
		return err
	}
	if !k.spec.Periodic {
		if err := follow.RequireLogged(k.spec.Sources); err != nil {
			return err
		}
	}
	query, err := f.Bind(k.spec.Query)
	if err != nil {
		return err
	}
	if k.target, err = newTarget(f, k.spec.Target); err != nil {
		return err
	}
	if k.whole, err = f.Compile(query.Root); err != nil || k.spec.Periodic {
		return err
	}
	if k.circuit, err = delta.Build(f, query.Root, k.target.take); errors.Is(err, delta.ErrNotIncremental) {
		return nil
	}
	return err
}

// lockTogether never waits for one relation while it holds another, so that background work cannot
// make a client's DDL the victim of a deadlock.
func lockTogether(env Env, relations []*catalog.Relation) error {
	txn := env.Txn()
	for start := txn.Savepoint(); ; txn.RollbackTo(start) {
		busy := slices.IndexFunc(relations, func(relation *catalog.Relation) bool {
			return txn.Lock(env.Context(), lock.Table(uint64(relation.ID)), lock.AccessShare, lock.NoWait) != nil
		})
		if busy < 0 {
			return nil
		}
		txn.RollbackTo(start)
		if err := env.LockTable(relations[busy].ID, lock.AccessShare); err != nil {
			return err
		}
	}
}
