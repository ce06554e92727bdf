// Package postgres follows a PostgreSQL server, of version 13 or later, through a logical slot and pgoutput.
//
// A position is an LSN. The slot is told only of positions that are durable here, so one that has moved past the stored
// position has been used by somebody else, and is lost to us. A snapshot is that of a temporary slot, which is the one
// way to learn exactly which commits a snapshot shows.
package postgres

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

const (
	oldestVersion = 130000
	// slotPatience is how long the server is given to notice that a slot's last reader has gone.
	slotPatience = 5 * time.Second
)

type server struct {
	source.Config
	// control is nil until it is needed. It serves all but Follow and Snapshot.
	control *pgconn.PgConn
	// blocker is the oldest transaction that was running when a snapshot last gave up, after so many waits.
	blocker string
	waits   int
}

// Open is the [source.Driver].
func Open(config source.Config) (source.Source, error) {
	return &server{Config: config}, checkSettings(config.Address)
}

func (s *server) Close() { hangUp(s.control) }

// query runs a statement on the control connection.
func (s *server) query(ctx context.Context, sql string, args ...string) (_ [][]string, err error) {
	if s.control == nil || s.control.IsClosed() {
		if s.control, err = s.connect(ctx, false); err != nil {
			return nil, err
		}
	}
	return query(ctx, s.control, sql, args...)
}

// lsn is a position.
type lsn pglogrepl.LSN

func (l lsn) Reached(mark source.Position) bool { return l >= mark.(lsn) }
func (l lsn) String() string                    { return pglogrepl.LSN(l).String() }

func parseLSN(text string) (lsn, error) {
	parsed, err := pglogrepl.ParseLSN(text)
	if err != nil {
		return 0, pgerr.New(pgerr.InvalidTextRepresentation, `invalid input syntax for type pg_lsn: "%s"`, text)
	}
	return lsn(parsed), nil
}

func (*server) ParsePosition(text string) (source.Position, error) { return parseLSN(text) }

const checkQuery = `
SELECT current_setting('server_version_num'), current_setting('wal_level'), current_user,
       current_setting('max_replication_slots')::int - (SELECT count(*) FROM pg_replication_slots),
       EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1)`

func (s *server) Check(ctx context.Context) error {
	rows, err := s.query(ctx, checkQuery, s.Slot)
	if err != nil {
		return err
	}
	version, _ := strconv.Atoi(rows[0][0])
	level, user := rows[0][1], rows[0][2]
	freeSlots, _ := strconv.Atoi(rows[0][3])
	switch {
	case version < oldestVersion:
		return pgerr.Unsupported("following a PostgreSQL older than version 13")
	case level != "logical":
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState,
			`the source has wal_level = %s, and a subscription needs wal_level = logical`, level).
			WithHint("Run ALTER SYSTEM SET wal_level = logical there, and restart it.")
	case s.MakeSlot && rows[0][4] == "t":
		return pgerr.New(pgerr.DuplicateObject, `replication slot "%s" already exists at the source`, s.Slot).
			WithHint("Choose another with slot_name, or use this one with create_slot = false.")
	case s.MakeSlot && freeSlots < 2:
		return pgerr.New(pgerr.ConfigurationLimitExceeded, "the source has too few free replication slots").
			WithHint("A subscription takes one, and another while it starts a copy. Raise max_replication_slots.")
	}
	conn, err := s.connect(ctx, true)
	hangUp(conn)
	if refusal, ok := errors.AsType[*pgerr.Error](err); ok && refusal.Code == pgerr.InsufficientPrivilege {
		return pgerr.New(refusal.Code, `role "%s" lacks the REPLICATION attribute at the source`, user).
			WithDetail("%s", refusal.Message).WithHint("Run ALTER ROLE %s REPLICATION there.", syntax.QuoteName(user))
	}
	return err
}

// slot is what the server says of one.
type slot struct {
	confirmed   lsn
	invalidated bool
}

const slotQuery = `
SELECT coalesce(confirmed_flush_lsn, '0/0'), wal_status = 'lost' OR restart_lsn IS NULL
FROM pg_replication_slots WHERE slot_name = %s AND plugin = 'pgoutput' AND database = current_database()`

// readSlot gives nil if the slot does not exist.
func (s *server) readSlot(ctx context.Context, conn *pgconn.PgConn) (*slot, error) {
	rows, err := querySimply(ctx, conn, slotQuery, syntax.QuoteLiteral(s.Slot))
	if len(rows) == 0 {
		return nil, err
	}
	confirmed, err := parseLSN(rows[0][0])
	return &slot{confirmed, rows[0][1] == "t"}, err
}

func (s *server) Establish(ctx context.Context) (source.Position, error) {
	conn, err := s.connect(ctx, true)
	if err != nil {
		return nil, err
	}
	defer hangUp(conn)
	if !s.MakeSlot {
		existing, err := s.readSlot(ctx, conn)
		if existing != nil {
			return existing.confirmed, err
		}
		if err == nil {
			err = pgerr.New(pgerr.UndefinedObject, `replication slot "%s" does not exist at the source`, s.Slot).
				WithHint("Make it there with pg_create_logical_replication_slot(%s, 'pgoutput').",
					syntax.QuoteLiteral(s.Slot))
		}
		return nil, err
	}
	if err := s.dropSlot(ctx); err != nil {
		return nil, err
	}
	options := pglogrepl.CreateReplicationSlotOptions{SnapshotAction: "NOEXPORT_SNAPSHOT"}
	if s.Failover {
		options.SnapshotAction = "(SNAPSHOT 'nothing', FAILOVER)"
	}
	made, err := pglogrepl.CreateReplicationSlot(ctx, conn, `"`+s.Slot+`"`, "pgoutput", options)
	if err != nil {
		return nil, translate(err)
	}
	return parseLSN(made.ConsistentPoint)
}

func (s *server) dropSlot(ctx context.Context) error {
	return whileInUse(ctx, func() error {
		_, err := s.query(ctx, `SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots
			WHERE slot_name = $1 AND database = current_database()`, s.Slot)
		return err
	})
}

// whileInUse repeats what fails only because the slot is active.
func whileInUse(ctx context.Context, use func() error) error {
	const pause = 20 * time.Millisecond
	for waited := time.Duration(0); ; waited += pause {
		if err := use(); !pgerr.Is(err, pgerr.ObjectInUse) || waited >= slotPatience {
			return err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (s *server) Release(ctx context.Context) error {
	if s.Slot != "" {
		if err := s.dropSlot(ctx); err != nil {
			return err
		}
	}
	if !s.OwnsPublication {
		return nil
	}
	_, err := s.query(ctx, "DROP PUBLICATION IF EXISTS "+syntax.QuoteName(s.Publications[0]))
	return err
}

const headQuery = `
SELECT inserted, inserted <> flushed,
       coalesce((SELECT greatest(flushed - restart_lsn, 0) FROM pg_replication_slots
                 WHERE slot_name = $1 AND restart_lsn IS NOT NULL), -1)
FROM (SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_insert_lsn() END,
             CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn() ELSE pg_current_wal_flush_lsn() END
     ) wal (inserted, flushed)`

func (s *server) Head(ctx context.Context) (source.Head, error) {
	rows, err := s.query(ctx, headQuery, s.Slot)
	if err != nil {
		return source.Head{}, err
	}
	position, err := parseLSN(rows[0][0])
	if err == nil && rows[0][1] == "t" {
		// Only what is flushed is sent, and the end of the log may wait long for that. A commit has it flushed.
		_, err = s.query(ctx, "SELECT pg_current_xact_id() WHERE NOT pg_is_in_recovery()")
	}
	retained, _ := strconv.ParseInt(rows[0][2], 10, 64)
	return source.Head{Position: position, RetainedBytes: retained}, err
}
