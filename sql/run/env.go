package run

import (
	"context"
	"slices"
	"strings"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/exec"
	"github.com/freshetdb/freshet/sql/explain"
	"github.com/freshetdb/freshet/sql/longwork"
	"github.com/freshetdb/freshet/sql/optimize"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/segment"
	"github.com/freshetdb/freshet/sql/settings"
	"github.com/freshetdb/freshet/sql/write"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/lock"
)

var (
	_ bind.Resolver = (*Frame)(nil)
	_ optimize.Env  = (*Frame)(nil)
	_ exec.Env      = (*Frame)(nil)
	_ explain.Env   = (*Frame)(nil)
)

// Context ends when the statement is cancelled; its cause is the error to report. Ask anew after each
// batch, since a cursor outlives the message that opened it.
func (f *Frame) Context() context.Context { return f.runner.tx.Context() }

// Txn is the storage transaction.
func (f *Frame) Txn() *storage.Txn { return f.runner.tx.Txn() }

// InBlock reports whether the transaction may hold other statements than the present one.
func (f *Frame) InBlock() bool { return f.runner.tx.Shared() || f.runner.activation != nil }

// Deferred is the transaction's deferred checks.
func (f *Frame) Deferred() *write.Deferred { return f.runner.deferred }

// Draft records the transaction's DDL.
func (f *Frame) Draft() *catalog.Draft { return f.runner.tx.Draft() }

// Catalog is the committed catalog as of the last lock taken, plus the transaction's DDL.
func (f *Frame) Catalog() *catalog.Catalog { return f.Draft().Catalog() }

// LockTable waits for a relation's lock, held to the transaction's end, and refreshes Catalog.
func (f *Frame) LockTable(table catalog.OID, mode lock.Mode) error {
	if err := f.Txn().Lock(f.Context(), lock.Table(uint64(table)), mode, lock.Block); err != nil {
		return write.Error(err)
	}
	f.Draft().Refresh()
	return nil
}

// Relation resolves a name, locks the relation, and checks that the role has these privileges.
func (f *Frame) Relation(name []string, mode lock.Mode, need catalog.Privilege) (*catalog.Relation, error) {
	return bind.Relation(f, name, mode, need)
}

// Freeze checks a query, privileges included, and returns it in the form to store.
func (f *Frame) Freeze(query *pg.Node) (catalog.Text, *plan.Statement, error) {
	return bind.Freeze(f, query)
}

// Bind binds a stored query with the role's rights, and takes its table locks.
func (f *Frame) Bind(query catalog.Text) (*plan.Statement, error) { return bind.Stored(f, query) }

// Outline is Bind with no regard to rights, for a plan that is only looked at.
func (f *Frame) Outline(query catalog.Text) (*plan.Statement, error) { return bind.Outline(f, query) }

// Render gives a stored query under today's names and enum labels.
func (f *Frame) Render(query catalog.Text) (string, error) { return bind.Render(f, nil, query) }

// RenderWithStars is Render for a query whose relations have no other columns than it knows.
func (f *Frame) RenderWithStars(query catalog.Text) (string, error) {
	return bind.RenderWithStars(f, query)
}

// Now is when the transaction began.
func (f *Frame) Now() time.Time {
	f.runner.plans.readClock.Store(true)
	return f.runner.tx.Start()
}

// ReadsClock runs work, and reports whether any SQL in it asked for [Frame.Now].
func (f *Frame) ReadsClock(work func() error) (bool, error) {
	read := &f.runner.plans.readClock
	earlier := read.Swap(false)
	err := work()
	if earlier {
		return read.Swap(true), err
	}
	return read.Load(), err
}

// StatementStart is when the client's present message arrived.
func (f *Frame) StatementStart() time.Time { return f.runner.statementStart }

// Random is the generator that setseed makes repeatable.
func (f *Frame) Random() *builtin.Random { return &f.runner.random }

// Drawn is the values that the runner has taken from sequences.
func (f *Frame) Drawn() *Drawn { return &f.runner.drawn }

// Segments is the column cache, or nil if the settings forbid its use.
func (f *Frame) Segments() *segment.Cache {
	if !f.runner.settings.On(settings.ColumnCache) {
		return nil
	}
	return f.runner.shared.Segments
}

// Track shows long work as the runner's.
func (f *Frame) Track(progress *longwork.Progress) (end func()) { return f.runner.Track(progress) }

// Notice tells the client, if there is one. A notice whose SQLSTATE is of class 01 is a warning.
func (f *Frame) Notice(notice *pgerr.Error) {
	if notice.Code >= "01" && notice.Code < "02" {
		f.warn(notice)
	} else {
		f.Report("notice", notice)
	}
}

func (f *Frame) warn(warning *pgerr.Error) { f.Report("warning", warning) }

// Report sends a message of one of RAISE's levels, unless the client has asked to be spared those.
func (f *Frame) Report(level string, message *pgerr.Error) {
	r, levels := f.runner, settings.ClientMinMessages.Choices
	rank := slices.Index(levels, strings.Replace(level, "debug", "debug1", 1))
	least := slices.Index(levels, r.settings.Get(settings.ClientMinMessages))
	if r.client != nil && (level == "info" || rank >= least) {
		r.client.Notice(strings.ToUpper(level), WithoutPosition(message))
	}
}

// VacateDatabase makes sure that no other session is in a database, ending them if force is set, and
// keeps new ones out until the transaction ends.
func (f *Frame) VacateDatabase(database catalog.OID, force bool) error {
	if f.runner.client == nil {
		return pgerr.Unsupported("dropping or renaming a database in background work")
	}
	return f.runner.client.VacateDatabase(database, force)
}
