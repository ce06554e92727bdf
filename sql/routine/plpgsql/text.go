package plpgsql

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/freshetdb/freshet/sql/bind"
	"github.com/freshetdb/freshet/sql/eval"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/routine/plsyntax"
	"github.com/freshetdb/freshet/sql/run"
	"github.com/freshetdb/freshet/sql/types"
)

// text is an embedded statement or expression, as it was last bound.
type text struct {
	*plsyntax.SQL
	machine *Machine
	// statement is nil until the text is reached. uses has an entry for each of its parameters, and args a value.
	statement *run.Statement
	uses      []use
	args      []types.Value
	// limit is how many rows are wanted at most, or zero for all.
	limit int64
	// isCursor marks the query of an OPEN.
	isCursor bool

	// plan is what the rest was derived from. single is nil unless the text is a plain expression, which can
	// then be computed for as long as stamp holds.
	plan   *plan.Statement
	fields []types.Field
	single *eval.Single
	stamp  run.Stamp
	// borrows says that nothing keeps a pointer to an array that the text is given.
	borrows bool
	appends appendage

	// value is the latest of an expression.
	value types.Value
	typ   *types.Type
}

// use is a variable or a field, with the type that it had when the text was bound.
type use struct {
	slot *slot
	// field is empty for the whole variable. position is where it was among the fields.
	field    string
	position int
	typ      *types.Type
	// fields are those of a whole record.
	fields []types.Field
}

func (t *text) describe() string { return fmt.Sprintf(`%s "%s"`, t.Noun, t.Written) }

var precedences = map[string]bind.Precedence{"use_variable": bind.VariablesFirst, "use_column": bind.ColumnsFirst}

// Precedence implements [bind.Variables].
func (t *text) Precedence() bind.Precedence {
	return precedences[t.machine.option(t.machine.code.Conflict, "plpgsql.variable_conflict")]
}

// option is what the body has chosen, or else the value of a setting.
func (m *Machine) option(chosen, setting string) string {
	value, _ := m.frame.Setting(setting)
	return cmp.Or(chosen, value)
}

// Find implements [bind.Variables]. A statement that has no plan is bound as it runs, and gets constants.
func (t *text) Find(name []string) (plan.Expr, int, error) {
	variable, parts := t.Scope.Find(name)
	if variable == nil {
		return nil, 0, nil
	}
	s := &t.machine.slots[variable.Slot]
	u := use{slot: s, typ: s.typ}
	if parts < len(name) {
		position, err := s.position(name[parts])
		if err != nil {
			return nil, 0, err
		}
		u.field, u.position, u.typ = name[parts], position, s.fields()[position].Type
		parts++
	} else if s.typ == types.Row {
		u.fields = s.fields()
	}
	if !t.statement.IsPlanned() {
		constant := &plan.Const{T: u.typ}
		u.load(&constant.Value)
		s.ownsArray = false
		return constant, parts, nil
	}
	index := slices.IndexFunc(t.uses, func(other use) bool { return other.slot == s && other.field == u.field })
	if index < 0 {
		index, t.uses, t.args = len(t.uses), append(t.uses, u), append(t.args, types.Null)
	}
	return &plan.Param{Index: index, T: u.typ, Fields: u.fields}, parts, nil
}

// load reports false if the value is no longer of the type that the text was bound for.
func (u *use) load(into *types.Value) bool {
	s := u.slot
	if u.field == "" {
		*into = s.value
		return s.typ.OID == u.typ.OID && (s.typ != types.Row || sameFields(s.fields(), u.fields))
	}
	fields := s.fields()
	if u.position >= len(fields) || fields[u.position].Name != u.field || fields[u.position].Type.OID != u.typ.OID {
		return false
	}
	if *into = types.Null; !s.value.IsNull() {
		*into = types.As[*types.Record](s.value).Values[u.position]
	}
	return true
}

func sameFields(a, b []types.Field) bool {
	return slices.EqualFunc(a, b, func(x, y types.Field) bool { return x.Name == y.Name && x.Type.OID == y.Type.OID })
}

// gather fills args, and reports whether they suit the plan.
func (t *text) gather() bool {
	for i := range t.uses {
		if !t.uses[i].load(&t.args[i]) {
			return false
		}
		if !t.borrows {
			t.uses[i].slot.ownsArray = false
		}
	}
	return true
}

// prepare leaves the statement ready to run with args. On an error the text stays the machine's running one.
func (t *text) prepare() error {
	m := t.machine
	m.running = t
	m.frame.Draft().Refresh()
	if err := m.followCatalog(); err != nil {
		return err
	}
	if t.statement == nil || !t.gather() {
		statements, err := run.Embed(t.Text, bind.Body{Variables: t, Limit: t.limit})
		if err != nil {
			return err
		}
		if len(statements) != 1 {
			return pgerr.New(pgerr.SyntaxError, "expected one statement, found %d", len(statements))
		}
		if t.isCursor {
			statements[0].ForCursor()
		}
		t.statement, t.uses, t.args, t.single, t.appends = statements[0], nil, nil, nil, appendage{}
	}
	if err := m.frame.Admit(t.statement); err != nil {
		return err
	}
	if t.statement.Plan() != t.plan || t.plan == nil {
		t.derive()
		t.gather()
	}
	return nil
}

func (t *text) derive() {
	t.plan, t.fields, t.single, t.borrows = t.statement.Plan(), fieldsOf(t.statement.Columns()), nil, false
	e := t.statement.Expression()
	t.appends = t.appendageOf(e)
	if e == nil {
		return
	}
	t.single, t.typ = eval.CompileSingle(&t.machine.frame.Frame, e), e.Type()
	t.borrows = t.typ.Rep != types.RepArray && t.typ.Rep != types.RepRecord && !plan.Contains(e, mayKeepArray)
}

func fieldsOf(columns []*plan.Column) []types.Field {
	fields := make([]types.Field, len(columns))
	for i, column := range columns {
		fields[i] = types.Field{Name: column.Name, Type: column.T}
	}
	return fields
}

// evaluate computes an expression, and gives the text that has its value and type.
func (m *Machine) evaluate(sql *plsyntax.SQL) (*text, error) {
	t := &m.texts[sql.ID]
	if t.single != nil && t.stamp == m.frame.Stamp() && t.gather() {
		return t, t.single.Eval(t.args, &t.value)
	}
	t.limit = 2
	if err := t.prepare(); err != nil {
		return nil, err
	}
	if t.single == nil {
		return t, t.query()
	}
	t.stamp, m.running = m.frame.Stamp(), nil
	return t, t.single.Eval(t.args, &t.value)
}

// query computes an expression that needs operators.
func (t *text) query() error {
	m := t.machine
	if len(t.fields) != 1 {
		return pgerr.New(pgerr.SyntaxError, "query returned %d columns", len(t.fields))
	}
	if _, err := m.runForFirstRow(t.statement, t.args); err != nil {
		return err
	}
	if m.rows > 1 {
		return pgerr.New(pgerr.CardinalityViolation, "query returned more than one row")
	}
	t.value, t.typ, m.running = types.Null, t.fields[0].Type, nil
	if m.rows == 1 {
		t.value = m.firstRow[0]
	}
	return nil
}

// valueAs computes an expression as a value of some type.
func (m *Machine) valueAs(sql *plsyntax.SQL, want *types.Type) (types.Value, error) {
	t, err := m.evaluate(sql)
	if err != nil {
		return types.Null, err
	}
	if t.typ == want {
		return t.value, nil
	}
	return m.convert(t.value, t.typ, want, types.NoMod)
}

// holds computes a condition, of which NULL is false.
func (m *Machine) holds(sql *plsyntax.SQL) (bool, error) {
	value, err := m.valueAs(sql, types.Bool)
	return !value.IsNull() && value.Bool(), err
}

// integer computes what must not be NULL.
func (m *Machine) integer(sql *plsyntax.SQL, what string) (int64, error) {
	value, err := m.valueAs(sql, types.Int4)
	if err == nil && value.IsNull() {
		err = pgerr.New(pgerr.NullValueNotAllowed, "%s cannot be null", what)
	}
	return value.Int(), err
}

// textOf computes an expression, and writes its value as a client would get it.
func (m *Machine) textOf(sql *plsyntax.SQL) (written string, isNull bool, err error) {
	t, err := m.evaluate(sql)
	if err != nil || t.value.IsNull() {
		return "", true, err
	}
	return t.typ.Text(m.frame, t.value), false, nil
}
