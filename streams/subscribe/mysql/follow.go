package mysql

import (
	"cmp"
	"context"
	"strings"
	"time"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/google/uuid"

	"github.com/freshetdb/freshet/internal/mysqldb"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// follower turns the binlog's events into transactions.
type follower struct {
	ctx     context.Context
	sink    source.Sink
	session *session
	// ignoresCase says that the server's names of tables do.
	ignoresCase bool
	// tables are those whose changes still matter, and keys the foreign keys that act on them, by their parents.
	tables map[mysqldb.Name]*shape
	keys   map[mysqldb.Name][]*foreignKey
	// prepared has the tables that each XA transaction has changed, while it is neither committed nor rolled back.
	prepared map[string][]mysqldb.Name

	// at follows the last whole transaction.
	at position
	// group is nil between transactions.
	group   *group
	decoder decoder
}

// group is the events of one transaction.
type group struct {
	next      position
	committed time.Time
	// isOpen says that it lasts until a COMMIT, and is not one statement. isTold says that the sink knows of it.
	isOpen, isTold bool
	// isXA says that it may yet be rolled back, so that its rows cannot be applied.
	isXA bool
	xid  string
	// touched lists the tables that it has changed.
	touched []mysqldb.Name
}

func (s *server) Follow(ctx context.Context, from source.Position, tables []*source.Table, sink source.Sink) error {
	f := &follower{
		ctx: ctx, sink: sink, session: s.newSession(), at: from.(position),
		tables: map[mysqldb.Name]*shape{}, prepared: map[string][]mysqldb.Name{},
	}
	defer f.session.close()
	f.decoder = decoder{ctx: ctx, session: f.session, alphabets: map[string][]rune{}}
	if err := f.session.use(ctx, f.checkStart); err != nil {
		return err
	}
	for _, table := range tables {
		f.tables[f.folded(remoteName(table.Name))] = newShape(table)
	}
	if err := f.loadKeys(); err != nil {
		return err
	}
	return s.dump(ctx, f.session, f.at, f)
}

// checkStart finds out that the server has been replaced or reset, which it would not always say itself.
func (f *follower) checkStart() error {
	settings, err := f.session.variables("lower_case_table_names", "log_bin")
	if err != nil {
		return err
	}
	if settings["log_bin"] != "ON" {
		return &source.Lost{Reason: "the source's binlog has been turned off: it needs log_bin = ON"}
	}
	f.ignoresCase = settings["lower_case_table_names"] != "0"
	head, err := f.session.head()
	if err == nil && !head.Reached(f.at) {
		return &source.Lost{Reason: "the source's binlog ends at " + head.String() + ", and does not lead on from " +
			f.at.String() + ": it has been reset or replaced, or its gtid_mode has changed"}
	}
	return err
}

// folded is the name by which the follower's maps have a table.
func (f *follower) folded(name mysqldb.Name) mysqldb.Name {
	if f.ignoresCase {
		return mysqldb.Name{Database: strings.ToLower(name.Database), Table: strings.ToLower(name.Table)}
	}
	return name
}

func (f *follower) handle(e *replication.BinlogEvent) error {
	const mariaDBPreparedXA = 64
	switch event := e.Event.(type) {
	case *replication.MariadbGTIDEvent:
		return f.begin(e.Header, &group{isOpen: !event.IsStandalone(), isXA: event.Flags&mariaDBPreparedXA != 0},
			func(gtids gomysql.GTIDSet) error { return addMariaDBGTID(gtids, event.GTID) })
	case *replication.GTIDEvent:
		return f.beginMySQL(e.Header, event)
	case *replication.GtidTaggedLogEvent:
		return f.beginMySQL(e.Header, &event.GTIDEvent)
	case *replication.RotateEvent:
		if f.at.kind == inFile {
			f.at.file, f.at.offset = string(event.NextLogName), uint32(event.Position)
		}
		return f.pass(0)
	case *replication.HeartbeatEvent:
		return f.pass(0)
	}
	if e.Header.EventType == replication.INCIDENT_EVENT {
		return &source.Lost{Reason: "the source says that changes are missing from its binlog"}
	}
	if f.group == nil {
		return f.pass(e.Header.LogPos)
	}
	return f.handleInGroup(e)
}

func (f *follower) handleInGroup(e *replication.BinlogEvent) error {
	switch event := e.Event.(type) {
	case *replication.RowsEvent:
		return f.rows(event)
	case *replication.XIDEvent:
		return f.commit(e.Header)
	case *replication.QueryEvent:
		return f.query(e.Header, event)
	case *replication.ExecuteLoadQueryEvent:
		return f.recopy(f.names()...)
	case *replication.TransactionPayloadEvent:
		for _, inner := range event.Events {
			if err := f.handle(inner); err != nil {
				return err
			}
		}
	case *replication.GenericEvent:
		if e.Header.EventType == replication.XA_PREPARE_LOG_EVENT {
			return f.prepare(e.Header, len(event.Data) > 0 && event.Data[0] != 0)
		}
	}
	return nil
}

func (f *follower) beginMySQL(header *replication.EventHeader, event *replication.GTIDEvent) error {
	g := &group{}
	if event.ImmediateCommitTimestamp != 0 {
		g.committed = event.ImmediateCommitTime()
	}
	return f.begin(header, g, func(gtids gomysql.GTIDSet) error {
		origin, err := uuid.FromBytes(event.SID)
		if set, ok := gtids.(*gomysql.MysqlGTIDSet); ok && err == nil && event.GNO != 0 {
			set.AddGTIDWithTag(origin, event.Tag, event.GNO)
			return nil
		}
		return &source.Lost{Reason: "the source has logged a transaction without a GTID: its gtid_mode has changed"}
	})
}

// addMariaDBGTID needs the numbers in order, since positions are compared by them.
func addMariaDBGTID(gtids gomysql.GTIDSet, gtid gomysql.MariadbGTID) error {
	set, ok := gtids.(*gomysql.MariadbGTIDSet)
	if !ok || set.Sets[gtid.DomainID] != nil && set.Sets[gtid.DomainID].Contain(&gtid) {
		return &source.Lost{Reason: "the source has logged GTID " + gtid.String() + " out of order: give each server " +
			"that takes writes its own gtid_domain_id"}
	}
	return set.AddSet(&gtid)
}

func (f *follower) begin(header *replication.EventHeader, g *group, addGTID func(gomysql.GTIDSet) error) error {
	if f.group != nil {
		return &source.Lost{Reason: "the source's binlog has a transaction without an end, after " + f.at.String()}
	}
	f.group, g.next = g, f.at
	g.committed = cmp.Or(g.committed, time.Unix(int64(header.Timestamp), 0))
	if f.at.kind == inFile {
		return nil
	}
	g.next.gtids = f.at.gtids.Clone()
	return addGTID(g.next.gtids)
}

func (f *follower) tell(change *source.Change) error {
	if !f.group.isTold {
		f.group.isTold = true
		if err := f.sink.Begin(f.at, f.group.committed); err != nil {
			return err
		}
	}
	return f.sink.Change(change)
}

func (f *follower) commit(last *replication.EventHeader) error {
	g := f.group
	f.group, f.at = nil, g.next
	f.at.offset = max(f.at.offset, last.LogPos)
	if g.isTold {
		return f.sink.Commit(f.at)
	}
	return f.sink.Pass(f.at)
}

// pass goes over an event that is no part of a transaction, and ends at an offset.
func (f *follower) pass(offset uint32) error {
	if f.group != nil {
		return nil
	}
	f.at.offset = max(f.at.offset, offset)
	return f.sink.Pass(f.at)
}

// prepare ends the first phase of an XA transaction, which may be its only one.
func (f *follower) prepare(last *replication.EventHeader, isCommitted bool) error {
	// One that is not remembered is taken to have changed every table.
	const maxPrepared = 1 << 12
	if isCommitted {
		f.group.isXA = false
		if err := f.recopy(f.group.touched...); err != nil {
			return err
		}
	} else if len(f.prepared) < maxPrepared {
		f.prepared[f.group.xid] = f.group.touched
	}
	return f.commit(last)
}
