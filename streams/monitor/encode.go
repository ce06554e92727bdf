package monitor

import (
	"strconv"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/jsonb"
	"github.com/freshetdb/freshet/streams/follow"
	"github.com/freshetdb/freshet/streams/object"
)

// rowEncoder writes some columns of a row as a JSON object.
type rowEncoder []member

type member struct {
	// prefix is the comma, name and colon before the value.
	prefix   []byte
	position int
	// quoted writes numbers as strings.
	quoted bool
}

func newRowEncoder(table *catalog.Relation, positions []int, numbersAsStrings bool) rowEncoder {
	encoder := make(rowEncoder, len(positions))
	for i, position := range positions {
		column, m := table.Columns[position], &encoder[i]
		if i > 0 {
			m.prefix = []byte{','}
		}
		m.prefix, m.position = append(jsonb.AppendString(m.prefix, column.Name), ':'), position
		scalar := column.Type
		if scalar.Elem != nil {
			scalar = scalar.Elem
		}
		m.quoted = numbersAsStrings && (scalar.Base() == types.Int8 || scalar.Base() == types.Numeric)
	}
	return encoder
}

func (r rowEncoder) append(dst []byte, columns []*types.Vector, row int32) []byte {
	if row == follow.NoRow {
		return append(dst, "null"...)
	}
	dst = append(dst, '{')
	for i := range r {
		m := &r[i]
		dst = append(dst, m.prefix...)
		if column := columns[m.position]; m.quoted {
			dst = appendQuotingNumbers(dst, column.AppendJSON(types.UTC, nil, int(row)))
		} else {
			dst = column.AppendJSON(types.UTC, dst, int(row))
		}
	}
	return append(dst, '}')
}

// appendQuotingNumbers copies the JSON of a number, or of an array of numbers, with each in quotes.
func appendQuotingNumbers(dst, text []byte) []byte {
	inNumber, inString := false, false
	for _, c := range text {
		inString = inString != (c == '"')
		if digit := !inString && (c == '-' || c == '.' || '0' <= c && c <= '9'); digit != inNumber {
			dst, inNumber = append(dst, '"'), digit
		}
		dst = append(dst, c)
	}
	if inNumber {
		dst = append(dst, '"')
	}
	return dst
}

// encoder writes a stage's events as JSON objects, and their Kafka keys.
type encoder struct {
	row, key rowEncoder
	// envelope is nil unless the format is Debezium's. It holds the members of "source" that never change.
	envelope []byte
}

func newEncoder(
	cat *catalog.Catalog, s *stream, of stage, published *catalog.Relation, numbersAsStrings bool,
) *encoder {
	source := of.Source
	e := &encoder{
		row: newRowEncoder(published, leading(len(published.Columns)), numbersAsStrings),
		key: newRowEncoder(of.delivered(), keyPositions(of.delivered()), numbersAsStrings),
	}
	if s.Def.Debezium {
		e.envelope = jsonb.AppendString([]byte(`,"source":{"connector":"freshet","name":`), nameOf(s))
		e.envelope = jsonb.AppendString(append(e.envelope, `,"db":`...), object.NameOf(cat, cat.DatabaseOf(s.Extra)))
		e.envelope = jsonb.AppendString(append(e.envelope, `,"schema":`...), object.NameOf(cat, source.Parent))
		e.envelope = jsonb.AppendString(append(e.envelope, `,"table":`...), source.Name)
	}
	return e
}

// appendObject writes nothing that depends on when it is called, so that a resent message is the same.
func (c *encoder) appendObject(dst []byte, batch *events, e *event) []byte {
	if c.envelope == nil {
		return c.row.append(dst, batch.after, e.after)
	}
	dst = c.row.append(append(dst, `{"before":`...), batch.before, e.before)
	dst = c.row.append(append(dst, `,"after":`...), batch.after, e.after)
	dst = append(append(dst, `,"op":"`...), byte(e.op))
	dst = strconv.AppendInt(append(dst, `","ts_ms":`...), e.time.UnixMilli(), 10)
	dst = strconv.AppendInt(append(append(dst, c.envelope...), `,"ts_ms":`...), e.time.UnixMilli(), 10)
	if e.op == opRead {
		return append(dst, `,"snapshot":"true","txId":null,"position":null}}`...)
	}
	if dst = append(dst, `,"snapshot":"false","txId":`...); e.txnID == 0 {
		dst = append(dst, "null"...)
	} else {
		dst = strconv.AppendUint(dst, e.txnID, 10)
	}
	dst = strconv.AppendUint(append(dst, `,"position":`...), uint64(e.commit), 10)
	return append(dst, "}}"...)
}

// appendKey writes the primary key of the row that an event is about, if it is about one with a key.
func (c *encoder) appendKey(dst []byte, batch *events, e *event) []byte {
	switch {
	case len(c.key) == 0 || e.origin == follow.NoRow:
		return dst
	case e.op == opDelete:
		return c.key.append(dst, batch.changes.Before, e.origin)
	}
	return c.key.append(dst, batch.changes.After, e.origin)
}
