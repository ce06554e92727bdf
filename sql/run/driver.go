// Package run carries out statements, one inside another if need be.
//
// A [Runner] is one line of work: a session has one, and a background worker is one. Each statement
// that it runs has a [Frame], which is all that the binder, the operators and the features see of it.
// A client's statement is a child of the runner's root frame, and a function's body is a child of the
// statement that calls it. Both take the path in this file:
//
//	Prepare: the cached plan, or else parse, bind and optimise; either way, the table locks
//	Start:   push a frame, take its snapshot, open the operators
//	Next:    pull rows; after the last, drain the frame's queue
//	Close:   pop the frame, and leave it with the plan for the next run
//
// A statement that is not a query has no plan, and goes to its [Kind] instead.
package run

import (
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/txn"
	"github.com/freshetdb/freshet/sql/types"
)

// Emitter takes rows, and must not keep the batch.
type Emitter func(types.Batch) error

// Outcome is how a statement ended.
type Outcome struct {
	Command string
	// Rows is negative if the command's tag has no count.
	Rows int64
}

// Tagged is the outcome of a command whose tag has no count.
func Tagged(command string) Outcome { return Outcome{Command: command, Rows: -1} }

// Prepare brings a statement up to date with the catalog: it finds the statement's parameters and
// columns, and for a query takes its locks and has a valid plan.
func (f *Frame) Prepare(st *Statement) error {
	if st.Empty() {
		return nil
	}
	f.Draft().Refresh()
	if err := f.plan(st); err != nil {
		return err
	}
	params, columns, err := f.signature(st)
	if err != nil {
		return err
	}
	if st.described && st.plan != nil && st.body == nil {
		if err := RequireSameColumns(columns, st.columns); err != nil {
			return err
		}
	}
	st.described, st.params, st.columns = true, params, columns
	return nil
}

// Start opens a prepared query on the rows that the transaction now sees. The caller must Close it.
func (f *Frame) Start(st *Statement, args []types.Value) (*Program, error) {
	// DDL may have come between a client's Bind and its Execute.
	if !st.simple && !f.holds(st.plan, st) {
		if err := f.Prepare(st); err != nil {
			return nil, err
		}
	}
	if err := f.refuseWrites(st.plan.Statement); err != nil {
		return nil, err
	}
	program, err := f.programFor(st.plan)
	if err != nil {
		return nil, err
	}
	f.runner.beginStatement()
	program.frame.tables = st.plan.Locks
	if err := program.Open(args); err != nil {
		return nil, err
	}
	return program, nil
}

// Run runs a prepared statement of any kind to its end.
func (f *Frame) Run(st *Statement, args []types.Value, emit Emitter) (Outcome, error) {
	if len(args) < len(st.params) {
		return Outcome{}, pgerr.New(pgerr.UndefinedParameter, "there is no parameter $%d", len(args)+1)
	}
	if st.IsQuery() {
		return f.runQuery(st, args, emit)
	}
	if st.plan != nil {
		return f.call(st, args, emit)
	}
	return f.runUtility(st, args, emit)
}

func (f *Frame) runQuery(st *Statement, args []types.Value, emit Emitter) (Outcome, error) {
	program, err := f.Start(st, args)
	if err != nil {
		return Outcome{}, err
	}
	defer program.Close()
	err = plan.EachBatch(program, func(batch *types.Batch) error {
		if st.columns == nil {
			return nil
		}
		return emit(*batch)
	})
	return program.Outcome(), err
}

func (f *Frame) runUtility(st *Statement, args []types.Value, emit Emitter) (Outcome, error) {
	kind := st.kind
	if kind == nil {
		return Outcome{}, pgerr.Unsupported("%s", st.Command())
	}
	if kind.Writes && f.runner.tx.Modes().ReadOnly {
		return Outcome{}, txn.ErrReadOnly(st.Command())
	}
	frame := f.runner.takeFrame()
	defer f.runner.returnFrame(frame)
	if err := frame.push(f, args); err != nil {
		return Outcome{}, err
	}
	defer frame.pop()
	frame.statement = st
	if kind.Reads {
		f.runner.beginStatement()
	}
	outcome, err := kind.Run(frame, st, emit)
	if err != nil {
		return Outcome{}, err
	}
	return outcome, frame.drain()
}

// Exec runs a text of one statement inside this frame, and returns all its rows.
func (f *Frame) Exec(text string, params ...*plan.Const) ([][]types.Value, error) {
	var paramTypes []*types.Type
	var args []types.Value
	for _, param := range params {
		paramTypes, args = append(paramTypes, param.T), append(args, param.Value)
	}
	st, err := NewStatement(text, paramTypes)
	if err != nil || st.Empty() {
		return nil, err
	}
	rows, err := f.collect(st, args)
	if err != nil {
		return nil, WithoutPosition(err)
	}
	return rows, nil
}

func (f *Frame) collect(st *Statement, args []types.Value) (rows [][]types.Value, err error) {
	if err := f.Prepare(st); err != nil {
		return nil, err
	}
	_, err = f.Run(st, args, func(batch types.Batch) error {
		for _, i := range batch.Rows {
			row := make([]types.Value, len(batch.Columns))
			for c, column := range batch.Columns {
				row[c] = column.Get(int(i))
			}
			rows = append(rows, row)
		}
		return nil
	})
	return rows, err
}
