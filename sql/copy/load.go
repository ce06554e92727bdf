package copy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/longwork"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// maxBatchBytes ends a batch of wide rows early.
const maxBatchBytes = 4 << 20

// errSkipRow stands for a bad value under ON_ERROR ignore.
var errSkipRow = errors.New("row skipped")

// load is the foreign scan that turns a COPY's data into batches.
type load struct {
	env     Env
	table   *catalog.Relation
	options *options
	columns []catalog.Column
	// scan has the data's columns and then, with the DEFAULT option, a flag for each that says
	// whether the row asks for the default. vectors match it.
	scan    *plan.Foreign
	vectors []*types.Vector
	// swelling lists the vectors whose values can be far larger than their text.
	swelling []*types.Vector
	// checkers is nil unless a column's type has constraints, and then matches columns.
	checkers []*eval.Checker

	decoder decoder
	// batch has those of vectors that the optimised plan still reads, and lines its rows' lines.
	batch   types.Batch
	lines   []int64
	written lineMap
	skipped int64

	// decoded counts the rows of all batches so far.
	decoded  int64
	progress *longwork.Progress
}

// decoder reads one format.
type decoder interface {
	// decode reads the next row into one position of the load's vectors, and returns its size in
	// the data. It returns io.EOF at the end.
	decode(position int) (bytes int, err error)
	// line is where the latest row ended, counted from 1.
	line() int64
}

func newLoad(env Env, table *catalog.Relation, names []string, options *options) *load {
	l := &load{env: env, table: table, options: options, progress: longwork.On(table, longwork.CopyFrom)}
	for _, name := range names {
		l.columns = append(l.columns, *table.Column(name))
	}
	l.scan = &plan.Foreign{Table: table, Columns: planColumns(l.columns), Request: l}
	if options.defaultMarker != nil {
		for _, name := range names {
			l.scan.Columns = append(l.scan.Columns, plan.NewColumn(name, types.Bool))
		}
	}
	for _, column := range l.scan.Columns {
		const longPadding = 1 << 10
		vector := types.NewVector(column.T)
		l.vectors = append(l.vectors, vector)
		if column.T.CanBeLarge() && column.T.Rep != types.RepText ||
			column.T.Base() == types.Bpchar && column.T.BaseMod(column.Mod) > longPadding {
			l.swelling = append(l.swelling, vector)
		}
	}
	return l
}

func (l *load) read(data io.Reader) {
	if l.options.format == binaryFormat {
		l.decoder = newBinaryDecoder(l, data)
	} else {
		l.decoder = newTextDecoder(l, data)
	}
}

// Estimate implements [run.Request].
func (*load) Estimate() float64 { return types.BatchSize }

// Open implements [run.Request].
func (l *load) Open(f *run.Frame, scan *plan.Foreign, _ []types.Value) (plan.Batches, error) {
	if slices.ContainsFunc(l.columns, func(column catalog.Column) bool { return column.Type.Constrained() }) {
		var err error
		l.checkers, err = lists.Map(l.columns, func(column catalog.Column) (*eval.Checker, error) {
			return f.Checker(column.Type)
		})
		if err != nil {
			return nil, err
		}
	}
	for _, column := range scan.Columns {
		l.batch.Columns = append(l.batch.Columns, l.vectors[slices.Index(l.scan.Columns, column)])
	}
	return l, nil
}

// Next implements [plan.Batches].
func (l *load) Next() (*types.Batch, error) {
	for _, vector := range l.vectors {
		vector.Reset(types.BatchSize)
	}
	l.decoded, l.lines = l.decoded+int64(len(l.lines)), l.lines[:0]
	l.progress.Excluded.Store(l.decoded - l.progress.Rows.Load())
	for size := 0; len(l.lines) < types.BatchSize && size < maxBatchBytes; {
		bytes, err := l.decoder.decode(len(l.lines))
		if err == nil && l.checkers != nil {
			err = l.checkDomains(len(l.lines))
		}
		if err == nil {
			for _, vector := range l.swelling {
				bytes += vector.Get(len(l.lines)).Bytes()
			}
			l.lines, size = append(l.lines, l.decoder.line()), size+bytes
		} else if err == io.EOF {
			break
		} else if err != errSkipRow {
			return nil, err
		} else if err := context.Cause(l.env.Context()); err != nil {
			return nil, err
		}
	}
	if len(l.lines) == 0 {
		return nil, nil
	}
	l.batch.Rows = types.All(len(l.lines))
	return &l.batch, context.Cause(l.env.Context())
}

// checkDomains holds the row at a position to the constraints of its columns' types.
func (l *load) checkDomains(position int) error {
	for i, checker := range l.checkers {
		if checker == nil || l.options.defaultMarker != nil && l.vectors[len(l.columns)+i].Get(position).Bool() {
			continue
		}
		column, value := l.columns[i], l.vectors[i].Get(position)
		err := checker.CheckValue(value)
		if err == nil {
			continue
		}
		text := ""
		if !value.IsNull() {
			text = column.Type.Text(l.env, value)
		}
		if l.options.skipBadRows && (pgerr.Is(err, pgerr.CheckViolation) || pgerr.Is(err, pgerr.NotNullViolation)) {
			return l.skip(column.Name, text)
		}
		return l.located(err, ", column "+column.Name+": "+excerpt(text))
	}
	return nil
}

// Close implements [plan.Batches].
func (*load) Close() {}

// located adds the current line, and what follows it, to an error's context.
func (l *load) located(err error, more string) *pgerr.Error {
	failure := pgerr.From(err)
	failure.Where = fmt.Sprintf("COPY %s, line %d%s", l.table.Name, l.decoder.line(), more)
	return failure
}

// blameRow gives an error from the write the line of the row that caused it.
func (l *load) blameRow(err error) error {
	failure, known := errors.AsType[*pgerr.Error](err)
	if !known || failure.Where != "" || failure.Row == 0 {
		return err
	}
	failure = pgerr.From(failure)
	failure.Where = "COPY " + l.table.Name
	if line, known := l.written.lineOf(int64(failure.Row)); known {
		failure.Where += fmt.Sprintf(", line %d", line)
	}
	return failure
}

// skip counts a row that ON_ERROR ignore leaves out. It returns errSkipRow until there are too many.
func (l *load) skip(column, value string) error {
	l.skipped = l.progress.Skipped.Add(1)
	if l.options.verbosity == "verbose" {
		l.env.Notice(pgerr.New(pgerr.SuccessfulCompletion,
			`skipping row due to data type incompatibility at line %d for column "%s": %s`,
			l.decoder.line(), column, excerpt(value)))
	}
	if limit := l.options.rejectLimit; limit > 0 && l.skipped > limit {
		return l.located(pgerr.New(pgerr.InvalidTextRepresentation,
			"skipped more than REJECT_LIMIT (%d) rows due to data type incompatibility", limit), "")
	}
	return errSkipRow
}

func (l *load) reportSkipped() {
	if l.skipped == 0 || l.options.verbosity == "silent" {
		return
	}
	subject := "rows were"
	if l.skipped == 1 {
		subject = "row was"
	}
	l.env.Notice(pgerr.New(pgerr.SuccessfulCompletion, "%d %s skipped due to data type incompatibility",
		l.skipped, subject))
}

// excerpt quotes the start of some valid text.
func excerpt(text string) string {
	const maxBytes = 100
	if len(text) > maxBytes {
		text = strings.ToValidUTF8(text[:maxBytes], "") + "..."
	}
	return `"` + text + `"`
}

func malformed(format string, args ...any) *pgerr.Error {
	return pgerr.New(pgerr.BadCopyFileFormat, format, args...)
}
