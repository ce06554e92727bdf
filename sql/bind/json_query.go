package bind

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/datatype/jsonpath"
	"github.com/freshetdb/freshet/sql/datatype/jsonpath/sqljson"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// passing is the variables of a PASSING clause.
type passing struct {
	names  []string
	values []plan.Expr
}

func (b *binder) passing(arguments []*pg.Node, s *scope) (p passing) {
	for _, node := range arguments {
		argument := node.GetJsonArgument()
		p.names, p.values = append(p.names, argument.Name), append(p.values, b.jsonOperand(argument.Val, s))
	}
	return p
}

// volatility is that of a search with a path, which may be nil if it is not known yet.
func (p passing) volatility(path *jsonpath.Path) builtin.Volatility {
	if path == nil || path.NeedsZone(func(name string) *types.Type {
		if i := slices.Index(p.names, name); i >= 0 {
			return p.values[i].Type()
		}
		return nil
	}) {
		return builtin.Zoned
	}
	return builtin.Immutable
}

func constantPath(e plan.Expr) *jsonpath.Path {
	constant, is := e.(*plan.Const)
	if !is || constant.Value.IsNull() {
		return nil
	}
	path, err := jsonpath.Load(constant.Value.Text())
	check(err, nowhere)
	return path
}

var (
	jsonOps = map[pg.JsonExprOp]sqljson.Op{
		pg.JsonExprOp_JSON_EXISTS_OP: sqljson.Exists, pg.JsonExprOp_JSON_VALUE_OP: sqljson.Value,
		pg.JsonExprOp_JSON_QUERY_OP: sqljson.JSON,
	}
	usualResults = map[sqljson.Op]*types.Type{
		sqljson.Exists: types.Bool, sqljson.Value: types.Text, sqljson.JSON: types.JSONB,
	}
	jsonWrappers = map[pg.JsonWrapper]sqljson.Wrapper{
		pg.JsonWrapper_JSW_CONDITIONAL: sqljson.IfSeveral, pg.JsonWrapper_JSW_UNCONDITIONAL: sqljson.Always,
	}
	// allowedBehaviors has the usual behaviour first.
	allowedBehaviors = map[sqljson.Op][]sqljson.Behavior{
		sqljson.Exists: {sqljson.GiveFalse, sqljson.GiveTrue, sqljson.GiveUnknown, sqljson.RaiseError},
		sqljson.Value:  {sqljson.GiveNull, sqljson.GiveDefault, sqljson.RaiseError},
		sqljson.JSON: {
			sqljson.GiveNull, sqljson.GiveEmptyArray, sqljson.GiveEmptyObject, sqljson.GiveDefault, sqljson.RaiseError,
		},
	}
)

// jsonFunction binds JSON_EXISTS, JSON_VALUE or JSON_QUERY.
func (b *binder) jsonFunction(node *pg.JsonFuncExpr, s *scope) plan.Expr {
	if node.Op == pg.JsonExprOp_JSON_VALUE_OP && hasFormat(node.Output.GetReturning().GetFormat()) {
		fail(pgerr.SyntaxError, node.Location, "cannot specify FORMAT JSON in RETURNING clause of JSON_VALUE()")
	}
	document, written := b.jsonDocument(node.ContextItem, types.JSONB, s), b.expr(node.Pathspec, s)
	path := b.coerce(written, jsonpath.Type, types.NoMod, builtin.Explicit)
	if path == nil {
		fail(pgerr.DatatypeMismatch, location(node.Pathspec),
			"JSON path expression must be of type jsonpath, not of type %s", written.Type())
	}
	result, mod := b.jsonOutput(node.Output, usualResults[jsonOps[node.Op]])
	return b.jsonQuery(node, jsonSearch{document, path, b.passing(node.Passing, s), result, mod}, s)
}

// jsonSearch is the parts of a query function in which a column of JSON_TABLE differs.
type jsonSearch struct {
	document, path plan.Expr
	variables      passing
	result         *types.Type
	mod            types.Mod
}

// jsonQuery binds the clauses that follow RETURNING.
func (b *binder) jsonQuery(node *pg.JsonFuncExpr, search jsonSearch, s *scope) plan.Expr {
	q := &sqljson.Query{
		Op: jsonOps[node.Op], Variables: search.variables.names, Result: search.result, Mod: search.mod,
		Wrapper: jsonWrappers[node.Wrapper], OmitQuotes: node.Quotes == pg.JsonQuotes_JS_QUOTES_OMIT,
		Guard: b.guard(search.result), Column: node.ColumnName,
	}
	if q.OmitQuotes && q.Wrapper != sqljson.Never {
		fail(pgerr.SyntaxError, node.Location,
			"SQL/JSON QUOTES behavior must not be specified when WITH WRAPPER is used")
	}
	q.OnEmpty, q.OnError = readBehavior(q.Op, node.OnEmpty, "EMPTY"), readBehavior(q.Op, node.OnError, "ERROR")
	args := append([]plan.Expr{search.document, search.path}, search.variables.values...)
	for _, behavior := range []*pg.JsonBehavior{node.OnEmpty, node.OnError} {
		if behavior.GetBtype() == pg.JsonBehaviorType_JSON_BEHAVIOR_DEFAULT {
			args = append(args, b.jsonDefault(behavior.Expr, q, s))
		}
	}
	function := q.Function()
	function.Syntax = &builtin.Syntax{Format: querySyntax(q), Typed: 2, Mod: q.Mod}
	path := constantPath(search.path)
	function.Volatility = max(function.Volatility, search.variables.volatility(path))
	function.ConvertsTimes = path == nil || path.ReadsTimes || textVaries(q.Result) ||
		slices.ContainsFunc(typesOf(search.variables.values), textVaries)
	return &plan.Call{Func: function, Args: args, T: q.Result}
}

func readBehavior(op sqljson.Op, node *pg.JsonBehavior, event string) sqljson.Behavior {
	allowed := allowedBehaviors[op]
	if node == nil {
		return allowed[0]
	}
	name := strings.TrimPrefix(node.Btype.String(), "JSON_BEHAVIOR_")
	behavior := sqljson.Behavior(strings.ReplaceAll(name, "_", " "))
	if !slices.Contains(allowed, behavior) {
		names := mapped(allowed, func(b sqljson.Behavior) string { return string(b) })
		panic(problem(pgerr.SyntaxError, node.Location, "invalid ON %s behavior", event).
			hint("%s takes one of %s.", op, strings.Join(names, ", ")))
	}
	return behavior
}

// jsonDefault gives a DEFAULT the type of the result. A value of jsonb, and NULL, are converted when they are needed.
func (b *binder) jsonDefault(node *pg.Node, q *sqljson.Query, s *scope) plan.Expr {
	e, at := b.expr(node, s), location(node)
	if len(plan.Uses(e)) > 0 || plan.Contains(e, func(e plan.Expr) bool { _, is := e.(*plan.Subquery); return is }) {
		fail(pgerr.DatatypeMismatch, at,
			"can only specify a constant, non-aggregate function, or operator expression for DEFAULT")
	}
	if constant, is := e.(*plan.Const); is && constant.Value.IsNull() {
		return plan.Null(types.JSONB)
	}
	if e.Type() == types.JSONB {
		return e
	}
	context := builtin.Explicit
	if q.Result.Category == types.CategoryString || q.Result.Category == types.CategoryBits {
		context = builtin.Assignment // which refuses a text or a bit string that is too long
	}
	converted := b.coerce(e, q.Result, q.Mod, context)
	if converted == nil {
		fail(pgerr.CannotCoerce, at, "cannot cast behavior expression of type %s to %s", e.Type(), q.Result)
	}
	return converted
}

// querySyntax is the format that writes a query as PostgreSQL does.
func querySyntax(q *sqljson.Query) string {
	format, arg := string(q.Op)+"("+slot(0)+", "+slot(1), 2
	for i, name := range q.Variables {
		format += only(i == 0, " PASSING ") + only(i > 0, ", ") + slot(arg) + " AS " +
			strings.ReplaceAll(syntax.QuoteName(name), "%", "%%")
		arg++
	}
	format += only(q.Op != sqljson.Exists, " RETURNING %[1]s")
	if q.Op == sqljson.JSON {
		format += [...]string{" WITHOUT", " WITH CONDITIONAL", " WITH UNCONDITIONAL"}[q.Wrapper] + " WRAPPER" +
			only(q.OmitQuotes, " OMIT") + only(!q.OmitQuotes, " KEEP") + " QUOTES"
	}
	for i, behavior := range []sqljson.Behavior{q.OnEmpty, q.OnError} {
		if behavior == allowedBehaviors[q.Op][0] {
			continue
		}
		format += " " + string(behavior)
		if behavior == sqljson.GiveDefault {
			format += " " + slot(arg)
			arg++
		}
		format += [...]string{" ON EMPTY", " ON ERROR"}[i]
	}
	return format + ")"
}
