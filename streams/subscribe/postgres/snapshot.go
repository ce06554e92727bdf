package postgres

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// snapshot is some connections whose transactions all see the same.
type snapshot struct {
	position lsn
	tables   map[string]*table
	readers  []*pgconn.PgConn
	idle     chan *pgconn.PgConn
}

func (s *server) Snapshot(ctx context.Context, tables []*source.Table, readers int) (_ source.Snapshot, err error) {
	exporter, err := s.connect(ctx, true)
	if err != nil {
		return nil, err
	}
	defer hangUp(exporter) // and with it the slot
	made, err := s.export(ctx, exporter)
	if err != nil {
		return nil, err
	}
	snap := &snapshot{tables: map[string]*table{}, idle: make(chan *pgconn.PgConn, readers)}
	snap.position, err = parseLSN(made.ConsistentPoint)
	for err == nil && len(snap.readers) < readers {
		err = snap.addReader(ctx, s, made.SnapshotName)
	}
	if err == nil {
		err = snap.describe(ctx, s, tables)
	}
	if err != nil {
		snap.Close()
		return nil, err
	}
	return snap, nil
}

// export makes a temporary slot, which must wait for the transactions that are writing. Meanwhile nothing is applied,
// so it soon gives up, and tries again with more patience once the oldest of them has ended.
func (s *server) export(ctx context.Context, conn *pgconn.PgConn) (made pglogrepl.CreateReplicationSlotResult, _ error) {
	const oldestQuery = "SELECT pg_snapshot_xmin(pg_current_snapshot())"
	rows, err := querySimply(ctx, conn, "SET lock_timeout = '%ds'; %s", 2<<min(s.waits, 10), oldestQuery)
	if err != nil {
		return made, err
	}
	if rows[0][0] == s.blocker {
		return made, source.ErrBusy
	}
	made, err = pglogrepl.CreateReplicationSlot(ctx, conn, "freshet_copy_"+strings.ToLower(rand.Text()), "pgoutput",
		pglogrepl.CreateReplicationSlotOptions{Temporary: true, SnapshotAction: "EXPORT_SNAPSHOT"})
	if err = translate(err); !pgerr.Is(err, pgerr.LockNotAvailable) {
		s.blocker, s.waits = "", 0
		return made, err
	}
	if rows, err = querySimply(ctx, conn, oldestQuery); err != nil {
		return made, err
	}
	s.blocker, s.waits = rows[0][0], s.waits+1
	return made, source.ErrBusy
}

// Each reader returns to this savepoint after a table, and so holds no lock that it no longer needs.
const beginReading = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT %s; SAVEPOINT unlocked"

func (snap *snapshot) addReader(ctx context.Context, s *server, name string) error {
	conn, err := s.connect(ctx, false)
	if err != nil {
		return err
	}
	snap.readers = append(snap.readers, conn)
	snap.idle <- conn
	_, err = querySimply(ctx, conn, beginReading, syntax.QuoteLiteral(name))
	return err
}

func (snap *snapshot) describe(ctx context.Context, s *server, asked []*source.Table) (err error) {
	wanted := map[string]published{}
	for _, t := range asked {
		wanted[t.ID] = published{}
	}
	var tables []*table
	if s.OwnsPublication {
		tables, err = s.describe(ctx, snap.readers[0], wanted)
	} else {
		tables, err = s.describePublished(ctx, snap.readers[0])
	}
	if err != nil {
		return err
	}
	for _, t := range tables {
		if _, isWanted := wanted[t.ID]; isWanted && (t.Entries != "" || !s.OwnsPublication) {
			snap.tables[t.ID] = t
		}
	}
	_, err = querySimply(ctx, snap.readers[0], "ROLLBACK TO unlocked")
	return err
}

func (snap *snapshot) Position() source.Position { return snap.position }

func (snap *snapshot) Tables() (tables []*source.Table) {
	for _, t := range snap.tables {
		tables = append(tables, &t.Table)
	}
	return tables
}

func (snap *snapshot) Close() {
	for _, conn := range snap.readers {
		hangUp(conn)
	}
}

func (snap *snapshot) Read(ctx context.Context, shape *source.Table, emit func([]source.Field) error) error {
	conn, t := <-snap.idle, snap.tables[shape.ID]
	defer func() { snap.idle <- conn }()
	err := t.lock(ctx, conn)
	if err == nil {
		err = t.read(ctx, conn, emit)
	}
	_, _ = querySimply(ctx, conn, "ROLLBACK TO unlocked") // or else the next table finds the connection broken
	return err
}

func (t *table) query() string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = syntax.QuoteName(column.Name)
	}
	from := t.Name.String()
	if !t.Partitioned {
		from = "ONLY " + from
	}
	if t.filter != "" {
		from += " WHERE " + t.filter
	}
	return fmt.Sprintf("SELECT %s FROM %s", strings.Join(names, ", "), from)
}

// unchangedQuery compares the snapshot's catalog with the present one, which functions and queries go by.
const unchangedQuery = `
SELECT NOT EXISTS (SELECT FROM pg_class WHERE oid = ANY ($2::oid[]) AND relfilenode IS DISTINCT FROM pg_relation_filenode(oid))
   AND to_regclass($3) = $1::oid AND (NOT $4::bool OR
       $2::oid[] = ARRAY(SELECT relid::oid FROM pg_partition_tree($1::oid) WHERE isleaf ORDER BY 1))`

// lock keeps DDL off the table, and makes sure that none has come since the snapshot. A rewritten table would look
// empty, and a name may now be another column's.
func (t *table) lock(ctx context.Context, conn *pgconn.PgConn) error {
	if !t.Readable {
		return t.errUnreadable()
	}
	statement, err := conn.Prepare(ctx, "", t.query(), nil)
	if err = translate(err); pgerr.Is(err, pgerr.UndefinedTable) || pgerr.Is(err, pgerr.UndefinedColumn) {
		return source.ErrChanged
	} else if err != nil {
		return err
	}
	sameColumn := func(field pgconn.FieldDescription, column source.Column) bool {
		return int(field.TableAttributeNumber) == column.ID
	}
	leaves := t.Leaves
	if leaves == "" {
		leaves = "{}"
	}
	rows, err := query(ctx, conn, unchangedQuery, t.ID, leaves, t.Name.String(), strconv.FormatBool(t.Partitioned))
	if err == nil && (rows[0][0] != "t" || !slices.EqualFunc(statement.Fields, t.Columns, sameColumn)) {
		return source.ErrChanged
	}
	return err
}

// quickInBinary are the types that both sides spend less on in binary than in text.
var quickInBinary = []*types.Type{
	types.Bool, types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Date, types.Timestamp,
	types.Timestamptz, types.UUID, types.Bytea,
}

func (t *table) read(ctx context.Context, conn *pgconn.PgConn, emit func([]source.Field) error) error {
	formats, forms := make([]int16, len(t.Columns)), make([]source.Form, len(t.Columns))
	for i, column := range t.Columns {
		forms[i] = source.Text
		if slices.Contains(quickInBinary, types.ByOID(column.Type.Builtin)) {
			formats[i], forms[i] = 1, source.Binary
		}
	}
	fields := make([]source.Field, len(t.Columns))
	result := conn.ExecParams(ctx, t.query(), nil, nil, nil, formats)
	for result.NextRow() {
		values := result.Values()
		if len(values) != len(fields) {
			return errMalformed
		}
		for i, value := range values {
			fields[i] = source.Field{Form: forms[i], Data: value}
			if value == nil {
				fields[i].Form = source.Null
			}
		}
		if err := emit(fields); err != nil {
			_ = conn.CancelRequest(ctx) // only to spare the wait for the other rows
			_, _ = result.Close()
			return err
		}
	}
	_, err := result.Close()
	return translate(err)
}
