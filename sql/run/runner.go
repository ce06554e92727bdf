package run

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/exec"
	"github.com/freshetdb/freshet/sql/longwork"
	"github.com/freshetdb/freshet/sql/notify"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/segment"
	"github.com/freshetdb/freshet/sql/settings"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/txn"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage"
)

// Shared is what all the runners of one database have in common. It is safe for concurrent use.
type Shared struct {
	Store    *storage.Store
	Features *Features
	Segments *segment.Cache
	Log      zerolog.Logger
	// Now is the clock that SQL reads.
	Now func() time.Time
	// Facts are the values of the settings that describe the server, by name.
	Facts map[string]string

	Progress      longwork.Board
	Notifications notify.Queue
	Stakes        write.Stakes
	// Panics counts the statements that have panicked.
	Panics atomic.Uint64
}

// Client is what a runner needs of the session that it works for.
type Client interface {
	Cursors
	// ResolveExecute gives the prepared query that an EXECUTE names, and its arguments.
	ResolveExecute(f *Frame, stmt *pg.ExecuteStmt) (*Statement, []types.Value, error)
	Notice(severity string, notice *pgerr.Error)
	// VacateDatabase is [Frame.VacateDatabase].
	VacateDatabase(database catalog.OID, force bool) error
}

// Runner runs statements one after another, and keeps what they leave for the next: the transaction,
// settings, variables and plans. It is for one goroutine at a time.
type Runner struct {
	shared *Shared
	// client is nil in a background worker.
	client Client
	// supervisor is nil but in a worker that others can see.
	supervisor Supervisor
	loginRole  catalog.OID

	tx       *txn.Transaction
	deferred *write.Deferred
	firings  firings
	mailbox  *notify.Mailbox
	config
	variables variables
	drawn     Drawn
	random    builtin.Random

	root        Frame
	guards      map[*types.Type]*cachedGuard
	spareFrames []*Frame
	// activation is the innermost call of a routine, or nil. loops is for [Activation.OpenLoop].
	activation     *Activation
	loops          []func() error
	statementStart time.Time
	plans          planCache
	// parsing is the memory of the trees that the present message has been parsed into.
	parsing memory.Account
	// workspace is empty until a statement of the present message turns out to be large.
	workspace    memory.Account
	hasWorkspace bool
	kept         Kept
}

// NewRunner makes a runner that works as a role, for a client or for none. The caller must Close it.
func NewRunner(shared *Shared, database catalog.OID, role *catalog.Role, client Client) *Runner {
	r := &Runner{
		shared: shared, client: client, loginRole: role.ID, tx: txn.New(shared.Store),
		plans: planCache{memory: memory.Plans.Account()}, parsing: memory.Queries.Account(),
		workspace: memory.Workspaces.Account(), kept: Kept{memory: memory.Sessions.Account()},
	}
	r.root = r.newFrame()
	r.deferred = write.NewDeferred(&r.root, &shared.Stakes)
	r.initConfig(database, role)
	r.tx.Join(settingChanges{runner: r})
	r.mailbox = shared.Notifications.NewMailbox(r.tx)
	r.tx.Join(r.mailbox) // before the deferred triggers, which prepare first and may still notify
	r.tx.Join(r.deferred)
	return r
}

// Mailbox is the runner's end of LISTEN and NOTIFY.
func (r *Runner) Mailbox() *notify.Mailbox { return r.mailbox }

// Root is the frame in which the runner's own statements are prepared and started.
func (r *Runner) Root() *Frame { return &r.root }

// Transaction is the runner's.
func (r *Runner) Transaction() *txn.Transaction { return r.tx }

// LoginRole is the role that the runner was made for.
func (r *Runner) LoginRole() catalog.OID { return r.loginRole }

// ProcessID is that of the runner's session, or the one that its Supervisor has given it.
func (r *Runner) ProcessID() uint32 { return uint32(r.tx.Locks().ID) }

// Kept pays for what the runner and its session keep between statements.
func (r *Runner) Kept() *Kept { return &r.kept }

// Arrive notes that a message has come, to be worked on for as long as ctx lasts.
func (r *Runner) Arrive(ctx context.Context, at time.Time) {
	r.tx.SetContext(ctx)
	r.statementStart = at
}

// Begin opens an implicit transaction, unless a transaction is open.
func (r *Runner) Begin() {
	if r.tx.Txn() == nil {
		r.tx.Begin(r.defaultModes, r.statementStart)
	}
}

// Leave ends the work on a message. It takes what recover gave, and turns a panic into an error.
// query is the text that the log then shows.
func (r *Runner) Leave(recovered any, query string) error {
	r.parsing.Release()
	r.workspace.Release()
	r.hasWorkspace = false
	if recovered == nil {
		return nil
	}
	// The operators that were running may be in any state.
	r.plans.clear()
	stack := debug.Stack()
	if elsewhere, ok := recovered.(*exec.WorkerPanic); ok {
		recovered, stack = elsewhere.Cause, elsewhere.Stack
	}
	if refusal, ok := recovered.(valuesize.Refusal); ok {
		return refusal.Err
	}
	r.shared.Panics.Add(1)
	r.shared.Log.Error().Str("panic", fmt.Sprint(recovered)).Bytes("stack", stack).
		Str("query", syntax.Mask(query)).Msg("a statement has panicked")
	return pgerr.New(pgerr.InternalError, "internal error: %v", recovered)
}

// Transact runs work in a transaction of its own, and commits unless it fails. work is always given
// the root frame, so what it compiles can run again in later transactions.
func (r *Runner) Transact(ctx context.Context, isolation storage.Isolation, work func(*Frame) error) (err error) {
	if r.supervisor != nil {
		defer r.tx.SetContext(ctx) // the transaction's own ends with it
		ctx = r.supervisor.Enter(ctx)
		defer func() { err = r.supervisor.Leave(err) }()
	}
	defer func() {
		err = cmp.Or(r.Leave(recover(), ""), err)
		r.root.pop()
		if err != nil {
			r.tx.Rollback()
		}
	}()
	r.Arrive(ctx, r.shared.Now())
	r.tx.Begin(txn.Isolated(isolation), r.statementStart)
	r.tx.Draft().Refresh()
	if err := work(&r.root); err != nil {
		return err
	}
	if err := r.root.drain(); err != nil {
		return err
	}
	return write.Error(r.tx.Commit())
}

// Track implements [longwork.Tracker].
func (r *Runner) Track(progress *longwork.Progress) (end func()) {
	return r.shared.Progress.Add(&longwork.Entry{
		Progress: progress, ProcessID: r.ProcessID(), Role: r.loginRole, Database: r.Database(),
		Started: r.shared.Now(),
	})
}

// DiscardPlans is DISCARD PLANS.
func (r *Runner) DiscardPlans() { r.plans.clear() }

// Reset forgets the variables, sequence values, advisory locks, channels and settings of earlier statements.
func (r *Runner) Reset() {
	r.mailbox.Unlisten(notify.Topic{})
	r.tx.Locks().ReleaseAllSession()
	r.kept.Release(&r.variables.keptBytes)
	r.drawn, r.variables = Drawn{}, variables{version: r.variables.version + 1}
	r.settings.ResetAll()
	for _, setting := range []*settings.Setting{settings.SessionAuthorization, settings.Role} {
		r.settings.Put(setting, r.settings.ResetValue(setting), false)
	}
	r.applySettings()
}

// Close rolls back, and gives back the runner's locks and memory.
func (r *Runner) Close() {
	r.tx.Rollback()
	r.mailbox.Close()
	r.tx.Locks().ReleaseAllSession()
	r.plans.clear()
	r.kept.memory.Release()
	if r.supervisor != nil {
		r.supervisor.Dismiss()
	}
}

// Drawn is the values that a runner has taken from sequences.
type Drawn struct {
	Values map[catalog.OID]int64
	// Last is the sequence of the latest nextval.
	Last catalog.OID
}

// Set notes a sequence's current value.
func (d *Drawn) Set(sequence catalog.OID, value int64) {
	if d.Values == nil {
		d.Values = map[catalog.OID]int64{}
	}
	d.Values[sequence] = value
}
