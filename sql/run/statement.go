package run

import (
	"cmp"
	"slices"
	"time"
	"unicode/utf8"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/settings"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
)

// Statement is one statement of a text, on its way to being run once or many times. It is parsed only
// when needed: a query whose plan is cached never is.
type Statement struct {
	// text is all that the client sent, and source the statement within it. source is nil if the
	// text has no statement.
	text   string
	source *syntax.Source
	parsed *syntax.Parsed
	// kind is known once the statement is parsed. It stays nil for one that is not supported.
	kind *Kind
	// variablesVersion is that of the runner's variables when the statement was parsed.
	variablesVersion uint64
	// inner is set for the query within a PREPARE, a DECLARE or an EXPLAIN, and stands in for parsed.
	inner *pg.Node
	// forCursor has a query tell where its rows are.
	forCursor bool

	// body is set for a statement of a routine's.
	body *bind.Body
	// params are the types of the parameters. Until the statement is described, nil is to be inferred.
	params []*types.Type
	// simple marks a statement of the simple protocol. It takes no parameters and runs once, so its
	// literals may be lifted out of the plan, into arguments.
	simple   bool
	literals []types.Value

	// plan is the plan last used, and nil for a statement that is not a query.
	plan *queryPlan
	// formats are those under which the statement was first planned. It is always bound under them, so
	// that its constants keep their meaning.
	formats *settings.Formats
	// preparedAt is what its constants such as 'now' mean. It is zero for a simple statement.
	preparedAt time.Time
	// Once the statement is described, its parameters and columns hold: clients rely on them.
	described bool
	columns   []*plan.Column
}

// NewStatement takes a text of at most one statement. A parameter whose type is missing or nil is inferred.
func NewStatement(text string, params []*types.Type) (*Statement, error) {
	if err := types.CheckText(text); err != nil {
		return nil, err
	}
	sources, err := syntax.Split(text)
	switch {
	case err != nil:
		return nil, err
	case len(sources) > 1:
		return nil, pgerr.New(pgerr.SyntaxError, "cannot insert multiple commands into a prepared statement")
	case len(sources) == 0:
		return &Statement{text: text, params: params}, nil
	}
	return &Statement{text: text, source: &sources[0], params: params}, nil
}

// Simple is one of the statements of a text that has no parameters, and is to run once.
func Simple(text string, source *syntax.Source) Statement {
	return Statement{text: text, source: source, simple: true}
}

// Text is all the text that the statement came in.
func (st *Statement) Text() string { return st.text }

// Empty reports whether the text has no statement.
func (st *Statement) Empty() bool { return st.source == nil }

// Params are the types of a prepared statement's parameters.
func (st *Statement) Params() []*types.Type { return st.params }

// Columns are a prepared statement's result, or nil if it returns no rows.
func (st *Statement) Columns() []*plan.Column { return st.columns }

// Literals are the arguments to run a prepared [Simple] statement with.
func (st *Statement) Literals() []types.Value { return st.literals }

// IsQuery reports whether a prepared statement has a plan, and so can be started and read in parts.
func (st *Statement) IsQuery() bool { return st.plan != nil && st.plan.Procedure == nil }

// Writes reports whether a prepared query changes or locks rows.
func (st *Statement) Writes() bool { return st.plan.Writes }

// Command names a parsed statement as its command tag does.
func (st *Statement) Command() string { return st.parsed.Statement.Command() }

// Node returns the parsed statement if it is of PostgreSQL's grammar, and otherwise nil.
func (st *Statement) Node() *pg.Node {
	if st.inner != nil || st.parsed == nil {
		return st.inner
	}
	if standard, ok := st.parsed.Statement.(*syntax.Standard); ok {
		return standard.Node
	}
	return nil
}

// Bytes estimates what a prepared statement holds: its text, its tokens, its tree and its plan.
func (st *Statement) Bytes() int {
	const ownBytes = 512
	bytes := ownBytes + len(st.text)
	if st.source != nil {
		bytes += st.source.TokenBytes()
	}
	if st.parsed != nil {
		bytes += st.source.ParseBytes()
	}
	if st.plan != nil {
		bytes += st.plan.bytes
	}
	return bytes
}

// Dormant is a copy of a client's statement that holds only its text and what the client was told
// of it. It must be woken before any use.
func (st *Statement) Dormant() *Statement {
	bare := *st
	bare.source, bare.parsed, bare.plan = nil, nil, nil
	return &bare
}

// Wake readies a dormant statement to be parsed and planned anew.
func (st *Statement) Wake() error {
	fresh, err := NewStatement(st.text, nil)
	if err == nil {
		st.source = fresh.source
	}
	return err
}

// Parse parses a statement, unless it has been already.
func (f *Frame) Parse(st *Statement) error {
	r := f.runner
	if st.Empty() || st.inner != nil || st.parsed != nil && !r.variables.changedFor(st) {
		return nil
	}
	st.plan = nil
	parsed, err := r.parse(st.source)
	st.parsed = parsed
	if err != nil {
		return err
	}
	st.kind, st.variablesVersion = r.shared.Features.kindOf(parsed.Statement), r.variables.version
	return nil
}

func (r *Runner) parse(source *syntax.Source) (*syntax.Parsed, error) {
	if parsed := r.plans.controls[source.Text]; parsed != nil {
		return parsed, nil
	}
	if err := r.payForTree(source.ParseBytes()); err != nil {
		if r.root.Context().Err() != nil {
			return nil, err
		}
		tooLong := pgerr.From(err).
			WithHint("The statement is too long. Send bulk data with COPY, or in several statements.")
		return nil, cmp.Or(source.CheckDepth(), error(tooLong)) // no amount of memory would help one that is too deep
	}
	parsed, err := source.Parse(r.variables.values)
	if err != nil {
		return nil, err
	}
	if standard, ok := parsed.Statement.(*syntax.Standard); ok {
		if standard.Node.GetTransactionStmt() != nil && !source.UsesVariables {
			r.plans.addControl(source.Text, parsed)
		}
		if isSelectInto(standard.Node) {
			parsed.Statement = selectIntoAsCreate(standard)
		}
	}
	return parsed, nil
}

// payForTree waits its turn, unless the message holds memory that others may be waiting for.
func (r *Runner) payForTree(bytes int) error {
	if r.parsing.Held() > workspaceBytes {
		return r.parsing.Grow(bytes)
	}
	return r.parsing.Queue(r.root.Context(), bytes)
}

// CheckSyntax finds a syntax error ahead of the statement's turn. One with variables has to wait, as
// the statements before it may set them.
func (f *Frame) CheckSyntax(st *Statement) error {
	if st.source.UsesVariables || f.runner.plans.knowsShape(st) {
		return nil
	}
	return f.Parse(st)
}

// PrepareWithin prepares the query that a statement contains, which shares its parameters.
func (f *Frame) PrepareWithin(outer *Statement, query *pg.Node) (*Statement, error) {
	return f.prepareInner(outer, Statement{inner: query, params: outer.params, simple: outer.simple})
}

// DescribeWithin is PrepareWithin for a query that will not run, and so keeps no locks.
func (f *Frame) DescribeWithin(outer *Statement, query *pg.Node) (*Statement, error) {
	defer f.Txn().RollbackTo(f.Txn().Savepoint())
	return f.PrepareWithin(outer, query)
}

// PrepareApart prepares the query that a statement contains, with parameters of its own.
func (f *Frame) PrepareApart(outer *Statement, query *pg.Node, params []*types.Type) (*Statement, error) {
	return f.prepareInner(outer, Statement{inner: query, params: params})
}

// prepareInner completes a statement that has its query and parameters.
func (f *Frame) prepareInner(outer *Statement, st Statement) (*Statement, error) {
	inner := &syntax.Standard{Node: st.inner}
	st.kind = f.runner.shared.Features.kindOf(inner)
	if st.kind != planned || isSelectInto(st.inner) && outer.Node().GetDeclareCursorStmt() == nil {
		return nil, pgerr.Unsupported("%s inside %s", inner.Command(), outer.Command())
	}
	st.text, st.source, st.parsed = outer.text, outer.source.Clone(), outer.parsed
	if outer.body != nil {
		st.body = &bind.Body{Variables: outer.body.Variables}
	}
	return &st, f.Prepare(&st)
}

func isSelectInto(node *pg.Node) bool {
	query := node.GetSelectStmt()
	return query != nil && leftmost(query).IntoClause != nil
}

func leftmost(query *pg.SelectStmt) *pg.SelectStmt {
	for query.Larg != nil {
		query = query.Larg
	}
	return query
}

// selectIntoAsCreate rewrites SELECT INTO as the CREATE TABLE AS that it means.
func selectIntoAsCreate(stmt *syntax.Standard) *syntax.Standard {
	first := leftmost(stmt.Node.GetSelectStmt())
	create := &pg.Node_CreateTableAsStmt{CreateTableAsStmt: &pg.CreateTableAsStmt{
		Query: stmt.Node, Into: first.IntoClause, Objtype: pg.ObjectType_OBJECT_TABLE, IsSelectInto: true,
	}}
	first.IntoClause = nil
	return &syntax.Standard{Node: &pg.Node{Node: create}, SQL: stmt.SQL}
}

// EndsFailure reports whether a parsed statement may run in a failed transaction block.
func (st *Statement) EndsFailure() bool {
	kind := st.Node().GetTransactionStmt().GetKind()
	return st.source == nil || kind == pg.TransactionStmtKind_TRANS_STMT_COMMIT ||
		kind == pg.TransactionStmtKind_TRANS_STMT_ROLLBACK || kind == pg.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO
}

// Locate turns an error's byte position in the parsed statement into the client's: a count of
// characters from the start of its text.
func (st *Statement) Locate(err error) error {
	if err == nil {
		return nil
	}
	failure := pgerr.From(write.Error(err))
	if failure.Position > 0 && st.source != nil {
		offset := failure.Position - 1
		if st.parsed != nil {
			offset = st.parsed.ClientOffset(offset)
		}
		failure.Position = utf8.RuneCountInString(st.text[:min(st.source.Offset+offset, len(st.text))]) + 1
	}
	return failure
}

// WithoutPosition is for an error that points into some other text than the client's.
func WithoutPosition(err error) *pgerr.Error {
	bare := pgerr.From(write.Error(err))
	bare.Position = 0
	return bare
}

// RequireSameColumns refuses a result that is no longer the one that the client was told of.
func RequireSameColumns(now, described []*plan.Column) error {
	same := slices.EqualFunc(now, described, func(a, b *plan.Column) bool {
		return a == b || a.T.OID == b.T.OID && a.Mod == b.Mod && a.Name == b.Name
	})
	if same {
		return nil
	}
	err := pgerr.New(pgerr.FeatureNotSupported, "cached plan must not change result type")
	err.Routine = "RevalidateCachedQuery" // by which JDBC knows to prepare again
	return err
}
