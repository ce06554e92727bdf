package sql

import (
	"cmp"
	"time"
	"unicode/utf8"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/write"
)

// statement is one statement of a client's text, on its way to being run once or many times. It is
// parsed only when needed: a query whose plan is cached never is.
type statement struct {
	// text is all that the client sent, and source the statement within it. source is nil if the
	// text has no statement.
	text   string
	source *syntax.Source
	parsed *syntax.Parsed
	// variablesVersion is that of the session's variables when the statement was parsed.
	variablesVersion uint64
	// inner is set for the query within a PREPARE, a DECLARE or an EXPLAIN, and stands in for parsed.
	inner *pg.Node

	// params are the types of the parameters. Until the statement is described, nil is to be inferred.
	params []*types.Type
	// simple marks a statement of the simple protocol. It takes no parameters and runs once, so its
	// literals may be lifted out of the plan, into arguments.
	simple   bool
	literals []types.Value

	// plan is the plan last used, and nil for a statement that is not a query.
	plan *queryPlan
	// Once the statement is described, its parameters and columns hold: clients rely on them.
	described bool
	columns   []*plan.Column

	prepared time.Time
	fromSQL  bool
	// keptBytes is the statement's share of the session's kept memory.
	keptBytes int
}

func (st *statement) parse(s *Session) error {
	if st.inner != nil || st.parsed != nil && !st.staleVariables(s) {
		return nil
	}
	st.plan = nil
	if st.parsed = s.plans.controls[st.source.Text]; st.parsed != nil {
		return nil
	}
	if err := s.parsing.Grow(st.source.ParseBytes()); err != nil {
		return cmp.Or(st.source.CheckDepth(), err) // no amount of memory would help one that is too deep
	}
	parsed, err := st.source.Parse(s.variables.values)
	st.parsed, st.variablesVersion = parsed, s.variables.version
	if st.node().GetTransactionStmt() != nil && !st.source.UsesVariables {
		s.plans.addControl(st.source.Text, parsed)
	}
	return err
}

func (st *statement) staleVariables(s *Session) bool {
	return st.inner == nil && st.source.UsesVariables && st.variablesVersion != s.variables.version
}

// node returns the parsed statement if it is of PostgreSQL's grammar, and otherwise nil.
func (st *statement) node() *pg.Node {
	if st.inner != nil || st.parsed == nil {
		return st.inner
	}
	if standard, ok := st.parsed.Statement.(*syntax.Standard); ok {
		return standard.Node
	}
	return nil
}

// describeWithin returns, described, the statement for a query that another contains.
func (s *Session) describeWithin(outer *statement, query *pg.Node) (*statement, error) {
	if !isQuery(query) {
		return nil, pgerr.Unsupported("%s inside %s", (&syntax.Standard{Node: query}).Command(), outer.parsed.Statement.Command())
	}
	st := &statement{text: outer.text, source: outer.source.Clone(), parsed: outer.parsed, inner: query, params: outer.params, simple: outer.simple}
	return st, s.describe(st)
}

// isQuery reports whether a node is a statement that has a plan. SELECT INTO is DDL.
func isQuery(node *pg.Node) bool {
	switch n := node.GetNode().(type) {
	case *pg.Node_SelectStmt:
		return leftmost(n.SelectStmt).IntoClause == nil
	case *pg.Node_InsertStmt, *pg.Node_UpdateStmt, *pg.Node_DeleteStmt, *pg.Node_MergeStmt, *pg.Node_CallStmt:
		return true
	}
	return false
}

func leftmost(query *pg.SelectStmt) *pg.SelectStmt {
	for query.Larg != nil {
		query = query.Larg
	}
	return query
}

// endsFailure reports whether the statement may run in a failed transaction block.
func (st *statement) endsFailure() bool {
	kind := st.node().GetTransactionStmt().GetKind()
	return st.source == nil || kind == pg.TransactionStmtKind_TRANS_STMT_COMMIT ||
		kind == pg.TransactionStmtKind_TRANS_STMT_ROLLBACK || kind == pg.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO
}

// locate turns an error's byte position in the parsed statement into the client's: a count of
// characters from the start of its text.
func (st *statement) locate(err error) error {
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

// describe brings the statement up to date with the catalog: it enters a transaction, finds the
// statement's parameters and columns, and for a query takes its locks and has a valid plan.
func (s *Session) describe(st *statement) error {
	if st.source == nil {
		return nil
	}
	if s.tx.failed {
		if err := st.parse(s); err != nil {
			return err
		}
	}
	if err := s.enter(st); err != nil {
		return err
	}
	if err := s.planStatement(st); err != nil {
		return err
	}
	params, columns, err := s.signature(st)
	if err != nil {
		return err
	}
	if st.described && st.plan != nil && !sameColumns(columns, st.columns) {
		return errResultChanged()
	}
	st.described, st.params, st.columns = true, params, columns
	return nil
}

func (s *Session) signature(st *statement) ([]*types.Type, []*plan.Column, error) {
	if st.plan != nil {
		return st.plan.Params, st.plan.Columns, nil
	}
	return s.utilitySignature(st)
}

func errResultChanged() error {
	err := pgerr.New(pgerr.FeatureNotSupported, "cached plan must not change result type")
	err.Routine = "RevalidateCachedQuery" // by which JDBC knows to prepare again
	return err
}

func sameColumns(a, b []*plan.Column) bool {
	if len(a) != len(b) {
		return false
	}
	for i := range a {
		if a[i] != b[i] && (a[i].T.OID != b[i].T.OID || a[i].Mod != b[i].Mod || a[i].Name != b[i].Name) {
			return false
		}
	}
	return true
}
