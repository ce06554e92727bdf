package postgres

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/types"
)

// A portal asks for a batch of rows at first, and then for as many as it has had, up to about maxTurnBytes.
const (
	maxTurnRows  = 1 << 16
	maxTurnBytes = 8 << 20
)

// portal is one query of a transaction.
type portal struct {
	tx    *transaction
	name  string
	query *query
	// whole asks for all rows at once, which alone lets the server work in parallel.
	whole bool

	bound, done, closed bool
	// rows and bytes count what has arrived. Unless whole, turnEnd is the most that rows can be after this turn.
	rows, bytes, turnEnd int64
	// kept is the rows that were set aside for another portal's turn, and failure comes after them.
	kept      [][][]byte
	keptBytes int
	account   *memory.Account
	failure   error
}

func (t *transaction) newPortal(q *query, whole bool, account *memory.Account) *portal {
	t.portals++
	return &portal{tx: t, name: fmt.Sprint("scan_", t.portals), query: q, whole: whole, account: account}
}

// next gives a row, which is valid until the next call, or nil at the end.
func (p *portal) next() (row [][]byte, err error) {
	for row == nil && err == nil {
		switch {
		case len(p.kept) > 0:
			row, p.kept[0] = p.kept[0], nil
			p.kept = p.kept[1:]
		case p.tx.reader == p:
			row, err = p.receive()
		case p.done || p.failure != nil:
			return nil, p.failure
		default:
			err = p.ask()
		}
	}
	return row, err
}

// ask takes a turn.
func (p *portal) ask() error {
	p.dropKept()
	if err := p.tx.takeTurn(p); err != nil {
		return err
	}
	if !p.tx.begun {
		if err := p.tx.begin(); err != nil {
			return err
		}
	}
	var request []pgproto3.FrontendMessage
	if q := p.query; !p.bound {
		request = append(request, &pgproto3.Parse{Query: q.sql, ParameterOIDs: q.paramTypes},
			&pgproto3.Bind{DestinationPortal: p.name, Parameters: q.params, ResultFormatCodes: q.formats})
	}
	wanted := p.turnRows()
	p.tx.conn.queue(append(request, &pgproto3.Execute{Portal: p.name, MaxRows: uint32(wanted)}, &pgproto3.Sync{})...)
	p.bound, p.turnEnd, p.tx.reader = true, p.rows+wanted, p
	return p.tx.conn.flush()
}

// turnRows is zero for all of them.
func (p *portal) turnRows() int64 {
	switch {
	case p.whole:
		return 0
	case p.rows == 0:
		return types.BatchSize
	}
	rowBytes := p.bytes/p.rows + 1
	return max(1, min(p.rows, maxTurnRows, maxTurnBytes/rowBytes))
}

// running reports whether the server may still be at work on the turn.
func (p *portal) running() bool { return !p.done && (p.whole || p.rows < p.turnEnd) }

// receive reads one message of the turn, and gives its row if it has one.
func (p *portal) receive() ([][]byte, error) {
	c := p.tx.conn
	message, err := c.receive()
	switch message := message.(type) {
	case *pgproto3.DataRow:
		p.rows++
		p.bytes += int64(sizeOf(message.Values))
		return message.Values, nil
	case *pgproto3.CommandComplete:
		// The requests before the last one begin the turn.
		p.done = c.pending == 1
	case *pgproto3.ErrorResponse:
		p.failure = cmp.Or(p.failure, refusalError(message))
	case *pgproto3.ReadyForQuery:
		if c.pending == 0 {
			p.tx.reader = nil
		}
	}
	return nil, err
}

func sizeOf(row [][]byte) (size int) {
	const sliceBytes = 24
	for _, value := range row {
		size += sliceBytes + len(value)
	}
	return size + sliceBytes
}

// setAside reads one message of the turn for a portal that waits for the next.
func (p *portal) setAside() error {
	row, err := p.receive()
	if row == nil || p.closed || p.failure != nil {
		return err
	}
	p.failure = p.account.Grow(sizeOf(row))
	if p.failure != nil {
		return nil
	}
	kept := make([][]byte, len(row))
	for i, value := range row {
		kept[i] = bytes.Clone(value)
	}
	p.kept = append(p.kept, kept)
	p.keptBytes += sizeOf(row)
	return nil
}

// close does not wait. What is left of its turn is dropped by the next one, or cancelled when the transaction ends.
func (p *portal) close() {
	if c := p.tx.conn; p.bound && !p.closed && c != nil {
		c.pg.Frontend().Send(&pgproto3.Close{ObjectType: 'P', Name: p.name})
	}
	p.closed = true
	p.dropKept()
}

func (p *portal) dropKept() {
	p.account.Shrink(p.keptBytes)
	p.kept, p.keptBytes = nil, 0
}
