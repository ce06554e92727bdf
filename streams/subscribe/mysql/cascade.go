package mysql

import (
	"reflect"
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/freshetdb/freshet/internal/mysqldb"
)

// isMovedBy reports whether an event on the key's parent may have changed its child.
func (k *foreignKey) isMovedBy(event *replication.RowsEvent) bool {
	switch event.Type() {
	case replication.EnumRowsEventTypeInsert:
		return false
	case replication.EnumRowsEventTypeDelete:
		return k.onDelete
	}
	for i := 0; k.onUpdate && i+1 < len(event.Rows); i += 2 {
		before, after := event.Rows[i], event.Rows[i+1]
		differs := func(at int) bool { return at >= len(before) || !reflect.DeepEqual(before[at], after[at]) }
		if k.positions == nil || slices.ContainsFunc(k.positions, differs) {
			return true
		}
	}
	return k.onUpdate && event.Rows == nil
}

// loadKeys takes the foreign keys as they are now. One that has since been dropped has its child copied again anyway.
func (f *follower) loadKeys() error {
	return f.session.use(f.ctx, func() error {
		keys, err := f.session.cascadingKeys(f.names())
		f.keys = map[mysqldb.Name][]*foreignKey{}
		for _, key := range keys {
			f.keys[f.folded(key.parent)] = append(f.keys[f.folded(key.parent)], key)
			if err == nil && key.onUpdate {
				err = f.session.findPositions(key)
			}
		}
		return err
	})
}

// cascade has the children of a table copied again, by those of its keys that may have acted, and theirs in turn.
func (f *follower) cascade(parent mysqldb.Name, hasActed func(*foreignKey) bool) error {
	var reached []mysqldb.Name
	reach := func(key *foreignKey) {
		if child := f.folded(key.child); !slices.Contains(reached, child) {
			reached = append(reached, child)
		}
	}
	for _, key := range f.keys[parent] {
		if hasActed(key) {
			reach(key)
		}
	}
	for i := 0; i < len(reached); i++ {
		for _, key := range f.keys[reached[i]] {
			reach(key)
		}
	}
	return f.recopy(reached...)
}

// distrust has some tables copied again, with all that their foreign keys act on. The keys are known only as they are
// now, and so may not have fitted the parents' earlier events.
func (f *follower) distrust(names ...mysqldb.Name) error {
	for _, name := range names {
		if err := f.cascade(name, func(*foreignKey) bool { return true }); err != nil {
			return err
		}
	}
	return f.recopy(names...)
}
