package run

import (
	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/settings"
	"github.com/freshetdb/freshet/sql/txn"
	"github.com/freshetdb/freshet/storage"
)

// controlTransaction carries out BEGIN, COMMIT and their kin.
func (f *Frame) controlTransaction(stmt *pg.TransactionStmt) (tag string, err error) {
	tx := f.runner.tx
	switch stmt.Kind {
	case pg.TransactionStmtKind_TRANS_STMT_BEGIN:
		return "BEGIN", f.beginBlock(stmt.Options)
	case pg.TransactionStmtKind_TRANS_STMT_START:
		return "START TRANSACTION", f.beginBlock(stmt.Options)
	case pg.TransactionStmtKind_TRANS_STMT_COMMIT:
		return f.endBlock("COMMIT", stmt.Chain)
	case pg.TransactionStmtKind_TRANS_STMT_ROLLBACK:
		return f.endBlock("ROLLBACK", stmt.Chain)
	case pg.TransactionStmtKind_TRANS_STMT_SAVEPOINT:
		return "SAVEPOINT", tx.Savepoint(stmt.SavepointName)
	case pg.TransactionStmtKind_TRANS_STMT_RELEASE:
		return "RELEASE", tx.Release(stmt.SavepointName)
	case pg.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
		return "ROLLBACK", tx.RollbackTo(stmt.SavepointName)
	}
	return "", pgerr.Unsupported("two-phase commit")
}

func (f *Frame) beginBlock(options []*pg.Node) error {
	if f.runner.tx.IsBlock() {
		f.warn(pgerr.New(pgerr.ActiveSQLTransaction, "there is already a transaction in progress"))
	}
	f.runner.tx.BeginBlock()
	return f.setModes(options, "")
}

func (f *Frame) endBlock(command string, chain bool) (string, error) {
	tx := f.runner.tx
	if !tx.IsBlock() && chain {
		return "", txn.ErrNeedsBlock(command + " AND CHAIN")
	}
	if !tx.IsBlock() {
		f.warn(pgerr.New(pgerr.NoActiveSQLTransaction, "there is no transaction in progress"))
	}
	modes := tx.Modes()
	if command == "ROLLBACK" || tx.Failed() {
		command = "ROLLBACK"
		tx.Rollback()
	} else if err := tx.Commit(); err != nil {
		return "", err
	}
	if chain {
		tx.Begin(modes, f.runner.shared.Now())
		tx.BeginBlock()
	}
	return command, nil
}

// CommitSoFar commits the work of a statement that is not [Frame.InBlock], which goes on at READ COMMITTED.
func (f *Frame) CommitSoFar() error {
	tx := f.runner.tx
	err := tx.Commit()
	tx.Begin(txn.Isolated(storage.ReadCommitted), f.runner.shared.Now())
	return err
}

// warnOutsideBlock warns of a command whose effect would end with its own statement.
func (f *Frame) warnOutsideBlock(command string) {
	if !f.InBlock() {
		f.warn(txn.ErrNeedsBlock(command))
	}
}

// setModes applies `ISOLATION LEVEL …, READ ONLY, …` to the settings of that name with a prefix.
func (f *Frame) setModes(options []*pg.Node, prefix string) error {
	for _, option := range options {
		mode := option.GetDefElem()
		if _, err := f.runner.Set(settings.Lookup(prefix+mode.Defname), settings.ConstantText(mode.Arg),
			false); err != nil {
			return err
		}
	}
	return nil
}

func (f *Frame) setConstraints(stmt *pg.ConstraintsSetStmt) (tag string, err error) {
	const command = "SET CONSTRAINTS"
	f.warnOutsideBlock(command)
	var names [][]string
	for _, name := range stmt.Constraints {
		names = append(names, bind.RelationName(name.GetRangeVar()))
	}
	return command, f.Deferred().SetConstraints(f.Path(), names, stmt.Deferred)
}
