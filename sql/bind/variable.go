package bind

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// Variables gives their meaning to the names in a routine's statement that are not columns.
type Variables interface {
	// Find resolves the leading parts of a dotted name, or a parameter such as $1, and says how many it took.
	// The rest name fields. It gives nil for what is no variable.
	Find(name []string) (value plan.Expr, parts int, err error)
	Precedence() Precedence
}

// Precedence settles a name that is both a column and a variable.
type Precedence uint8

// The choices.
const (
	Ambiguous Precedence = iota
	ColumnsFirst
	VariablesFirst
)

// variableRef gives nil unless a name, less any final star, means a variable.
func (b *binder) variableRef(ref *pg.ColumnRef, s *scope) plan.Expr {
	if b.variables == nil {
		return nil
	}
	name, at := words(ref.Fields), ref.Location
	isColumn := b.variables.Precedence() != VariablesFirst && b.namesColumn(name, s, at)
	if isStar(ref.Fields) {
		name = name[:len(name)-1]
	}
	if len(name) == 0 || isColumn && b.variables.Precedence() == ColumnsFirst {
		return nil
	}
	value, parts, err := b.variables.Find(name)
	if isColumn && err != nil || value == nil && err == nil {
		return nil
	}
	check(err, at)
	if isStar(ref.Fields) && value.Type().Rep != types.RepRecord {
		return nil
	}
	if isColumn {
		panic(failure{pgerr.New(pgerr.AmbiguousColumn, `column reference "%s" is ambiguous`, strings.Join(name, ".")).
			WithDetail("It could refer to either a PL/pgSQL variable or a table column.").At(at)})
	}
	for _, field := range name[parts:] {
		value = b.selectField(value, &pg.String{Sval: field}, at)
	}
	return value
}

// variableFields is what a star stands for after a variable's name.
func (b *binder) variableFields(row plan.Expr, at int32) []field {
	if b.fieldsOf(row) == nil {
		fail(pgerr.ObjectNotInPrerequisiteState, at, "the record is not assigned yet")
	}
	return b.rowFieldsOf(row, at)
}

// namesColumn reports whether the query itself gives a name a meaning. A star is the empty string.
func (b *binder) namesColumn(name []string, s *scope, at int32) bool {
	if len(name) == 1 {
		f, _ := s.findField(name[0], at)
		_, home := b.findItem(s, name, at)
		return f != nil || home != nil
	}
	item, home := b.findItem(s, name[:len(name)-1], at)
	return home != nil && (last(name) == "" || item.lookup(last(name), at) != nil)
}

// numberedVariable is $n in a routine.
func (b *binder) numberedVariable(ref *pg.ParamRef) plan.Expr {
	value, _, err := b.variables.Find([]string{fmt.Sprint("$", ref.Number)})
	check(err, ref.Location)
	if value == nil {
		fail(pgerr.UndefinedParameter, ref.Location, "there is no parameter $%d", ref.Number)
	}
	return value
}

// Arguments are the variables of an SQL function: Values, by position or by the names of its parameters.
type Arguments struct {
	Function *builtin.Function
	Values   []plan.Expr
}

// ParametersOf has a function's arguments be the parameters of its statements.
func ParametersOf(function *builtin.Function) Arguments {
	args := Arguments{Function: function}
	for i, t := range function.Args {
		args.Values = append(args.Values, &plan.Param{Index: i, T: t})
	}
	return args
}

// Find implements [Variables].
func (a Arguments) Find(name []string) (plan.Expr, int, error) {
	if digits, isNumbered := strings.CutPrefix(name[0], "$"); isNumbered {
		if n, err := strconv.Atoi(digits); err == nil && n > 0 && n <= len(a.Values) {
			return a.Values[n-1], 1, nil
		}
	}
	if len(name) > 1 && name[0] == a.Function.Name {
		if i := slices.Index(a.Function.ArgNames, name[1]); i >= 0 {
			return a.Values[i], 2, nil
		}
	}
	i := slices.Index(a.Function.ArgNames, name[0])
	if i < 0 || len(name) > 1 && a.Values[i].Type().Rep != types.RepRecord {
		return nil, 0, nil
	}
	return a.Values[i], 1, nil
}

// Precedence implements [Variables].
func (Arguments) Precedence() Precedence { return ColumnsFirst }

// Conversion converts parameter 0 as an assignment does, or gives nil if there is no such cast.
func Conversion(session Resolver, from, to *types.Type, mod types.Mod) (e plan.Expr, err error) {
	defer catch(&err)
	return newBinder(session).coerce(&plan.Param{T: from}, to, mod, builtin.Assignment), nil
}

// ColumnType resolves table.column%TYPE.
func ColumnType(session Resolver, name []string) (t *types.Type, mod types.Mod, err error) {
	defer catch(&err)
	if len(name) < 2 {
		fail(pgerr.SyntaxError, nowhere, "improper %%TYPE reference (too few dotted names): %s", name[0])
	}
	table := newBinder(session).findRelation(name[:len(name)-1], nowhere)
	if table == nil {
		return nil, 0, MissingRelation(name[:len(name)-1])
	}
	column := table.Column(last(name))
	if column == nil {
		fail(pgerr.UndefinedColumn, nowhere, `column "%s" of relation "%s" does not exist`, last(name), table.Name)
	}
	return column.Type, column.Mod, nil
}
