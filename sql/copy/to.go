package copy

import (
	pg "github.com/pganalyze/pg_query_go/v6"
	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/longwork"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
)

func (c *Copy) prepareTo(statement *pg.CopyStmt) error {
	query, err := c.query(statement)
	if err != nil {
		return err
	}
	_, bound, err := c.env.Freeze(query)
	if err != nil {
		return err
	}
	if bound.Columns == nil {
		return pgerr.New(pgerr.FeatureNotSupported, "COPY query must have a RETURNING clause")
	}
	if readOnly, _ := c.env.Setting("transaction_read_only"); bound.Writes && readOnly == "on" {
		return pgerr.New(pgerr.ReadOnlySQLTransaction, "cannot execute %s in a read-only transaction", bound.Command)
	}
	for _, column := range bound.Columns {
		c.names = append(c.names, column.Name)
	}
	c.rows = c.eachBatch
	c.program, err = c.env.Compile(bound.Root)
	return err
}

// query is the statement's query, or one that reads its table.
func (c *Copy) query(statement *pg.CopyStmt) (*pg.Node, error) {
	if statement.Query.GetSelectStmt().GetIntoClause() != nil {
		return nil, pgerr.Unsupported("COPY (SELECT INTO)")
	}
	if statement.Query != nil {
		c.progress = &longwork.Progress{Work: longwork.CopyTo}
		return statement.Query, nil
	}
	table, err := c.env.Relation(relationName(statement.Relation), lock.AccessShare, catalog.Select)
	if err != nil {
		return nil, err
	}
	if table.Kind() != catalog.TableKind && table.Kind() != catalog.MaterializedViewKind {
		return nil, pgerr.New(pgerr.WrongObjectType, `cannot copy from %s "%s"`, catalog.Noun(table), table.Name).
			WithHint("Try the COPY (SELECT ...) TO variant.")
	}
	if table.IsPartitioned() {
		return nil, pgerr.New(pgerr.WrongObjectType, `cannot copy from partitioned table "%s"`, table.Name).
			WithHint("Try the COPY (SELECT ...) TO variant.")
	}
	c.progress = longwork.On(table, longwork.CopyTo).Expect(table)
	names, err := listedColumns(table, statement.Attlist)
	return selectFrom(statement.Relation, names, nil), err
}

func (c *Copy) runTo(send func([]byte) error) (rows int64, err error) {
	var sent int64
	send = counted(send, &sent)
	if c.options.encoding != encoding.Nop {
		send = encoded(send, c.options.encoding.NewEncoder())
	}
	w := newRowWriter(c.env, c.options, c.names)
	// The binary header shares a message with what follows it, as some clients expect.
	var message []byte
	if c.Binary() {
		message = []byte(binaryHeader)
	} else if c.options.header {
		if err := send(w.appendHeader(nil)); err != nil {
			return 0, err
		}
	}
	err = c.rows(func(batch *types.Batch) error {
		for _, position := range batch.Rows {
			message = w.appendRow(message, batch.Columns, int(position))
			if err := send(message); err != nil {
				return err
			}
			message = message[:0]
		}
		c.progress.Bytes.Store(sent)
		rows = c.progress.Rows.Add(int64(len(batch.Rows)))
		return nil
	})
	if err == nil && c.Binary() {
		err = send(append(message, binaryTrailer...))
	}
	return rows, err
}

// counted adds the size of each message to bytes.
func counted(send func([]byte) error, bytes *int64) func([]byte) error {
	return func(message []byte) error {
		*bytes += int64(len(message))
		return send(message)
	}
}

// encoded converts each message from UTF-8. The encoder is not reset between messages, so that a
// byte-order mark is written only once.
func encoded(send func([]byte) error, encoder transform.Transformer) func([]byte) error {
	const maxGrowth = 4
	return func(message []byte) error {
		converted := make([]byte, maxGrowth*(len(message)+1))
		written, read, err := encoder.Transform(converted, message, true)
		if err != nil {
			return pgerr.New(pgerr.UntranslatableCharacter,
				"character %.1q has no equivalent in the requested encoding", message[read:])
		}
		return send(converted[:written])
	}
}

// rowWriter formats rows.
type rowWriter struct {
	*options
	env    types.Env
	names  []string
	forced []bool
	value  []byte
}

func newRowWriter(env types.Env, options *options, names []string) *rowWriter {
	w := &rowWriter{options: options, env: env, names: names}
	for _, name := range names {
		w.forced = append(w.forced, options.forceQuote.has(name))
	}
	return w
}

func (w *rowWriter) appendHeader(row []byte) []byte {
	for i, name := range w.names {
		if i > 0 {
			row = append(row, w.delimiter)
		}
		row = w.appendField(row, []byte(name), false)
	}
	return append(row, '\n')
}

func (w *rowWriter) appendRow(row []byte, columns []*types.Vector, position int) []byte {
	if w.format == binaryFormat {
		return appendBinaryRow(w.env, row, columns, position)
	}
	for i, vector := range columns {
		if i > 0 {
			row = append(row, w.delimiter)
		}
		if vector.Nulls[position] {
			row = append(row, w.null...)
		} else {
			valuesize.Require(len(row))
			w.value = vector.AppendText(w.env, w.value[:0], position)
			row = w.appendField(row, w.value, w.forced[i])
		}
	}
	return append(row, '\n')
}

func (w *rowWriter) appendField(row, value []byte, forceQuote bool) []byte {
	if w.format == textFormat {
		return w.appendEscaped(row, value)
	}
	return w.appendQuoted(row, value, forceQuote || len(w.names) == 1 && string(value) == endMarker)
}
