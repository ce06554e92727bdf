package run

import (
	"maps"
	"reflect"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/settings"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// Embed cuts a text of a routine's into statements. They keep their own plans, and are not in the runner's cache.
func Embed(text string, body bind.Body) ([]*Statement, error) {
	statements, err := Dynamic(text, nil)
	for _, st := range statements {
		st.body, st.simple = new(body), false
	}
	return statements, err
}

// Dynamic cuts a text that a routine has computed into statements, whose parameters have these types.
func Dynamic(text string, params []*types.Type) (statements []*Statement, err error) {
	sources, err := syntax.Split(text)
	for i := range sources {
		st := &Statement{text: text, source: &sources[i], params: params, simple: params == nil}
		statements = append(statements, st)
	}
	return statements, err
}

// Return makes an embedded statement the one that gives a function its result.
func (st *Statement) Return(function *builtin.Function) { st.body.Returns = function }

// IsPlanned reports whether a parsed statement is one that has a plan.
func (st *Statement) IsPlanned() bool { return st.kind == planned }

// Plan is that of a prepared statement, or nil. It is another one whenever the statement has been bound anew.
func (st *Statement) Plan() *plan.Statement {
	if st.plan == nil {
		return nil
	}
	return st.plan.Statement
}

// Expression is the one value of a prepared query that needs no operators to compute it, and else nil.
func (st *Statement) Expression() plan.Expr {
	if !st.IsQuery() || len(st.columns) != 1 {
		return nil
	}
	project, _ := st.plan.optimized.(*plan.Project)
	if project == nil || len(project.Items) != 1 || plan.HasSubquery(project.Items[0].Expr) {
		return nil
	}
	if row, _ := project.Input.(*plan.Values); row == nil || len(row.Rows) != 1 || len(row.Columns) > 0 {
		return nil
	}
	return project.Items[0].Expr
}

// ChangesRows reports whether a prepared query does more than read and lock.
func (st *Statement) ChangesRows() (changes bool) {
	if st.plan.Writes {
		plan.Walk(st.plan.Root, func(node plan.Node) {
			with, _ := node.(*plan.With)
			changes = changes || st.plan.Command != "SELECT" || with != nil && with.Writes
		})
	}
	return changes
}

// CheckBinding binds a parsed, embedded query, and keeps no plan.
func (f *Frame) CheckBinding(st *Statement) error {
	_, err := bind.Statement(f, st.Node(), bind.Options{Body: *st.body})
	return err
}

// checkEmbedded refuses a parsed statement that only a client can run.
func checkEmbedded(st *Statement) error {
	switch node := st.Node(); {
	case node.GetTransactionStmt() != nil:
		return pgerr.New(pgerr.FeatureNotSupported, "unsupported transaction command in a routine")
	case node.GetCopyStmt() != nil && node.GetCopyStmt().Filename == "":
		return pgerr.New(pgerr.FeatureNotSupported, "cannot COPY to/from client in a routine")
	}
	return nil
}

func (st *Statement) writingCommand() string {
	switch {
	case st.plan == nil:
		return st.Command()
	case st.plan.Command == "SELECT":
		return "a SELECT that locks or changes rows"
	}
	return st.plan.Command
}

// Body gives the variables that the query within this frame's statement may use, as constants.
func (f *Frame) Body() bind.Body {
	st := f.statement
	switch {
	case st == nil || st.body == nil && len(st.params) == 0:
		return bind.Body{}
	case st.body != nil:
		return *st.body
	}
	return withArguments(st.params, f.args)
}

func withArguments(params []*types.Type, values []types.Value) bind.Body {
	args := bind.Arguments{Function: &builtin.Function{}}
	for i, t := range params {
		args.Values = append(args.Values, &plan.Const{Value: values[i], T: t})
	}
	return bind.Body{Variables: args}
}

// BindExecute binds the SELECT that an EXECUTE names, with its arguments as constants.
func (f *Frame) BindExecute(stmt *pg.ExecuteStmt) (*plan.Statement, error) {
	if f.runner.client == nil {
		return nil, pgerr.Unsupported("EXECUTE in background work")
	}
	st, args, err := f.runner.client.ResolveExecute(f, stmt)
	if err == nil {
		err = f.Parse(st)
	}
	if err != nil {
		return nil, err
	}
	if st.Node().GetSelectStmt() == nil {
		return nil, pgerr.New(pgerr.WrongObjectType, "prepared statement is not a SELECT")
	}
	return bind.Statement(f, st.Node(), bind.Options{Body: withArguments(st.params, args), Now: st.preparedAt})
}

// call runs a user's procedure, once the plan that computes its arguments has ended.
func (f *Frame) call(st *Statement, args []types.Value, emit Emitter) (Outcome, error) {
	procedure, columns := st.plan.Procedure.Func, st.columns
	program, err := f.Start(st, args)
	if err != nil {
		return Outcome{}, err
	}
	values, err := program.onlyRow()
	if err != nil {
		return Outcome{}, err
	}
	result, err := f.runner.Routines().Call(f, procedure, values)
	if err == nil && columns != nil {
		if result.IsNull() {
			return Outcome{}, pgerr.New(pgerr.InternalError, "procedure returned null record")
		}
		err = emitRows(columns, [][]types.Value{types.As[*types.Record](result).Values}, emit)
	}
	return Tagged("CALL"), err
}

func (p *Program) onlyRow() (row []types.Value, err error) {
	defer p.Close()
	err = plan.EachBatch(p, func(batch *types.Batch) error {
		for _, column := range batch.Columns {
			row = append(row, column.Get(int(batch.Rows[0])))
		}
		return nil
	})
	return row, err
}

// refuseIfInUse keeps a routine from changing the shape of a table under a statement that has called it.
func (f *Frame) refuseIfInUse(before, after catalog.Descriptor) error {
	old, _ := before.(*catalog.Relation)
	if old == nil || f.runner.activation == nil {
		return nil
	}
	if now, _ := after.(*catalog.Relation); now != nil && now.Version == old.Version && now.Space() == old.Space() &&
		reflect.DeepEqual(now.Indexes(), old.Indexes()) && maps.Equal(maps.Collect(now.Constraints()),
		maps.Collect(old.Constraints())) {
		return nil
	}
	return f.RequireUnused(old)
}

// RequireUnused refuses a table that a statement outside this one is reading or writing.
func (f *Frame) RequireUnused(old *catalog.Relation) error {
	for outer := f.parent; f.runner.activation != nil && outer != nil; outer = outer.parent {
		if slices.ContainsFunc(outer.tables, func(table plan.TableLock) bool { return table.Table == old.ID }) {
			return pgerr.New(pgerr.ObjectInUse,
				`cannot change "%s" because it is being used by active queries in this session`, old.Name)
		}
	}
	return nil
}

// RunInSchema runs parts of this frame's statement that return no rows, with a schema first on the search path.
func (f *Frame) RunInSchema(schema string, nodes []*pg.Node) error {
	r := f.runner
	path := syntax.QuoteName(schema) + ", " + r.settings.Get(settings.SearchPath)
	defer r.applySettings()
	defer r.settings.Restore(r.settings.Override(settings.SearchPath, path))
	r.applySettings()
	return lists.Each(nodes, func(node *pg.Node) error {
		part := &syntax.Standard{Node: node}
		st := &Statement{parsed: &syntax.Parsed{Statement: part}, kind: r.shared.Features.kindOf(part)}
		_, err := f.runUtility(st, nil, nil)
		return err
	})
}
