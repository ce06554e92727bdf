package postgres

import (
	"bytes"
	"encoding/binary"
	"strconv"
	"time"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

var errMalformed = pgerr.New(pgerr.ProtocolViolation, "the source has sent a malformed replication message")

// decoder passes the messages of pgoutput's first protocol to a sink. pglogrepl's own allocates for each value, and
// trusts the lengths that it reads.
type decoder struct {
	sink          source.Sink
	relations     map[uint32]*source.Table
	inTransaction bool
	change        source.Change
	old, fresh    []source.Field
}

func newDecoder(sink source.Sink) *decoder {
	return &decoder{sink: sink, relations: map[uint32]*source.Table{}}
}

func (d *decoder) decode(data []byte) error {
	m := &message{rest: data}
	switch kind := m.byte(); kind {
	case 'B':
		at, committed := lsn(m.uint64()), m.time()
		if m.short || d.inTransaction {
			return errMalformed
		}
		d.inTransaction = true
		return d.sink.Begin(at, committed)
	case 'C':
		m.take(9) // flags, and the start of the commit's record
		next := lsn(m.uint64())
		if m.short || !d.inTransaction {
			return errMalformed
		}
		d.inTransaction = false
		return d.sink.Commit(next)
	case 'R':
		return d.relation(m)
	case 'I':
		return d.row(source.Insert, m)
	case 'U':
		return d.row(source.Update, m)
	case 'D':
		return d.row(source.Delete, m)
	case 'T':
		return d.truncate(m)
	case 'Y', 'O', 'M': // types, origins and messages
		return nil
	}
	return errMalformed
}

func (d *decoder) relation(m *message) error {
	id := m.uint32()
	table := &source.Table{ID: strconv.FormatUint(uint64(id), 10), Name: source.Name{Schema: m.text(), Name: m.text()}}
	isWhole := m.byte() == 'f'
	for n := m.uint16(); n > 0 && !m.short; n-- {
		isKey, name := m.byte()&1 != 0, m.text()
		column := source.Column{Name: name, SourceType: sourceType(types.OID(m.uint32()), types.Mod(m.uint32()))}
		table.Columns = append(table.Columns, column)
		if isKey && !isWhole {
			table.Identity = append(table.Identity, name)
		}
	}
	if m.short {
		return errMalformed
	}
	d.relations[id] = table
	return nil
}

func (d *decoder) row(op source.Op, m *message) error {
	c := &d.change
	*c = source.Change{Op: op, Table: d.relations[m.uint32()]}
	if c.Table == nil || !d.inTransaction {
		return errMalformed
	}
	tag := m.byte()
	if tag == 'K' || tag == 'O' {
		d.old = m.tuple(d.old[:0], len(c.Table.Columns))
		c.Old = d.old
		if op != source.Delete {
			tag = m.byte()
		}
	}
	if (tag == 'N') == (op == source.Delete) || op == source.Delete && c.Old == nil && len(c.Table.Columns) > 0 {
		return errMalformed
	}
	if tag == 'N' {
		d.fresh = m.tuple(d.fresh[:0], len(c.Table.Columns))
		c.New = d.fresh
	}
	if m.short {
		return errMalformed
	}
	return d.sink.Change(c)
}

func (d *decoder) truncate(m *message) error {
	n := m.uint32()
	m.byte() // CASCADE and RESTART IDENTITY, which are the source's business
	for ; n > 0; n-- {
		table := d.relations[m.uint32()]
		if table == nil || m.short || !d.inTransaction {
			return errMalformed
		}
		if err := d.sink.Change(&source.Change{Op: source.Truncate, Table: table}); err != nil {
			return err
		}
	}
	return nil
}

// message reads zeros once it has turned out to be short.
type message struct {
	rest  []byte
	short bool
}

var zeros [16]byte

func (m *message) take(n int) []byte {
	if n > len(m.rest) {
		m.rest, m.short = nil, true
		return zeros[:min(n, len(zeros))]
	}
	taken := m.rest[:n]
	m.rest = m.rest[n:]
	return taken
}

func (m *message) byte() byte      { return m.take(1)[0] }
func (m *message) uint16() uint16  { return binary.BigEndian.Uint16(m.take(2)) }
func (m *message) uint32() uint32  { return binary.BigEndian.Uint32(m.take(4)) }
func (m *message) uint64() uint64  { return binary.BigEndian.Uint64(m.take(8)) }
func (m *message) time() time.Time { return calendar.ToTime(int64(m.uint64())) }

func (m *message) text() string {
	text, rest, ended := bytes.Cut(m.rest, []byte{0})
	m.rest, m.short = rest, m.short || !ended
	return string(text)
}

func (m *message) tuple(fields []source.Field, columns int) []source.Field {
	m.short = int(m.uint16()) != columns || m.short
	for range columns {
		switch m.byte() {
		case 'n':
			fields = append(fields, source.Field{})
		case 'u':
			fields = append(fields, source.Field{Form: source.Unchanged})
		case 't':
			fields = append(fields, source.Field{Form: source.Text, Data: m.take(int(m.uint32()))})
		default:
			m.short = true
		}
	}
	return fields
}
