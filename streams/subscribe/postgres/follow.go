package postgres

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

const (
	// reportEvery is how often the server hears what is durable. Every pingEvery reports it is asked to answer.
	reportEvery = 500 * time.Millisecond
	pingEvery   = 10
	// silenceLimit ends a stream whose server has stopped answering. One that is busy decoding a large transaction
	// answers only at half of its wal_sender_timeout.
	silenceLimit = 60 * time.Second
)

func (s *server) Follow(ctx context.Context, from source.Position, _ []*source.Table, sink source.Sink) error {
	conn, err := s.connect(ctx, true)
	if err != nil {
		return err
	}
	if err := whileInUse(ctx, func() error { return s.start(ctx, conn, from.(lsn)) }); err != nil {
		hangUp(conn)
		return err
	}
	st := &stream{conn: conn, socket: conn.Conn(), decoder: newDecoder(sink), asked: make(chan lsn, 1)}
	ctx, cancel := context.WithCancel(ctx)
	var reporter sync.WaitGroup
	reporter.Go(func() { st.report(ctx) })
	defer reporter.Wait()
	defer cancel()
	if err := sink.Pass(from); err != nil {
		return err
	}
	return st.receive()
}

func (s *server) start(ctx context.Context, conn *pgconn.PgConn, from lsn) error {
	if err := s.checkSlot(ctx, conn, from); err != nil {
		return err
	}
	names := make([]string, len(s.Publications))
	for i, name := range s.Publications {
		names[i] = syntax.QuoteName(name)
	}
	// A replication command's strings know no escapes but the doubled quote.
	args := []string{
		"proto_version '1'", "publication_names '" + strings.ReplaceAll(strings.Join(names, ","), "'", "''") + "'",
	}
	if s.LocalOnly {
		args = append(args, "origin 'none'")
	}
	err := translate(pglogrepl.StartReplication(ctx, conn, `"`+s.Slot+`"`, pglogrepl.LSN(from),
		pglogrepl.StartReplicationOptions{PluginArgs: args}))
	if pgerr.Is(err, pgerr.ObjectInUse) {
		_, _ = conn.ReceiveMessage(ctx) // the ReadyForQuery that follows the error
	}
	return err
}

// checkSlot makes sure that the server can go on from a position. Asked for an earlier one than it can, it would
// skip the difference without a word.
func (s *server) checkSlot(ctx context.Context, conn *pgconn.PgConn, from lsn) error {
	lost := func(format string, args ...any) error {
		return &source.Lost{Reason: fmt.Sprintf(`replication slot "%s" `, s.Slot) + fmt.Sprintf(format, args...)}
	}
	system, err := pglogrepl.IdentifySystem(ctx, conn)
	if err != nil {
		return translate(err)
	}
	switch found, err := s.readSlot(ctx, conn); {
	case err != nil:
		return err
	case found == nil:
		return lost("no longer exists at the source")
	case found.invalidated:
		return lost("has been invalidated, and the source has removed the log that it held")
	case found.confirmed > from:
		return lost("has been moved to %s, past the copy's position %s", found.confirmed, from)
	case lsn(system.XLogPos) < from:
		return lost("is on a server whose log ends at %s, before the copy's position %s", system.XLogPos, from)
	}
	return nil
}

// stream is a connection that is replicating. One goroutine reads it, and another writes.
type stream struct {
	conn   *pgconn.PgConn
	socket net.Conn
	*decoder
	// asked is the server's request for a report, with how far it has sent.
	asked chan lsn
	// reads is odd while the reader waits for the server.
	reads  atomic.Uint64
	silent atomic.Bool
}

func (st *stream) receive() error {
	for frontend := st.conn.Frontend(); ; {
		st.reads.Add(1)
		message, err := frontend.Receive()
		st.reads.Add(1)
		switch message := message.(type) {
		case *pgproto3.CopyData:
			err = st.handle(message.Data)
		case *pgproto3.ErrorResponse:
			err = translate(pgconn.ErrorResponseToPgError(message))
			if pgerr.Is(err, pgerr.UndefinedObject) {
				// The log is read under the catalog of its time, so making the publication again would not help.
				return &source.Lost{Reason: err.Error()}
			}
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			err = pgerr.New(pgerr.ConnectionFailure, "the source has ended the stream, as it does when it shuts down")
		case nil:
			if st.silent.Load() {
				return pgerr.New(pgerr.ConnectionFailure, "the source has not answered for %v", silenceLimit)
			}
			err = cmp.Or(translate(err), error(errMalformed))
		}
		if err != nil {
			return err
		}
	}
}

func (st *stream) handle(data []byte) error {
	switch {
	case len(data) == 0:
		return errMalformed
	case data[0] == pglogrepl.XLogDataByteID:
		record, err := pglogrepl.ParseXLogData(data[1:])
		if err != nil {
			return errMalformed
		}
		return st.decode(record.WALData)
	case data[0] != pglogrepl.PrimaryKeepaliveMessageByteID:
		return nil
	}
	keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
	if err != nil {
		return errMalformed
	}
	if keepalive.ReplyRequested {
		select {
		case st.asked <- lsn(keepalive.ServerWALEnd):
		default:
		}
	}
	if st.inTransaction {
		return nil
	}
	return st.sink.Pass(lsn(keepalive.ServerWALEnd))
}

// report tells the server what is durable, also while the reader waits for the sink. It closes the socket at its end.
func (st *stream) report(ctx context.Context) {
	defer st.socket.Close()
	ticker := time.NewTicker(reportEvery)
	defer ticker.Stop()
	reads, heard := st.reads.Load(), time.Now()
	for n := 1; ctx.Err() == nil; n++ {
		var received lsn
		select {
		case <-ticker.C:
		case received = <-st.asked:
		case <-ctx.Done():
		}
		if now := st.reads.Load(); now != reads || now%2 == 0 {
			reads, heard = now, time.Now()
		}
		st.silent.Store(time.Since(heard) > silenceLimit)
		durable := st.sink.Durable().(lsn)
		if st.silent.Load() || st.send(durable, durable, n%pingEvery == 0) != nil {
			return
		}
		// A server that is shutting down waits until all that it has sent is durable, or until it hears that it has
		// been received by one who says nothing of what is durable.
		if received > durable && st.send(received, 0, false) != nil {
			return
		}
	}
	st.conn.Frontend().Send(&pgproto3.Terminate{})
	_ = st.conn.Frontend().Flush() // it only keeps a complaint out of the server's log
}

// send writes a status update. pglogrepl's would take the flushed position from the written one if it is zero.
func (st *stream) send(written, flushed lsn, wantsReply bool) error {
	data := []byte{pglogrepl.StandbyStatusUpdateByteID}
	for _, word := range []lsn{written, flushed, flushed, lsn(calendar.FromTime(time.Now()))} {
		data = binary.BigEndian.AppendUint64(data, uint64(word))
	}
	if data = append(data, 0); wantsReply {
		data[len(data)-1] = 1
	}
	_ = st.socket.SetWriteDeadline(time.Now().Add(silenceLimit))
	st.conn.Frontend().Send(&pgproto3.CopyData{Data: data})
	return st.conn.Frontend().Flush()
}
