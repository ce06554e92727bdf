package mysql

import (
	"errors"
	"maps"
	"slices"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/freshetdb/freshet/internal/mysqldb"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

func (f *follower) nameOf(table *replication.TableMapEvent) mysqldb.Name {
	return f.folded(mysqldb.Name{Database: string(table.Schema), Table: string(table.Table)})
}

func (f *follower) wantsRows(table *replication.TableMapEvent) bool {
	name := f.nameOf(table)
	return f.tables[name] != nil || f.keys[name] != nil
}

func (f *follower) names() []mysqldb.Name { return slices.Collect(maps.Keys(f.tables)) }

// watched lists the followed tables, and those whose foreign keys act on them.
func (f *follower) watched() []mysqldb.Name { return slices.AppendSeq(f.names(), maps.Keys(f.keys)) }

func (g *group) touch(name mysqldb.Name) {
	if !slices.Contains(g.touched, name) {
		g.touched = append(g.touched, name)
	}
}

// recopy gives up on those of some tables that are followed, until they have been copied again.
func (f *follower) recopy(names ...mysqldb.Name) error {
	for _, name := range names {
		switch table := f.tables[name]; {
		case table == nil:
		case f.group.isXA:
			f.group.touch(name)
		default:
			if err := f.tell(&source.Change{Op: source.Recopy, Table: table.Table}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *follower) rows(event *replication.RowsEvent) error {
	name := f.nameOf(event.Table)
	err := f.cascade(name, func(key *foreignKey) bool { return key.isMovedBy(event) })
	if err != nil || f.tables[name] == nil {
		return err
	}
	f.group.touch(name)
	if f.group.isXA {
		return nil
	}
	err = f.tellRows(f.tables[name], event)
	if errors.Is(err, errUnreadable) {
		return f.recopy(name)
	}
	return err
}

// errUnreadable is about an event that lacks values, or that does not fit the table's shape.
var errUnreadable = errors.New("the event cannot be read")

var operations = map[replication.EnumRowsEventType]source.Op{
	replication.EnumRowsEventTypeInsert: source.Insert,
	replication.EnumRowsEventTypeUpdate: source.Update,
	replication.EnumRowsEventTypeDelete: source.Delete,
}

func (f *follower) tellRows(table *shape, event *replication.RowsEvent) (err error) {
	change := source.Change{Op: operations[event.Type()], Table: table.Table}
	// The server may have hidden columns of its own after the table's.
	isMissing := func(skipped []int) bool { return len(skipped) > 0 && skipped[0] < len(table.columns) }
	if change.Op == 0 || event.Rows == nil || int(event.ColumnCount) < len(table.columns) ||
		slices.ContainsFunc(event.SkippedColumns, isMissing) {
		return errUnreadable
	}
	for images := event.Rows; len(images) > 0 && err == nil; {
		if change.Op != source.Insert {
			change.Old, err = f.decoder.image(&f.decoder.before, table, images[0], true)
			images = images[1:]
		}
		if change.Op != source.Delete && err == nil {
			change.New, err = f.decoder.image(&f.decoder.after, table, images[0], false)
			images = images[1:]
		}
		if err == nil {
			err = f.tell(&change)
		}
	}
	return err
}
