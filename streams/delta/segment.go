package delta

import (
	"cmp"
	"errors"
	"slices"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// segment is a part of the query that remembers nothing. It reads outlets, and ends in a sink.
type segment struct {
	program *run.Program
	sink    Sink
}

// Attempt runs a program. It tells a fault of the rows that the program read from any other error, such as the sink's.
func Attempt(program *run.Program, sink Sink) (fault, err error) {
	var refusal error
	err = program.Run(nil, func(batch *types.Batch) error {
		refusal = sink(batch)
		return refusal
	})
	if err != nil && refusal == nil && IsFault(err) {
		return err, nil
	}
	return nil, err
}

// outlet hands the rows of a table or an operator to a segment, in batches. As a run.Request it has rows only
// while it does, so the other branches of a UNION ALL are then empty.
type outlet struct {
	*store
	to     *segment
	layout layout
	// name sets the outlet's faults apart, and culprit is the leading columns by which a row at fault is known.
	name    []byte
	culprit layout
	weight  *plan.Column
	// vectors gather rows, and end with the weights.
	vectors []*types.Vector
	bytes   int
	offered *types.Batch
}

func newWeight() *plan.Column { return plan.NewColumn("weight", types.Int8) }

// Weights gives the last column of a batch that a Sink has been given.
func Weights(batch *types.Batch) []int64 { return types.Data[int64](lists.Last(batch.Columns)) }

func (o *outlet) columns() []*plan.Column { return append(slices.Clip(o.layout.columns), o.weight) }

func (o *outlet) scan() weighted {
	return weighted{&plan.Foreign{Table: o.layout.table, Columns: o.columns(), Request: o}, o.weight}
}

// endRow completes a row of about this size whose values have been appended to the vectors.
func (o *outlet) endRow(weight int64, bytes int) error {
	weights := lists.Last(o.vectors)
	weights.Append(types.Int(weight))
	o.bytes += bytes
	if weights.Len() < types.BatchSize && o.bytes < maxHeldBytes {
		return nil
	}
	return o.flush()
}

func (o *outlet) flush() error {
	rows := lists.Last(o.vectors).Len()
	if rows == 0 {
		return nil
	}
	err := o.pass(&types.Batch{Columns: o.vectors, Rows: types.All(rows)})
	for _, vector := range o.vectors {
		vector.Reset(0)
	}
	o.bytes = 0
	return err
}

// pass runs the segment on a batch. If that fails, it halves the batch until it has the rows at fault.
func (o *outlet) pass(batch *types.Batch) error {
	given := 0
	fault, err := o.offer(batch, func(result *types.Batch) error {
		given += len(result.Rows)
		return o.to.sink(result)
	})
	if fault == nil {
		return err
	}
	if err := o.takeBack(batch, given); err != nil {
		return err
	}
	if half := len(batch.Rows) / 2; half > 0 {
		if err := o.pass(&types.Batch{Columns: batch.Columns, Rows: batch.Rows[:half]}); err != nil {
			return err
		}
		return o.pass(&types.Batch{Columns: batch.Columns, Rows: batch.Rows[half:]})
	}
	i := int(batch.Rows[0])
	culprit := appendTail(o.name, o.culprit.appendRow(nil, batch.Columns, i))
	return o.noteFault(culprit, fault, Weights(batch)[i])
}

func (o *outlet) offer(batch *types.Batch, sink Sink) (fault, err error) {
	o.offered = batch
	defer func() { o.offered = nil }()
	return Attempt(o.to.program, sink)
}

var errEnough = errors.New("no more rows are wanted")

// takeBack undoes the first rows of a run that then failed, as one with a set-returning function may.
func (o *outlet) takeBack(batch *types.Batch, rows int) error {
	if rows == 0 {
		return nil
	}
	fault, err := o.offer(batch, func(result *types.Batch) error {
		undone := types.Batch{Columns: slices.Clone(result.Columns), Rows: result.Rows[:min(rows, len(result.Rows))]}
		negated := types.NewVector(types.Int8)
		for _, weight := range Weights(result) {
			negated.Append(types.Int(-weight))
		}
		undone.Columns[len(undone.Columns)-1], rows = negated, rows-len(undone.Rows)
		if err := o.to.sink(&undone); err != nil || rows > 0 {
			return err
		}
		return errEnough
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return cmp.Or(err, fault, errCorruptState())
}

// Estimate implements run.Request.
func (o *outlet) Estimate() float64 { return types.BatchSize }

// Open implements run.Request.
func (o *outlet) Open(_ *run.Frame, scan *plan.Foreign, _ []types.Value) (plan.Batches, error) {
	if o.offered == nil {
		return &oneBatch{}, nil
	}
	batch := &types.Batch{Rows: o.offered.Rows, Columns: make([]*types.Vector, len(scan.Columns))}
	for i, column := range scan.Columns {
		position := len(o.layout.columns)
		if column != o.weight {
			position = slices.Index(o.layout.columns, column)
		}
		batch.Columns[i] = o.offered.Columns[position]
	}
	return &oneBatch{batch}, nil
}

type oneBatch struct{ batch *types.Batch }

func (r *oneBatch) Next() (batch *types.Batch, _ error) {
	batch, r.batch = r.batch, nil
	return batch, nil
}

func (r *oneBatch) Close() {}
