package bind

import (
	"time"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// literalReader turns a literal's text into a value.
type literalReader func(env types.Env, text string) (types.Value, error)

// readLiteral gives a string literal its value as a type.
func (b *binder) readLiteral(spelling *pg.A_Const, t *types.Type, read literalReader) plan.Expr {
	text, env := b.labelsToday(spelling.GetSval().Sval, t), &literalEnv{Env: b.session, binder: b}
	value, err := read(env, text)
	check(err, spelling.Location)
	literal := &plan.Const{Value: value, T: t}
	b.noteReading(spelling, literal)
	if !env.readClock || !b.now.IsZero() || b.mentions != nil {
		return literal
	}
	// The plan may serve a later statement, so 'now' and 'today' are read when it runs.
	late := &builtin.Function{Name: t.Name, Result: t, Volatility: builtin.Stable}
	late.Scalar = builtin.OnValues(parseAsResult)
	return &plan.Cast{Arg: &plan.Const{Value: types.Of(text), T: types.Text}, T: t, Mod: types.NoMod, Convert: late}
}

func parseAsResult(call *builtin.Call, args []types.Value) (types.Value, error) {
	return call.Result.Parse(call.Env, args[0].Text())
}

// labelsToday follows the renames of the enum labels in a stored literal.
func (b *binder) labelsToday(text string, t *types.Type) string {
	element := elementOf(t)
	if element.IsDomain() || element.IsComposite() || isUsersRange(element) {
		return b.partsToday(text, t)
	}
	if element.Category != types.CategoryEnum {
		return text
	}
	enum := b.session.Catalog().Enum(t.OID)
	if enum == nil {
		return text // dropped meanwhile
	}
	known := b.renamesKnown(enum)
	b.mentions.add(catalog.FrozenName{Written: []string{enum.Name}, ID: enum.ID, ReadAs: enum.ID, Renames: known})
	switch {
	case known >= len(enum.Renames):
		return text
	case t.Elem == nil:
		return enum.LabelToday(text, known)
	}
	names, err := types.Text.Array.Parse(b.session, text)
	check(err, nowhere)
	labels := types.As[*types.Array](names).Values
	for i, label := range labels {
		if !label.IsNull() {
			labels[i] = types.Of(enum.LabelToday(label.Text(), known))
		}
	}
	return types.Text.Array.Text(b.session, names)
}

// partsToday respells a stored literal of a type whose parts may have changed since it was written.
func (b *binder) partsToday(text string, t *types.Type) string {
	if !b.stored && b.mentions == nil {
		return text
	}
	then := b.asWritten(t, map[types.OID]*types.Type{})
	if !b.stored {
		return text
	}
	value, err := then.Parse(&literalEnv{Env: b.session, binder: b}, text)
	check(err, nowhere)
	value, err = t.LoadStored(string(then.AppendStored(nil, value)))
	check(err, nowhere)
	return t.Text(Unambiguous(b.session), value)
}

// renamesKnown counts the renames of an enum's labels that came before the text was written.
func (b *binder) renamesKnown(enum *catalog.Enum) int {
	if !b.stored {
		return len(enum.Renames)
	}
	for _, name := range b.frozen {
		if name.ReadAs == enum.ID {
			return name.Renames
		}
	}
	return 0 // storage format 1 recorded no renames
}

// literalEnv is the session as one text's literals see it. It notes whether a value depended on the clock.
type literalEnv struct {
	types.Env
	binder    *binder
	readClock bool
}

func (e *literalEnv) Now() time.Time {
	e.readClock, e.binder.readClock = true, true
	if !e.binder.now.IsZero() {
		return e.binder.now
	}
	return e.Env.Now()
}

func (e *literalEnv) Setting(name string) (string, bool) {
	if name == "DateStyle" && e.binder.dateStyle != "" {
		return e.binder.dateStyle, true
	}
	return e.Env.Setting(name)
}

func (e *literalEnv) ObjectID(regType *types.Type, text string) (types.OID, error) {
	name := catalog.FrozenName{Written: []string{text}, ReadAs: regType.OID}
	if parts, err := syntax.ParseName(text); regType == types.Regclass && err == nil {
		name = catalog.FrozenName{Written: parts}
	}
	if meant := e.binder.meaning(name); meant != nil {
		return meant.ID, nil
	}
	id, err := e.Env.ObjectID(regType, text)
	if pgerr.Is(err, pgerr.UndefinedTable) {
		return 0, MissingRelation(name.Written)
	}
	if err != nil {
		return 0, err
	}
	// Built-in types and functions have no descriptor, and never change.
	current := e.binder.session.Catalog()
	if regType == types.Regclass || current.Get(id) != nil || current.TypeDefiner(id) != nil {
		name.ID = id
		e.binder.mentions.add(name)
	}
	return id, nil
}
