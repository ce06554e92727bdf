package reduce

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// meanings says what columns stand for.
type meanings = map[*plan.Column]plan.Expr

// Items gives each value a new column.
func Items(values ...plan.Expr) []plan.Item {
	items := make([]plan.Item, len(values))
	for i, value := range values {
		items[i] = plan.Item{Column: columnFor(value), Expr: value}
	}
	return items
}

func columnFor(value plan.Expr) *plan.Column {
	if column, isColumn := value.(*plan.Column); isColumn {
		return new(*column)
	}
	return plan.NewColumn("value", value.Type())
}

// Values gives columns as expressions.
func Values(columns []*plan.Column) []plan.Expr {
	values := make([]plan.Expr, len(columns))
	for i, column := range columns {
		values[i] = column
	}
	return values
}

// Among gives those of the columns that are in a set.
func Among(columns []*plan.Column, set plan.ColumnSet) []*plan.Column {
	return slices.DeleteFunc(slices.Clone(columns), func(column *plan.Column) bool { return !set[column] })
}

func copyColumns(columns []*plan.Column) []*plan.Column {
	copies := make([]*plan.Column, len(columns))
	for i, column := range columns {
		copies[i] = columnFor(column)
	}
	return copies
}

func pairUp(columns, values []*plan.Column) meanings {
	paired := meanings{}
	for i, column := range columns {
		paired[column] = values[i]
	}
	return paired
}

// pin gives a tree just these columns, for whoever takes them by position.
func pin(n plan.Node, columns []*plan.Column) plan.Node {
	if project, isProject := n.(*plan.Project); isProject && slices.Equal(project.Output(), columns) {
		return n
	}
	return &plan.Project{Input: n, Items: plan.Pass(columns...)}
}

// over gives a node that has one input another.
func over(n, input plan.Node) plan.Node {
	return plan.MapNode(n, func(plan.Node) plan.Node { return input }, nil)
}

func substitute(n plan.Node, values meanings) plan.Node {
	return plan.MapNode(n, nil, func(e plan.Expr) plan.Expr { return plan.Substitute(e, values) })
}

// shared is rows that several parts of a tree read.
type shared struct {
	name *plan.Shared
	body plan.Node
}

func share(name string, body plan.Node) shared {
	return shared{&plan.Shared{Name: name}, pin(body, body.Output())}
}

// scanAs reads the rows as these columns.
func (s shared) scanAs(columns []*plan.Column) *plan.SharedScan {
	scan := &plan.SharedScan{Shared: s.name, Columns: columns}
	for i := range columns {
		scan.Positions = append(scan.Positions, i)
	}
	return scan
}

// scan reads the rows as new columns, and says which stands for each of the body's.
func (s shared) scan() (*plan.SharedScan, meanings) {
	scan := s.scanAs(copyColumns(s.body.Output()))
	return scan, pairUp(s.body.Output(), scan.Columns)
}

func (s shared) around(n plan.Node) plan.Node {
	return &plan.With{Shared: s.name, Body: s.body, Input: n}
}

// branch is an input of a union, and the values that it has for some of its columns. The others are NULL.
type branch struct {
	rows   plan.Node
	values meanings
}

func unionOf(columns []*plan.Column, branches []branch) plan.Node {
	union := &plan.SetOp{Kind: plan.Union, All: true, Columns: columns}
	for _, b := range branches {
		values := make([]plan.Expr, len(columns))
		for i, column := range columns {
			if values[i] = b.values[column]; values[i] == nil {
				values[i] = plan.Null(column.T)
			}
		}
		union.Inputs = append(union.Inputs, &plan.Project{Input: b.rows, Items: Items(values...)})
	}
	return union
}

func bigint(n int64) plan.Expr { return &plan.Const{Value: types.Int(n), T: types.Int8} }

func compare(left plan.Expr, op builtin.Comparison, right plan.Expr) plan.Expr {
	return plan.Comparison{Subject: left, Op: op, Value: right}.Expr()
}

// builtIn calls the first built-in aggregate or window function of a name whose arguments are of these types.
func (r *reducer) builtIn(name string, result *types.Type, declared []*types.Type, args ...plan.Expr) plan.FuncCall {
	overloads := r.env.Functions().Lookup("", name)
	i := slices.IndexFunc(overloads, func(f *builtin.Function) bool { return slices.Equal(f.Args, declared) })
	return plan.FuncCall{Column: plan.NewColumn(name, result), Func: overloads[i], Args: args}
}

func (r *reducer) count() plan.FuncCall { return r.builtIn("count", types.Int8, nil) }

// Apply is a call of a function that SQL has no name for. It is given NULL arguments too.
func Apply(
	name string, result *types.Type, f func(*builtin.Call, []types.Value) (types.Value, error), args ...plan.Expr,
) plan.Expr {
	function := &builtin.Function{
		Name: name, Args: []*types.Type{types.Any}, Variadic: true, Result: result, SeesNull: true,
		Scalar: builtin.OnValues(f),
	}
	return &plan.Call{Func: function, Args: args, T: result}
}
