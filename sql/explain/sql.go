package explain

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// maxRepeatedBytes bounds the text of a value that is written out at each of its uses, which
// nesting would otherwise make exponential.
const maxRepeatedBytes = 1 << 16

// SQL writes an expression as PostgreSQL's pg_get_expr does: fully parenthesised, with every cast
// shown and columns unqualified.
func SQL(env types.Env, e plan.Expr) string {
	return (&printer{env: env, texts: map[*plan.Column]string{}}).expr(e)
}

// CheckSQL writes a domain's check, as [SQL] or [PrettySQL] would.
func CheckSQL(env types.Env, check plan.DomainCheck, pretty bool) string {
	return (&printer{env: env, texts: map[*plan.Column]string{check.Value: "VALUE"}, pretty: pretty}).expr(check.Condition)
}

// ConditionSQL writes a trigger's WHEN, as [SQL] or [PrettySQL] would, with old or new before each column.
func ConditionSQL(env types.Env, e plan.Expr, pretty bool) string {
	return (&printer{env: env, texts: map[*plan.Column]string{}, qualify: true, pretty: pretty}).expr(e)
}

// printer writes expressions.
type printer struct {
	env types.Env
	// texts stand in for computed columns.
	texts map[*plan.Column]string
	// qualify puts its table's alias before each column, other than those of the table own.
	qualify bool
	own     string
	pretty  bool
	// subplan names a subquery's plan. It is nil outside EXPLAIN.
	subplan func(*plan.Subquery) string
}

func (p *printer) expr(e plan.Expr) string {
	switch e := e.(type) {
	case nil:
		return ""
	case *plan.Column:
		return p.column(e)
	case *plan.Const:
		return p.constant(e, types.NoMod)
	case *plan.Param:
		return "$" + strconv.Itoa(e.Index+1)
	case *plan.Call:
		if e.Func.Syntax != nil {
			return p.syntax(e)
		}
		return p.call(e.Func, e.Args)
	case *plan.Cast:
		return p.cast(e)
	case *plan.Logic:
		return p.logic(e)
	case *plan.Not:
		if same, ok := e.Arg.(*plan.Same); ok {
			return p.infix(same.Left, "IS DISTINCT FROM", same.Right)
		}
		return p.group("NOT " + p.operand(e.Arg, byNot, false))
	case *plan.Test:
		truth := [...]string{plan.IsNull: "NULL", plan.IsTrue: "TRUE", plan.IsFalse: "FALSE"}[e.Is]
		return p.group(p.operand(e.Arg, byOperator, true) + either(e.Negated, " IS NOT ", " IS ") + truth)
	case *plan.Same:
		return p.group("NOT " + p.infix(e.Left, "IS DISTINCT FROM", e.Right))
	case *plan.Case:
		return p.choice("", e, func(condition plan.Expr) plan.Expr { return condition })
	case *plan.Coalesce:
		return "COALESCE(" + p.list(e.Args) + ")"
	case *plan.Let:
		return p.let(e)
	case *plan.Quantified:
		return p.group(fmt.Sprintf("%s %s %s (%s)", p.operand(e.Left, byOperator, true), p.operatorName(e.Op),
			either(e.All, "ALL", "ANY"), p.choices(e.Array)))
	case *plan.MakeArray:
		return "ARRAY[" + p.list(e.Args) + "]" + either(len(e.Args) == 0, "::"+TypeName(p.env, e.T, types.NoMod), "")
	case *plan.MakeRow:
		return p.row(e)
	case *plan.Field:
		return "(" + p.expr(e.Arg) + ")." + fieldName(e)
	case *plan.Subscript:
		return p.subscript(e)
	case *plan.Subquery:
		return p.subquery(e)
	}
	return fmt.Sprintf("%T", e)
}

func either[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func (p *printer) each(exprs []plan.Expr) []string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = p.expr(e)
	}
	return texts
}

func (p *printer) list(exprs []plan.Expr) string { return strings.Join(p.each(exprs), ", ") }

func (p *printer) infix(left plan.Expr, operator string, right plan.Expr) string {
	rank := operatorBinding(operator)
	return p.group(p.operand(left, rank, true) + " " + operator + " " + p.operand(right, rank, false))
}

// choices writes the constants of an IN list one by one, as PostgreSQL does outside EXPLAIN.
func (p *printer) choices(e plan.Expr) string {
	if cast, ok := e.(*plan.Cast); ok && cast.T.Order != nil {
		return p.choices(cast.Arg)
	} else if ok && cast.Collate == nil && p.subplan == nil && bindingOf(cast.Arg) == atom {
		return p.group(p.choices(cast.Arg)) + "::" + TypeName(p.env, cast.T, cast.Mod)
	}
	constant, ok := e.(*plan.Const)
	if !ok || p.subplan != nil || constant.Value.IsNull() {
		return p.expr(e)
	}
	array, list := types.As[*types.Array](constant.Value), &plan.MakeArray{T: constant.T}
	for _, value := range array.Values {
		list.Args = append(list.Args, &plan.Const{Value: value, T: constant.T.Elem})
	}
	return p.expr(list)
}

func (p *printer) logic(e *plan.Logic) string {
	texts := make([]string, len(e.Args))
	for i, arg := range e.Args {
		texts[i] = p.operand(arg, bindingOf(e), false)
	}
	return p.group(strings.Join(texts, either(e.Or, " OR ", " AND ")))
}

func (p *printer) column(column *plan.Column) string {
	if text, found := p.texts[column]; found {
		return text
	}
	if p.qualify && column.Qualifier != "" && column.Qualifier != p.own {
		return syntax.QuoteName(column.Qualifier) + "." + syntax.QuoteName(column.Name)
	}
	return syntax.QuoteName(column.Name)
}

// TypeName spells a type so that the session reads it back the same. It avoids "character", which
// without a length would mean character(1).
func TypeName(env types.Env, t *types.Type, mod types.Mod) string {
	if t = t.Uncollated(); types.ByOID(t.OID) == nil || t.Extension != "" {
		if name, found := env.ObjectName(types.Regtype, t.OID); found {
			return name
		}
	}
	return t.Spell(mod)
}

// constant leaves bare only what the grammar would read back as the same type.
func (p *printer) constant(e *plan.Const, mod types.Mod) string {
	text := "NULL"
	if !e.Value.IsNull() {
		text = e.T.Text(p.env, e.Value)
		unsigned := text != "" && text[0] >= '0' && text[0] <= '9'
		switch {
		case e.T == types.Bool:
			return strconv.FormatBool(e.Value.Bool())
		case unsigned && mod == types.NoMod &&
			(e.T == types.Int4 || e.T == types.Numeric && strings.Contains(text, ".")):
			return text
		}
		text = "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	if e.T == types.Unknown {
		return text
	}
	return text + "::" + TypeName(p.env, e.T, mod)
}

func (p *printer) cast(e *plan.Cast) string {
	if e.Collate != nil {
		name, _ := p.env.ObjectName(types.Regcollation, types.OID(e.Collate.ID))
		return p.group(p.operand(e.Arg, atom, true) + " COLLATE " + name)
	}
	if e.T.Order != nil || e.Arg.Type().Order != nil {
		return p.expr(e.Arg) // the collation follows from the operands
	}
	if e.Keyword != "" {
		return e.Keyword + either(e.Mod == types.NoMod, "", fmt.Sprintf("(%d)", e.Mod))
	}
	if constant, ok := e.Arg.(*plan.Const); ok && constant.T == e.T {
		return p.constant(constant, e.Mod)
	}
	if e.Implicit && e.T == e.Arg.Type() && e.T.Constrained() {
		return p.expr(e.Arg) // only a check
	}
	return p.group(p.operand(e.Arg, atom, true)) + "::" + TypeName(p.env, e.T, e.Mod)
}

func (p *printer) call(f *builtin.Function, args []plan.Expr) string {
	switch {
	case f.ID != 0:
		if name, found := p.env.ObjectName(types.Regproc, f.ID); found {
			return name + "(" + p.list(args) + ")"
		}
	case f.Result != nil && f.Result.Range != nil && f.Name == f.Result.Name: // a constructor
		return TypeName(p.env, f.Result, types.NoMod) + "(" + p.list(args) + ")"
	case f.IsOperator() && len(args) == 1:
		return p.group(p.operatorName(f) + " " + p.operand(args[0], byOperator, false))
	case f.IsOperator():
		return p.infix(args[0], p.operatorName(f), args[1])
	case f.Name == "greatest" || f.Name == "least":
		return strings.ToUpper(f.Name) + "(" + p.list(args) + ")"
	case f.Name == "current_user" || f.Name == "session_user":
		return strings.ToUpper(f.Name)
	case f.Name == "extract":
		if unit, ok := args[0].(*plan.Const); ok && syntax.QuoteName(unit.Value.Text()) == unit.Value.Text() {
			return "EXTRACT(" + unit.Value.Text() + " FROM " + p.expr(args[1]) + ")"
		}
	}
	return p.functionName(f) + "(" + p.list(args) + ")"
}

// qualifier is empty, or the schema and the dot that a built-in function's name needs.
func (p *printer) qualifier(f *builtin.Function) string {
	if f.Extension == "" {
		return either(f.Schema == "", "", f.Schema+".")
	}
	schema := p.env.ExtensionQualifier(f.Extension)
	return either(schema == "", "", syntax.QuoteName(schema)+".")
}

func (p *printer) functionName(f *builtin.Function) string {
	return p.qualifier(f) + syntax.QuoteName(f.Name)
}

func (p *printer) operatorName(f *builtin.Function) string {
	if qualifier := p.qualifier(f); qualifier != "" {
		return "OPERATOR(" + qualifier + f.Name + ")"
	}
	return f.Name
}

func (p *printer) syntax(e *plan.Call) string {
	operands := []any{TypeName(p.env, e.T, e.Func.Syntax.Mod)}
	for i, arg := range e.Args {
		if constant, is := arg.(*plan.Const); is && i == e.Func.Syntax.Typed-1 && !constant.Value.IsNull() {
			arg = &plan.Const{Value: types.Of(constant.T.Text(p.env, constant.Value)), T: types.Unknown}
		}
		operands = append(operands, p.operand(arg, bySum, true))
	}
	return fmt.Sprintf(e.Func.Syntax.Format, operands...)
}

func (p *printer) choice(subject string, e *plan.Case, shown func(condition plan.Expr) plan.Expr) string {
	var text strings.Builder
	text.WriteString("CASE " + subject)
	for _, when := range e.Whens {
		text.WriteString("WHEN " + p.expr(shown(when.If)) + " THEN " + p.expr(when.Then) + " ")
	}
	return text.String() + "ELSE " + p.expr(e.Else) + " END"
}

// let finds its way back to NULLIF or to a CASE with a subject, since those compute the value once.
func (p *printer) let(e *plan.Let) string {
	value := p.expr(e.Value)
	comparand := func(condition plan.Expr) plan.Expr {
		if call, ok := condition.(*plan.Call); ok && call.Func.Name == "=" && uncast(call.Args[0]) == e.Column {
			return call.Args[1]
		}
		return nil
	}
	choice, isCase := e.Body.(*plan.Case)
	switch {
	case !isCase || slices.ContainsFunc(choice.Whens, func(when plan.When) bool { return comparand(when.If) == nil }):
		p.texts[e.Column] = either(len(value) > maxRepeatedBytes, "...",
			either(p.pretty && bindingOf(e.Value) != atom, "("+value+")", value))
		return p.expr(e.Body)
	case choice.Else == e.Column:
		return "NULLIF(" + value + ", " + p.expr(comparand(choice.Whens[0].If)) + ")"
	}
	return p.choice(value+" ", choice, comparand)
}

func uncast(e plan.Expr) plan.Expr {
	if cast, ok := e.(*plan.Cast); ok {
		return cast.Arg
	}
	return e
}

func (p *printer) row(e *plan.MakeRow) string {
	if e.T == nil {
		return "ROW(" + p.list(e.Args) + ")"
	}
	if alias := wholeRowOf(e); alias != "" {
		return syntax.QuoteName(alias) + ".*"
	}
	return "ROW(" + p.list(e.Args) + ")::" + TypeName(p.env, e.T, types.NoMod)
}

// wholeRowOf gives the alias of the relation whose columns a row is made of, or "".
func wholeRowOf(row *plan.MakeRow) (alias string) {
	for i, arg := range row.Args {
		column, isColumn := arg.(*plan.Column)
		if !isColumn || column.Table != row.T.OID || int(column.ID) != row.T.Attributes[i].ID ||
			i > 0 && column.Qualifier != alias {
			return ""
		}
		alias = column.Qualifier
	}
	return alias
}

func fieldName(e *plan.Field) string {
	if fields := e.Arg.Type().Fields; e.Index < len(fields) {
		return syntax.QuoteName(fields[e.Index].Name)
	}
	switch arg := e.Arg.(type) {
	case *plan.MakeRow:
		return syntax.QuoteName(arg.Fields[e.Index].Name)
	case *plan.Call:
		if e.Index < len(arg.Func.Columns) {
			return syntax.QuoteName(arg.Func.Columns[e.Index].Name)
		}
	}
	return "f" + strconv.Itoa(e.Index+1)
}

func (p *printer) subscript(e *plan.Subscript) string {
	var text strings.Builder
	_, isColumn := e.Array.(*plan.Column)
	text.WriteString(either(isColumn, "", "(") + p.expr(e.Array) + either(isColumn, "", ")"))
	for d, upper := range e.Upper {
		text.WriteString("[")
		if len(e.Lower) > 0 {
			text.WriteString(p.expr(e.Lower[d]) + ":")
		}
		text.WriteString(p.expr(upper) + "]")
	}
	if e.Assign != nil {
		text.WriteString(" := " + p.expr(e.Assign))
	}
	return text.String()
}

func (p *printer) subquery(e *plan.Subquery) string {
	name := "SubPlan"
	if p.subplan != nil {
		name = p.subplan(e)
	}
	switch e.Kind {
	case plan.Exists:
		return "EXISTS(" + name + ")"
	case plan.AllValues:
		return "ARRAY(" + name + ")"
	case plan.AnyRow:
		for i, column := range e.Plan.Output() {
			p.texts[column] = fmt.Sprintf("(%s%s).col%d", either(len(e.Keys) > 0, "hashed ", ""), name, i+1)
		}
		return "(ANY " + p.expr(e.Test) + ")"
	}
	return "(" + name + ")"
}

func (p *printer) sortKeys(keys []plan.SortKey) []string {
	texts := make([]string, len(keys))
	for i, key := range keys {
		texts[i] = p.expr(key.Expr) + either(key.Descending, " DESC", "")
		if key.NullsFirst != key.Descending {
			texts[i] += either(key.NullsFirst, " NULLS FIRST", " NULLS LAST")
		}
	}
	return texts
}

func (p *printer) funcCall(call plan.FuncCall) string {
	args, order := call.Args, "ORDER BY "+strings.Join(p.sortKeys(call.Order), ", ")
	text := p.functionName(call.Func) + "(" + either(call.Distinct, "DISTINCT ", "")
	switch {
	case call.Func.OrderedSet:
		text += p.list(call.DirectArgs()) + ") WITHIN GROUP (" + order + ")"
	case len(args) == 0 && call.Func.Aggregate != nil:
		text += "*)"
	default:
		text += p.list(args) + either(len(call.Order) > 0, " "+order, "") + ")"
	}
	if call.Filter != nil {
		text += " FILTER (WHERE " + p.expr(call.Filter) + ")"
	}
	return text
}
