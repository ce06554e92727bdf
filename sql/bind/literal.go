package bind

import (
	"cmp"
	"strings"
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

const (
	// maxParams is the most that a Bind message can carry.
	maxParams = 65535
	// maxLifted keeps the plans of long VALUES lists, which seldom recur, free of parameters.
	maxLifted = 256
)

func (b *binder) constant(node *pg.A_Const) plan.Expr {
	switch v := node.Val.(type) {
	case *pg.A_Const_Ival:
		return &plan.Const{Value: types.Int(v.Ival.Ival), T: types.Int4}
	case *pg.A_Const_Fval:
		return number(v.Fval.Fval, node.Location)
	case *pg.A_Const_Boolval:
		return plan.Bool(v.Boolval.Boolval)
	case *pg.A_Const_Sval:
		literal := &plan.Const{Value: types.Of(v.Sval.Sval), T: types.Unknown}
		b.spellings[literal] = node
		return literal
	case *pg.A_Const_Bsval:
		panic(unsupported(node.Location, "a bit string"))
	}
	return plan.Null(types.Unknown)
}

// number gives a literal the narrowest type that holds it.
func number(text string, at int32) *plan.Const {
	if !strings.Contains(text, ".") {
		for _, t := range []*types.Type{types.Int4, types.Int8} {
			if value, err := t.Parse(types.UTC, text); err == nil {
				return &plan.Const{Value: value, T: t}
			}
		}
	}
	value, err := types.Numeric.Parse(types.UTC, text)
	check(err, at)
	return &plan.Const{Value: value, T: types.Numeric}
}

// liftable binds an expression in a place where a literal's value cannot shape the plan.
func (b *binder) liftable(node *pg.Node, s *scope) plan.Expr {
	e, spelling := b.expr(node, s), node.GetAConst()
	if !b.lifting || s.permits&permitLifting == 0 || spelling == nil || spelling.Isnull || spelling.GetBoolval() != nil || len(b.literals) == maxLifted {
		return e
	}
	param := &plan.Param{Index: len(b.literals), T: e.Type()}
	b.literals = append(b.literals, plan.Literal{Location: spelling.Location, Type: param.T})
	b.spellings[param] = spelling
	return param
}

func (b *binder) param(ref *pg.ParamRef) plan.Expr {
	index := int(ref.Number) - 1
	if !b.allowParams || index < 0 || index >= maxParams {
		fail(pgerr.UndefinedParameter, ref.Location, "there is no parameter $%d", ref.Number)
	}
	if missing := index + 1 - len(b.params); missing > 0 {
		b.params = append(b.params, make([]*types.Type, missing)...)
	}
	param := &plan.Param{Index: index, T: cmp.Or(b.params[index], types.Unknown)}
	b.paramUses = append(b.paramUses, param)
	return param
}

func (b *binder) settleParams() {
	for i, t := range b.params {
		if t == nil || t == types.Unknown {
			fail(pgerr.IndeterminateDatatype, nowhere, "could not determine data type of parameter $%d", i+1)
		}
	}
	for _, param := range b.paramUses {
		param.T = b.params[param.Index]
	}
}

// giveType settles the type of a literal or parameter whose type was unknown.
func (b *binder) giveType(e plan.Expr, t *types.Type) plan.Expr {
	spelling := b.spellings[e]
	switch e := e.(type) {
	case *plan.Param:
		if spelling != nil {
			b.readLiteral(spelling, t)
			b.literals[e.Index].Type = t
			return &plan.Param{Index: e.Index, T: t}
		}
		if earlier := b.params[e.Index]; earlier != nil && earlier != types.Unknown && earlier.OID != t.OID {
			fail(pgerr.AmbiguousParameter, nowhere, "inconsistent types deduced for parameter $%d: %s versus %s", e.Index+1, earlier.Display, t.Display)
		}
		b.params[e.Index] = t
		return &plan.Param{Index: e.Index, T: t}
	case *plan.Const:
		if spelling != nil {
			return b.readLiteral(spelling, t)
		}
	}
	return plan.Null(t)
}

func (b *binder) readLiteral(spelling *pg.A_Const, t *types.Type) plan.Expr {
	text, env := spelling.GetSval(), &literalEnv{Env: b.session, binder: b}
	value, err := t.Parse(env, text.Sval)
	check(err, spelling.Location)
	literal := &plan.Const{Value: value, T: t}
	switch {
	case b.renamer.renamesObjects() && t == types.Regclass:
		text.Sval = string(t.AppendText(b.session, nil, value))
	case b.mentions != nil && (env.readClock || env.readZone):
		// Stored text must mean the same to every later session.
		text.Sval = string(t.AppendText(types.UTC, nil, value))
	case env.readClock:
		// The plan may be used again, so 'now' and 'today' are read when it runs.
		read := &builtin.Function{Name: t.Name, Result: t, Volatility: builtin.Stable, Scalar: builtin.OnValues(parseAsResult)}
		return &plan.Cast{Arg: &plan.Const{Value: types.Of(text.Sval), T: types.Text}, T: t, Mod: types.NoMod, Convert: read}
	}
	return literal
}

func parseAsResult(call *builtin.Call, args []types.Value) (types.Value, error) {
	return call.Result.Parse(call.Env, args[0].Text())
}

// literalEnv notes what a literal's value depended on, and reads relation names as the text does.
type literalEnv struct {
	types.Env
	binder              *binder
	readClock, readZone bool
}

func (e *literalEnv) Now() time.Time {
	e.readClock = true
	return e.Env.Now()
}

func (e *literalEnv) Zone() *time.Location {
	e.readZone = true
	return e.Env.Zone()
}

func (e *literalEnv) ObjectID(regType *types.Type, text string) (types.OID, error) {
	name, err := syntax.ParseName(text)
	if regType != types.Regclass || err != nil {
		return e.Env.ObjectID(regType, text)
	}
	if meant := e.binder.frozenName(name, false); meant != nil {
		return meant.ID, nil
	}
	id, err := e.Env.ObjectID(regType, text)
	if err == nil {
		e.binder.mentions.add(name, false, id)
	}
	return id, err
}
