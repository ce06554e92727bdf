// Package bind turns a syntax tree into a typed plan. It resolves names, picks overloads, inserts
// casts, takes table locks, checks privileges (privilege.go) and applies policies (policy.go).
//
// Nearly every step can fail, so inside the package an error travels as a panic that only the
// exported functions recover, as in Go's own parser.
package bind

import (
	"context"
	"slices"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// Options adjust how a statement is bound.
type Options struct {
	// ParamTypes are the types that the client declared. Nil entries, and any beyond, are inferred.
	ParamTypes []*types.Type
	// LiftLiterals turns into parameters those literals on which the plan's shape cannot depend.
	LiftLiterals bool
	// Now, unless it is zero, is the time that constants such as 'now' and 'today' mean. Otherwise
	// they are read each time that the plan runs.
	Now time.Time
	// Places asks for [plan.Statement.Places].
	Places bool
	Body
}

// Statement binds a SELECT, INSERT, UPDATE, DELETE, MERGE or CALL.
func Statement(session Resolver, node *pg.Node, options Options) (statement *plan.Statement, err error) {
	defer catch(&err)
	b := newBinder(session)
	b.params, b.now = slices.Clone(options.ParamTypes), options.Now
	b.allowParams = !options.LiftLiterals
	b.lifting = options.LiftLiterals && len(options.ParamTypes) == 0
	b.returns, b.wantedRows = options.Returns, options.Limit
	if options.Places {
		b.cursorQuery = node.GetSelectStmt()
	}
	return b.inBody(options.Body).statement(node), nil
}

// Scalar binds an expression that stands alone, such as a variable's value or an argument of
// EXECUTE. Unless want is nil, the value is cast to it as for an assignment.
func Scalar(session Resolver, node *pg.Node, want *types.Type) (e plan.Expr, err error) {
	defer catch(&err)
	b := newBinder(session)
	const clause = "this expression"
	e = b.expr(node, newScope(nil).in(clause))
	if want == nil {
		return b.known(e), nil
	}
	return b.require(e, want, clause, location(node)), nil
}

// Assign casts an expression for storing in a column.
func Assign(session Resolver, e plan.Expr, column *catalog.Column) (assigned plan.Expr, err error) {
	defer catch(&err)
	return newBinder(session).assign(e, column, nowhere), nil
}

// binder binds one text: the statement itself, or a view or default that it uses.
type binder struct {
	*progress
	// role is whose privileges count: the session's, or inside a view its owner's.
	role catalog.OID
	// database, unless it is zero, has the locale in place of the session's.
	database catalog.OID
	// frozen, while binding stored text, is what its names meant when it was written.
	frozen []catalog.FrozenName
	stored bool
	// variables, returns and wantedRows are those of a routine's statement: see [Body].
	variables  Variables
	returns    *builtin.Function
	wantedRows int64
	// mentions, if set, collects the names that the text uses, so that it can be stored.
	mentions *mentions
	// renamer, if set, writes today's names into the syntax tree.
	renamer *renamer
	// readings, while either is set, has the values that each string literal has been read as.
	readings map[*pg.A_Const][]*plan.Const

	// openViews are the views being expanded around this text.
	openViews []catalog.OID

	allowParams, lifting bool
}

// progress is what all the binders of one statement share.
type progress struct {
	session Resolver
	// depth is that of the recursion, and steps counts the times that it has gone deeper.
	depth, steps int
	writes       bool
	locks        []plan.TableLock
	locked       map[plan.TableLock]bool
	// cursorQuery is the statement, if it is to have places.
	cursorQuery *pg.SelectStmt
	places      []catalog.OID
	// procedure is the call of a user's procedure that the statement is, if it is one.
	procedure *plan.Call
	// inlines lets functions' bodies take the place of their calls, and openRoutines are those being put in.
	inlines, seesComputedIndex bool
	openRoutines               []catalog.OID
	// neverRuns waives privileges and policies, when a text is bound only to be stored, described or written out again.
	neverRuns bool
	// defersDenial keeps the first missing privilege in denial, so that a statement's other faults are told first.
	defersDenial bool
	denial       error
	// invoker is whose rights count in a security_invoker view.
	invoker catalog.OID
	// unreadable has the columns that the text may not name, each with the error.
	unreadable map[*plan.Column]error
	// openPolicies are the tables whose policies are being bound.
	openPolicies []catalog.OID
	// now and dateStyle, if set, take the place of the session's in reading constants. readClock says
	// that a constant has depended on the time.
	now       time.Time
	dateStyle string
	readClock bool

	params   []*types.Type
	literals []plan.Literal
	// paramUses are patched at the end, as a parameter's type may be inferred after its first use.
	paramUses []*plan.Param
	// spellings has the source of each literal whose type is still unknown.
	spellings map[plan.Expr]*pg.A_Const
	// used marks the columns that the statement names.
	used plan.ColumnSet
	// rowFields describes the columns that hold row values.
	rowFields map[*plan.Column][]types.Field
	// guards has the guard, which may be nil, of each type that has been asked about.
	guards map[types.OID]*plan.Guard
}

func newBinder(session Resolver) *binder {
	b := &binder{progress: &progress{
		session:   session,
		spellings: map[plan.Expr]*pg.A_Const{},
		used:      plan.ColumnSet{},
		locked:    map[plan.TableLock]bool{},
		rowFields: map[*plan.Column][]types.Field{},
	}}
	if session != nil {
		b.role, b.invoker = session.Role(), session.Role()
	}
	return b
}

func (b *binder) statement(node *pg.Node) *plan.Statement {
	b.inlines, b.defersDenial = b.renamer == nil, true
	result := b.wholeQuery(node)
	b.settleParams()
	check(b.denial, nowhere)
	return &plan.Statement{
		Root: result.node, Command: command(node), Columns: result.columns, Places: b.places, Procedure: b.procedure,
		Writes: b.writes, Locks: b.locks, Params: b.params, Literals: b.literals, Dated: b.readClock && !b.now.IsZero(),
	}
}

// placement is where a query stands, which decides what it may do.
type placement uint8

const (
	asSubquery  placement = iota
	asStatement           // its WITH may write, and its literals may be lifted
	asOperand             // of UNION or INSERT, which will give its untyped literals their types
)

// output is a bound query.
type output struct {
	node plan.Node
	// columns are node's output, or nil for a write without RETURNING.
	columns []*plan.Column
	// untyped has, for a query bound asOperand, the literal that stands in place of a column.
	untyped map[*plan.Column]plan.Expr
	// from has the items of a query that is a single SELECT.
	from *scope
}

// values are the output's columns as expressions, with untyped literals still open to coercion.
func (o output) values() []plan.Expr {
	values := exprsOf(o.columns)
	for i, column := range o.columns {
		if literal, found := o.untyped[column]; found {
			values[i] = literal
		}
	}
	return values
}

func (b *binder) query(node *pg.Node, outer *scope, place placement) output {
	switch n := node.GetNode().(type) {
	case *pg.Node_SelectStmt:
		return b.selectStmt(n.SelectStmt, outer, place)
	case *pg.Node_InsertStmt:
		return b.with(n.InsertStmt.WithClause, outer, place, func(s *scope) output { return b.insert(n.InsertStmt, s) })
	case *pg.Node_UpdateStmt:
		return b.with(n.UpdateStmt.WithClause, outer, place, func(s *scope) output { return b.update(n.UpdateStmt, s) })
	case *pg.Node_DeleteStmt:
		return b.with(n.DeleteStmt.WithClause, outer, place, func(s *scope) output { return b.delete(n.DeleteStmt, s) })
	case *pg.Node_MergeStmt:
		if n.MergeStmt.WithClause.GetRecursive() {
			fail(pgerr.SyntaxError, nowhere, "WITH RECURSIVE is not supported for MERGE statement")
		}
		return b.with(n.MergeStmt.WithClause, outer, place, func(s *scope) output { return b.merge(n.MergeStmt, s) })
	case *pg.Node_CallStmt:
		return b.callProcedure(n.CallStmt.Funccall)
	}
	panic(failure{pgerr.Unsupported("%s as a query", command(node))})
}

func command(node *pg.Node) string {
	return (&syntax.Standard{Node: node}).Command()
}

// maxDepth bounds the binder's recursion. The lexer bounds each text, but views stack texts.
const maxDepth = 10_000

// descend is paired with a deferred ascend.
func (b *binder) descend() {
	b.depth++
	if b.depth > maxDepth {
		fail(pgerr.StatementTooComplex, nowhere, "the statement and its views nest more than %d levels deep", maxDepth)
	}
	// Views that each name another twice make a tree that no text has been charged for.
	const stepsPerLook, bytesPerStep = 1 << 10, 400
	b.steps++
	if b.steps%stepsPerLook == 0 && b.session != nil {
		b.checkCancelled()
		check(valuesize.Check(b.steps*bytesPerStep), nowhere)
	}
}

func (b *binder) checkCancelled() {
	if b.session != nil {
		check(context.Cause(b.session.Context()), nowhere)
	}
}

func (b *binder) ascend() { b.depth-- }
