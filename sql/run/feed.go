package run

import (
	"context"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/lock"
)

// Feed is the rows of a SUBSCRIBE, which have no end. They are read in stretches, each up to the
// commit that was the last when it began. A feed holds no lock and no snapshot of its reader's.
//
// Once its context has ended, a method that would wait gives the cause, and may be called again.
type Feed interface {
	// Advance begins a stretch.
	Advance()
	// Next gives the next rows, or nil at the stretch's end. It waits only for them to be worked out.
	Next(ctx context.Context) (*types.Batch, error)
	// Await returns when a new stretch may have rows.
	Await(ctx context.Context) error
	Close()
}

// Subscription is what a SUBSCRIBE asks for.
type Subscription struct {
	// Query has its arguments in the place of its parameters. Columns are its own.
	Query   catalog.Text
	Columns []*plan.Column
	Options []syntax.Option
	// AsOf is NULL for the present.
	AsOf types.Value
}

// Subscriber serves SUBSCRIBE, with the rights and settings of a frame.
type Subscriber func(f *Frame, request Subscription) (Feed, error)

// Subscribe returns the SUBSCRIBE that a parsed statement is or contains, or nil.
func (st *Statement) Subscribe() *syntax.Subscribe {
	if st.inner != nil || st.parsed == nil {
		return nil
	}
	if standard, ok := st.parsed.Statement.(*syntax.Standard); ok {
		return standard.Subscribe
	}
	subscribe, _ := st.parsed.Statement.(*syntax.Subscribe)
	return subscribe
}

// FetchOptions are those of a parsed FETCH or MOVE.
func (st *Statement) FetchOptions() []syntax.Option {
	return st.parsed.Statement.(*syntax.Standard).FetchOptions
}

// OpenFeed starts the SUBSCRIBE of a prepared statement, whose reader expects these columns.
func (f *Frame) OpenFeed(st *Statement, args []types.Value, columns []*plan.Column) (Feed, error) {
	subscriber := f.runner.shared.Features.Subscriber
	if subscriber == nil {
		return nil, pgerr.Unsupported("SUBSCRIBE")
	}
	asOf, err := f.startingPosition(st, args)
	if err != nil {
		return nil, err
	}
	if f.Txn().Wrote() || f.shutsOthersOut() {
		// It would not see those changes, and could wait for its own session's locks.
		return nil, pgerr.New(pgerr.ActiveSQLTransaction,
			"SUBSCRIBE cannot run in a transaction that has made changes or locked a table").
			WithHint("Commit first.")
	}
	text, bound, err := f.freezeSubscribed(st, args)
	if err != nil {
		return nil, err
	}
	const ownColumns = 2
	if err := RequireSameColumns(bound.Columns, columns[ownColumns:]); err != nil {
		return nil, err
	}
	return subscriber(f, Subscription{Query: text, Columns: bound.Columns, Options: st.Subscribe().Options, AsOf: asOf})
}

func (f *Frame) shutsOthersOut() bool {
	return slices.ContainsFunc(f.Txn().Store().Locks().Locks(), func(held lock.Info) bool {
		return held.Owner == f.Txn().Owner() && held.Tag.Kind == lock.KindTable && held.Mode == lock.AccessExclusive
	})
}

// freezeSubscribed keeps none of the locks that it takes.
func (f *Frame) freezeSubscribed(st *Statement, args []types.Value) (catalog.Text, *plan.Statement, error) {
	defer f.Txn().RollbackTo(f.Txn().Savepoint())
	query, err := f.withArguments(st.Subscribe().Query, st.params, args)
	if err != nil {
		return catalog.Text{}, nil, err
	}
	text, bound, err := f.Freeze(query)
	if err == nil && bound.Writes {
		err = pgerr.Unsupported("SUBSCRIBE to a query that changes or locks rows")
	}
	return text, bound, err
}

func (f *Frame) startingPosition(st *Statement, args []types.Value) (position types.Value, err error) {
	if st.Subscribe().AsOf == nil {
		return types.Null, nil
	}
	query, err := f.PrepareWithin(st, syntax.SelectOf(st.Subscribe().AsOf))
	if err != nil {
		return position, err
	}
	outcome, err := f.Run(query, args, func(batch types.Batch) error {
		position = batch.Columns[0].Get(int(batch.Rows[0]))
		return nil
	})
	if err == nil && (outcome.Rows != 1 || position.IsNull()) {
		err = pgerr.New(pgerr.NullValueNotAllowed, "AS OF must be one position, and not null")
	}
	return position, err
}

// withArguments copies a query, with a constant for each parameter.
func (f *Frame) withArguments(query *pg.Node, params []*types.Type, args []types.Value) (*pg.Node, error) {
	query = proto.CloneOf(query)
	return query, protorange.Range(query.ProtoReflect(), func(path protopath.Values) error {
		message, _ := path.Index(-1).Value.Interface().(protoreflect.Message)
		if message == nil {
			return nil
		}
		node, _ := message.Interface().(*pg.Node)
		i := int(node.GetParamRef().GetNumber()) - 1
		if i < 0 || i >= len(params) {
			return nil
		}
		literal := "NULL"
		if !args[i].IsNull() {
			literal = syntax.QuoteLiteral(params[i].Text(portableEnv{f}, args[i]))
		}
		constant, err := syntax.ParseExpr(literal + "::" + f.SpellType(params[i], types.NoMod))
		node.Node = constant.GetNode()
		return err
	})
}
