package bind

import (
	"cmp"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// Unambiguous is a session that prints constants in forms that every setting reads back the same.
func Unambiguous(env types.Env) types.Env { return unambiguousEnv{env} }

type unambiguousEnv struct{ types.Env }

func (e unambiguousEnv) Setting(name string) (string, bool) {
	if standard, isStyle := types.UTC.Setting(name); isStyle && name != "TimeZone" {
		return standard, true
	}
	return e.Env.Setting(name)
}

// noteReading records a literal's value, if the text will be written out again.
func (b *binder) noteReading(spelling *pg.A_Const, literal *plan.Const) {
	if b.mentions == nil && b.renamer == nil {
		return
	}
	if b.readings == nil {
		b.readings = map[*pg.A_Const][]*plan.Const{}
	}
	b.readings[spelling] = append(b.readings[spelling], literal)
}

// queryText and exprText write out a tree that has been bound, with its constants respelled.
func (b *binder) queryText(node *pg.Node) string { return b.text(node, syntax.DeparseQuery) }
func (b *binder) exprText(node *pg.Node) string  { return b.text(node, syntax.DeparseExpr) }

func (b *binder) text(node *pg.Node, deparse func(*pg.Node) (string, error)) string {
	for spelling, readings := range b.readings {
		if slices.ContainsFunc(readings, b.needsRespelling) {
			spelling.GetSval().Sval = b.spellingOf(readings, spelling.Location)
		}
	}
	sql, err := deparse(node)
	check(err, nowhere)
	return sql
}

// needsRespelling reports whether a literal, as it is written, could be read as another value.
func (b *binder) needsRespelling(literal *plan.Const) bool {
	switch t := elementOf(literal.T).Base(); t.Category {
	case types.CategoryDateTime, types.CategoryTimespan, types.CategoryRow, types.CategoryArray, types.CategoryRange:
		return true
	default:
		return b.renamer.renamesObjects() && (t.IsReg() || t.Category == types.CategoryEnum)
	}
}

// spellingOf gives one text for all of a literal's values. It has several as the subject of BETWEEN
// or IN, and then the longest text says the most: a timestamp's holds its date too.
func (b *binder) spellingOf(readings []*plan.Const, at int32) string {
	env := Unambiguous(b.session)
	texts := mapped(readings, func(c *plan.Const) string { return c.T.Text(env, c.Value) })
	longest := slices.MaxFunc(texts, func(x, y string) int { return cmp.Compare(len(x), len(y)) })
	for i, reading := range readings {
		if texts[i] == longest {
			continue
		}
		value, err := reading.T.Parse(env, longest)
		if err != nil || reading.T.Text(env, value) != texts[i] {
			panic(unsupported(at, "storing a literal that is read as several types").hint("Cast it to one type."))
		}
	}
	return longest
}

// elementOf is an array type's element type, and any other type itself.
func elementOf(t *types.Type) *types.Type { return cmp.Or(t.Elem, t) }
