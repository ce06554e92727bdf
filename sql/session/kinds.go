package session

import (
	"cmp"
	"io"

	pg "github.com/pganalyze/pg_query_go/v6"

	pgcopy "github.com/freshetdb/freshet/sql/copy"
	"github.com/freshetdb/freshet/sql/ddl/tables"
	"github.com/freshetdb/freshet/sql/explain"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/txn"
	"github.com/freshetdb/freshet/sql/types"
)

// handler runs a statement that is about a session, in that statement's frame.
type handler func(s *Session, f *run.Frame, st *run.Statement, emit run.Emitter) (run.Outcome, error)

// defineKinds enters the statements that only a client can run.
func (d *Directory) defineKinds(features *run.Features) {
	run.Define[*pg.PrepareStmt](features, d.kind(run.Kind{}, (*Session).prepare))
	run.Define[*pg.ExecuteStmt](features, d.kind(run.Kind{Columns: d.executeColumns, Reads: true}, (*Session).execute))
	run.Define[*pg.DeallocateStmt](features, d.kind(run.Kind{}, (*Session).deallocate))
	run.Define[*pg.DeclareCursorStmt](features, d.kind(run.Kind{Query: cursorQuery}, (*Session).declareCursor))
	run.Define[*pg.FetchStmt](features, d.kind(run.Kind{Columns: d.fetchColumns}, (*Session).fetch))
	run.Define[*pg.ClosePortalStmt](features, d.kind(run.Kind{}, (*Session).closeCursor))
	run.Define[*pg.CopyStmt](features, d.kind(run.Kind{}, (*Session).copy))
	run.Define[*pg.DiscardStmt](features, d.kind(run.Kind{}, (*Session).discard))
	run.Define[*syntax.Subscribe](features, subscribeKind)
	run.Define[*syntax.Use](features, d.kind(run.Kind{}, (*Session).use))
	explaining := run.Kind{Columns: run.ExplainColumns, Query: explainedQuery}
	run.Define[*pg.ExplainStmt](features, d.kind(explaining, (*Session).explain))
}

func (d *Directory) kind(kind run.Kind, handle handler) *run.Kind {
	kind.Run = func(f *run.Frame, st *run.Statement, emit run.Emitter) (run.Outcome, error) {
		s := d.sessionOf(f)
		if s == nil {
			return run.Outcome{}, pgerr.Unsupported("%s in background work", st.Command())
		}
		return handle(s, f, st, emit)
	}
	return &kind
}

// sessionOf is nil for a frame of a background worker.
func (d *Directory) sessionOf(f *run.Frame) *Session { return d.session(f.Runner().ProcessID()) }

// explainedQuery is nil for an EXECUTE.
func explainedQuery(st *run.Statement) *pg.Node {
	query := st.Node().GetExplainStmt().Query
	query = cmp.Or(query.GetDeclareCursorStmt().GetQuery(), query.GetCreateTableAsStmt().GetQuery(), query)
	if query.GetExecuteStmt() != nil {
		return nil
	}
	return query
}

// explain is EXPLAIN of a query, of a statement that holds one, or of an EXECUTE.
func (s *Session) explain(f *run.Frame, st *run.Statement, emit run.Emitter) (run.Outcome, error) {
	return f.Explain(st, func(options explain.Options) (query *run.Statement, _ []types.Value, err error) {
		whole := st.Node().GetExplainStmt().Query
		switch inner, create := explainedQuery(st), whole.GetCreateTableAsStmt(); {
		case create != nil && options.Analyze:
			err = pgerr.Unsupported("EXPLAIN ANALYZE of a statement that creates a relation")
		case inner == nil:
			return s.resolveExecute(f, cmp.Or(create.GetQuery(), whole).GetExecuteStmt())
		case options.Generic:
			query, err = f.PrepareApart(st, inner, st.Params())
		default:
			query, err = f.PrepareWithin(st, inner)
		}
		return query, f.Args(), err
	}, emit)
}

// copy joins the client's data to package copy, which knows the formats.
func (s *Session) copy(f *run.Frame, st *run.Statement, _ run.Emitter) (run.Outcome, error) {
	if st.Subscribe() != nil {
		return run.Outcome{}, s.copyFeed(f, st)
	}
	transfer, err := pgcopy.Prepare(f, st.Node().GetCopyStmt())
	if err != nil {
		return run.Outcome{}, err
	}
	s.tx.BeginStatement()
	outcome := run.Outcome{Command: "COPY"}
	move := func(in io.Reader, out func([]byte) error) (err error) {
		outcome.Rows, err = transfer.Run(in, out)
		return err
	}
	switch binary, columns := transfer.Binary(), transfer.Columns(); transfer.Direction() {
	case pgcopy.ServerFile:
		err = move(nil, nil)
	case pgcopy.FromClient:
		err = s.client.CopyIn(f.Context(), binary, columns, func(data io.Reader) error { return move(data, nil) })
	default:
		err = s.client.CopyOut(binary, columns, func(send func([]byte) error) error { return move(nil, send) })
	}
	return outcome, err
}

func (s *Session) discard(f *run.Frame, st *run.Statement, _ run.Emitter) (run.Outcome, error) {
	switch st.Node().GetDiscardStmt().Target {
	case pg.DiscardMode_DISCARD_PLANS:
		s.runner.DiscardPlans()
		return run.Tagged("DISCARD PLANS"), nil
	case pg.DiscardMode_DISCARD_SEQUENCES:
		*f.Drawn() = run.Drawn{}
		return run.Tagged("DISCARD SEQUENCES"), nil
	case pg.DiscardMode_DISCARD_TEMP:
		return run.Tagged("DISCARD TEMP"), tables.DropTemporary(f)
	}
	return run.Tagged("DISCARD ALL"), s.discardAll(f)
}

// discardAll leaves the session as it was at login, as a pool wants before lending it again.
func (s *Session) discardAll(f *run.Frame) error {
	if f.InBlock() {
		return txn.ErrInBlock("DISCARD ALL")
	}
	s.portals.closeAll()
	s.deallocateAll()
	s.moveTo(s.loginDatabase)
	s.runner.Reset()
	return tables.DropTemporary(f)
}
