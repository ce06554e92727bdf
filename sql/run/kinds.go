package run

import (
	"cmp"
	"reflect"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// Kind says how statements of one syntactic form are described and run.
type Kind struct {
	// Columns describes the result without running the statement. It is nil if there is never one.
	Columns func(f *Frame, st *Statement) ([]*plan.Column, error)
	// Query gives the query within, if any, from which the statement has its parameters. It may be nil.
	Query func(st *Statement) *pg.Node
	// Reads says that the statement sees rows, and so fixes the isolation level. Writes says that a
	// read-only transaction refuses it.
	Reads, Writes bool
	// Tag is the command tag of a report, if that is not SHOW.
	Tag string
	// Run is given the statement's own frame.
	Run func(f *Frame, st *Statement, emit Emitter) (Outcome, error)
}

// planned is the kind of the queries, which have plans and need nothing else.
var planned = &Kind{}

// Define enters a kind of statement in the table. S is one of syntax's statement types, or one of
// PostgreSQL's, such as *pg_query.CreateStmt.
func Define[S any](features *Features, kind *Kind) { features.kinds[reflect.TypeFor[S]()] = kind }

// DefineAction defines a statement that returns no rows. act returns the command tag, or "" for the
// statement's own Command.
func DefineAction[S any](features *Features, kind Kind, act func(*Frame, S) (tag string, err error)) {
	kind.Run = func(f *Frame, st *Statement, _ Emitter) (Outcome, error) {
		tag, err := act(f, Syntax[S](st))
		if tag == "" {
			tag = st.Command()
		}
		return Tagged(tag), err
	}
	Define[S](features, &kind)
}

// DefineReport defines a statement that only reports rows.
func DefineReport[S any](
	features *Features, kind Kind,
	columns func(*Frame, S) ([]types.Field, error), rows func(*Frame, S) ([][]types.Value, error),
) {
	kind.Columns = func(f *Frame, st *Statement) ([]*plan.Column, error) {
		fields, err := columns(f, Syntax[S](st))
		return columnsOf(fields), err
	}
	kind.Run = func(f *Frame, st *Statement, emit Emitter) (Outcome, error) {
		rows, err := rows(f, Syntax[S](st))
		if err != nil {
			return Outcome{}, err
		}
		return Tagged(cmp.Or(kind.Tag, "SHOW")), emitRows(st.columns, rows, emit)
	}
	Define[S](features, &kind)
}

// Syntax is the tree of a statement whose kind was defined for S.
func Syntax[S any](st *Statement) S { return subject(st.parsed.Statement).(S) }

// subject is the value whose Go type tells what kind of statement this is.
func subject(statement syntax.Statement) any {
	if standard, ok := statement.(*syntax.Standard); ok {
		// A node holds a wrapper, whose only field is the statement.
		return reflect.ValueOf(standard.Node.Node).Elem().Field(0).Interface()
	}
	return statement
}

func (features *Features) kindOf(statement syntax.Statement) *Kind {
	return features.kinds[reflect.TypeOf(subject(statement))]
}

// defineOwnKinds enters the statements that need nothing but a runner.
func defineOwnKinds(features *Features) {
	Define[*pg.SelectStmt](features, planned)
	Define[*pg.InsertStmt](features, planned)
	Define[*pg.UpdateStmt](features, planned)
	Define[*pg.DeleteStmt](features, planned)
	Define[*pg.MergeStmt](features, planned)
	Define[*pg.CallStmt](features, planned)

	DefineAction(features, Kind{}, (*Frame).controlTransaction)
	DefineAction(features, Kind{}, (*Frame).setConstraints)
	DefineAction(features, Kind{}, (*Frame).lockTables)
	DefineAction(features, Kind{}, (*Frame).set)
	DefineAction(features, Kind{}, (*Frame).unset)
	Define[*syntax.SetVariable](features, &Kind{Query: queryOfSet, Run: (*Frame).setToExpression})
	DefineReport(features, Kind{}, (*Frame).settingColumns, (*Frame).settingRows)
	DefineReport(features, Kind{}, (*Frame).variableColumns, (*Frame).variableRows)
	defineNotifications(features)
	// Every commit is already on disk.
	DefineAction(features, Kind{}, func(*Frame, *pg.CheckPointStmt) (string, error) { return "CHECKPOINT", nil })
}

// signature finds the parameters and columns of a statement that has been planned or parsed.
func (f *Frame) signature(st *Statement) (params []*types.Type, columns []*plan.Column, err error) {
	if st.plan != nil {
		return st.plan.Params, st.plan.Columns, nil
	}
	if st.kind != nil && st.kind.Columns != nil {
		if columns, err = st.kind.Columns(f, st); err != nil {
			return nil, nil, err
		}
	}
	params, err = f.utilityParams(st)
	return params, columns, err
}

func (f *Frame) utilityParams(st *Statement) ([]*types.Type, error) {
	if st.simple || st.described {
		return st.params, nil
	}
	if st.kind != nil && st.kind.Query != nil && st.kind.Query(st) != nil {
		inner, err := f.DescribeWithin(st, st.kind.Query(st))
		if err != nil {
			return nil, err
		}
		return inner.params, nil
	}
	if i := slices.Index(st.params, nil); i >= 0 {
		return nil, pgerr.New(pgerr.IndeterminateDatatype, "could not determine data type of parameter $%d", i+1)
	}
	return st.params, nil
}

func columnsOf(fields []types.Field) []*plan.Column {
	columns := make([]*plan.Column, len(fields))
	for i, field := range fields {
		columns[i] = plan.NewColumn(field.Name, field.Type)
	}
	return columns
}

func emitRows(columns []*plan.Column, rows [][]types.Value, emit Emitter) error {
	vectors := make([]*types.Vector, len(columns))
	for i, column := range columns {
		vectors[i] = types.NewVector(column.T)
	}
	for chunk := range slices.Chunk(rows, types.BatchSize) {
		for i, vector := range vectors {
			vector.Reset(len(chunk))
			for r, row := range chunk {
				vector.Set(r, row[i])
			}
		}
		if err := emit(types.Batch{Columns: vectors, Rows: types.All(len(chunk))}); err != nil {
			return err
		}
	}
	return nil
}
