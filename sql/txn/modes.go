package txn

import (
	"slices"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage"
)

// Modes are what SET TRANSACTION sets.
type Modes struct {
	// Isolation is spelled as in the setting, such as "read committed".
	Isolation            string
	ReadOnly, Deferrable bool
}

var isolationNames = []string{
	storage.ReadCommitted:  "read committed",
	storage.RepeatableRead: "repeatable read",
	storage.Serializable:   "serializable",
}

// Isolated is the modes of a transaction that may write.
func Isolated(level storage.Isolation) Modes { return Modes{Isolation: isolationNames[level]} }

// storageIsolation treats "read uncommitted" as "read committed", as PostgreSQL does.
func (m Modes) storageIsolation() storage.Isolation {
	return storage.Isolation(max(0, slices.Index(isolationNames, m.Isolation)))
}

// Modes are those of the present transaction.
func (t *Transaction) Modes() Modes { return t.modes }

// SetIsolation changes the isolation level, unless it is too late.
func (t *Transaction) SetIsolation(level string) error {
	if level == t.modes.Isolation {
		return nil
	}
	if t.underWay() || !t.storage.SetIsolation(Modes{Isolation: level}.storageIsolation()) {
		return pgerr.New(pgerr.ActiveSQLTransaction, "SET TRANSACTION ISOLATION LEVEL must be called before any query")
	}
	t.modes.Isolation = level
	return nil
}

// SetReadOnly can always forbid writes, but allow them again only at the start.
func (t *Transaction) SetReadOnly(on bool) error {
	if t.modes.ReadOnly && !on && t.underWay() {
		return pgerr.New(pgerr.ActiveSQLTransaction, "transaction read-write mode must be set before any query")
	}
	t.modes.ReadOnly = on
	return nil
}

// SetDeferrable records the mode, which has no effect.
func (t *Transaction) SetDeferrable(on bool) error {
	if t.underWay() {
		return pgerr.New(pgerr.ActiveSQLTransaction, "SET TRANSACTION [NOT] DEFERRABLE must be called before any query")
	}
	t.modes.Deferrable = on
	return nil
}

func (t *Transaction) underWay() bool { return t.queried || len(t.savepoints) > 0 }
