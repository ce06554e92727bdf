package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

// Routine is a function, a procedure or an aggregate that a user has made. Its name and the types of its
// inputs are together unique in a schema.
type Routine struct {
	Header
	Procedure bool `json:"procedure,omitempty"`
	// Aggregate takes the place of a language and a body.
	Aggregate *Aggregate  `json:"aggregate,omitempty"`
	Params    []Parameter `json:"params,omitempty"`
	// Result is record where there are several outputs, and Set says that it is SETOF.
	Result OID  `json:"result"`
	Set    bool `json:"set,omitempty"`

	// Language is empty for SQL.
	Language string `json:"language,omitempty"`
	// Body is a body that was written as a string. As in PostgreSQL, its names are looked up as it runs.
	// Return is the expression of one that was written RETURN value, and Atomic is one in BEGIN ATOMIC.
	Body   string  `json:"body,omitempty"`
	Return *Text   `json:"return,omitempty"`
	Atomic *Atomic `json:"atomic,omitempty"`
	// Settled is false for a function of storage format 1, which kept a RETURN in Body too.
	Settled bool `json:"settled,omitempty"`

	// Volatility is "immutable", "stable" or "volatile".
	Volatility      string `json:"volatility"`
	Strict          bool   `json:"strict,omitempty"`
	SecurityDefiner bool   `json:"security_definer,omitempty"`
	// Settings are in force during a call.
	Settings []Setting `json:"settings,omitempty"`
	// These are kept for the catalogs. Parallel is "safe", "restricted" or empty, and a zero is the default.
	Leakproof bool    `json:"leakproof,omitempty"`
	Parallel  string  `json:"parallel,omitempty"`
	Cost      float64 `json:"cost,omitempty"`
	Rows      float64 `json:"rows,omitempty"`
}

// PLpgSQL is the one language beside SQL.
const PLpgSQL = "plpgsql"

// PLpgSQLComment describes the extension that PostgreSQL has it as.
const PLpgSQLComment = "PL/pgSQL procedural language"

// Atomic is the statements of BEGIN ATOMIC, of which there may be none.
type Atomic struct {
	Statements []Text `json:"statements"`
}

// Parameter is a parameter of a routine. Its name may be empty.
type Parameter struct {
	Name       string `json:"name,omitempty"`
	Type       OID    `json:"type"`
	Mode       Mode   `json:"mode,omitempty"`
	HasDefault bool   `json:"has_default,omitempty"`
	// Default is the stored form of a value; nil means NULL.
	Default []byte `json:"default"`
	// Formula takes the place of a Default that is more than a constant.
	Formula *Text `json:"formula,omitempty"`
}

// Mode is the direction of a parameter, spelled as in pg_proc.proargmodes but for In.
type Mode string

// The modes.
const (
	In          Mode = ""
	Out         Mode = "o"
	InOut       Mode = "b"
	Variadic    Mode = "v"
	TableColumn Mode = "t"
)

// IsInput reports whether the parameter is part of its routine's signature.
func (p Parameter) IsInput() bool { return p.Mode != Out && p.Mode != TableColumn }

// IsOutput reports whether the parameter is part of its routine's result.
func (p Parameter) IsOutput() bool { return p.Mode != In && p.Mode != Variadic }

// Aggregate is what CREATE AGGREGATE gives. It is replaced whole.
type Aggregate struct {
	// State is the type of the running value, and MovingState that of MSTYPE or zero.
	State       OID `json:"state"`
	MovingState OID `json:"moving_state,omitempty"`
	// Functions and Options are by their keywords in lower case, such as "sfunc" and "initcond".
	Functions map[string]Callee `json:"functions"`
	Options   map[string]string `json:"options,omitempty"`
}

// Callee is a user's function, or with no ID the built-in one of a name and signature.
type Callee struct {
	ID   OID    `json:"id,omitempty"`
	Name string `json:"name,omitempty"`
	Args []OID  `json:"args,omitempty"`
}

// Kind is "function", "procedure" or "aggregate".
func (f *Routine) Kind() string {
	switch {
	case f.Procedure:
		return "procedure"
	case f.Aggregate != nil:
		return "aggregate"
	}
	return "function"
}

func (f *Routine) paramsThat(are func(Parameter) bool) []Parameter {
	return slices.DeleteFunc(slices.Clone(f.Params), func(p Parameter) bool { return !are(p) })
}

// Outputs are the parameters that make up the result.
func (f *Routine) Outputs() []Parameter { return f.paramsThat(Parameter.IsOutput) }

// Arguments are the parameters that a call gives values for. A procedure is given its outputs too.
func (f *Routine) Arguments() []Parameter {
	return f.paramsThat(func(p Parameter) bool { return f.Procedure || p.IsInput() })
}

// Signature is the types of the inputs.
func (f *Routine) Signature() (ids []OID) {
	for _, param := range f.paramsThat(Parameter.IsInput) {
		ids = append(ids, param.Type)
	}
	return ids
}

func (f *Routine) uniqueName() string { return fmt.Sprint(f.Name, "\x00", f.Signature()) }

// Texts lists the stored expressions and statements.
func (f *Routine) Texts() []*Text {
	texts := []*Text{f.Return}
	for _, param := range f.Params {
		texts = append(texts, param.Formula)
	}
	for i := 0; f.Atomic != nil && i < len(f.Atomic.Statements); i++ {
		texts = append(texts, &f.Atomic.Statements[i])
	}
	return withoutNil(texts)
}

// Uses lists the user's objects that the routine cannot outlive.
func (f *Routine) Uses() []OID {
	ids := []OID{f.Result}
	for _, param := range f.Params {
		ids = append(ids, param.Type)
	}
	if f.Aggregate != nil {
		ids = append(ids, f.Aggregate.State, f.Aggregate.MovingState)
		for _, callee := range f.Aggregate.Functions {
			ids = append(ids, callee.ID)
		}
	}
	ids = slices.DeleteFunc(ids, func(id OID) bool { return id < FirstUserID })
	for _, text := range f.Texts() {
		for _, name := range text.Names {
			ids = append(ids, name.ID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

var volatilities = map[string]builtin.Volatility{
	"immutable": builtin.Immutable, "stable": builtin.Stable, "volatile": builtin.Volatile,
}

// Declaration is a routine as the binder sees a function. Its implementation is left to the calling frame.
func (c *Catalog) Declaration(routine *Routine) (declared *builtin.Function, err error) {
	declared = &builtin.Function{
		ID: routine.ID, Schema: c.Schema(routine.Parent).Name, Name: routine.Name, Procedure: routine.Procedure,
		Result: c.Type(routine.Result), Volatility: volatilities[routine.Volatility], SeesNull: !routine.Strict,
	}
	declared.ReadsTables, declared.Columns = declared.Volatility != builtin.Immutable, c.resultColumns(routine)
	for _, param := range routine.Arguments() {
		t, value := c.Type(param.Type), types.Null
		declared.Args, declared.ArgNames = append(declared.Args, t), append(declared.ArgNames, param.Name)
		declared.Variadic = param.Mode == Variadic
		if param.Default != nil {
			if value, err = t.LoadStored(string(param.Default)); err != nil {
				return nil, err
			}
		}
		if param.HasDefault {
			declared.Defaults = append(declared.Defaults, value)
		}
	}
	switch {
	case routine.Aggregate != nil:
		// The binder makes the real one for each call.
		declared.Aggregate = func(*builtin.Call) builtin.Accumulator { return nil }
	case routine.Set:
		declared.Rows = builtin.HostedRows(declared)
	default:
		declared.Scalar = builtin.HostedScalar(declared)
	}
	return declared, nil
}

// resultColumns are the fields of a result of type record, or the name of a lone output that is no row.
func (c *Catalog) resultColumns(routine *Routine) (columns []types.Field) {
	outputs := routine.Outputs()
	if len(outputs) == 1 && !routine.Procedure && (outputs[0].Name == "" || routine.Result == types.Row.OID) {
		return nil
	}
	for i, param := range outputs {
		name := cmp.Or(param.Name, fmt.Sprint("column", i+1))
		columns = append(columns, types.Field{Name: name, Type: c.Type(param.Type)})
	}
	return columns
}

// Routine finds a routine.
func (c *Catalog) Routine(id OID) *Routine { return as[*Routine](c.Get(id)) }

// RoutinesNamed gives the overloads of a name in a schema, oldest first.
func (c *Catalog) RoutinesNamed(schema OID, name string) []*Routine {
	return slices.Collect(find[*Routine](c, entry{scope: schema, list: overloads, name: name}))
}

// FindRoutines gives the routines that a name may mean, in the order of the search path. A temporary one is
// found only by a qualified name, so that nobody can slip one under another's code.
func (c *Catalog) FindRoutines(path Path, name []string) (found []*Routine, err error) {
	_, err = search(c, path, name, func(schema OID, last string) bool {
		if len(name) > 1 || schema != path.Temporary {
			found = append(found, c.RoutinesNamed(schema, last)...)
		}
		return false
	})
	return found, err
}

// RoutineName is a routine's name and signature, each with its schema only where the path needs it.
func (c *Catalog) RoutineName(path Path, routine *Routine) string {
	var args []string
	for _, id := range routine.Signature() {
		args = append(args, c.Type(id).Display)
	}
	name := c.QualifiedName(routine)
	if c.IsRoutineVisible(path, routine) {
		name = syntax.QuoteName(routine.Name)
	}
	return name + "(" + strings.Join(args, ",") + ")"
}

// IsRoutineVisible reports whether a routine is the first of its name and signature on the path.
func (c *Catalog) IsRoutineVisible(path Path, routine *Routine) bool {
	found, _ := c.FindRoutines(path, []string{routine.Name}) // a bare name cannot fail
	first := slices.IndexFunc(found, func(f *Routine) bool { return slices.Equal(f.Signature(), routine.Signature()) })
	return first >= 0 && found[first].ID == routine.ID
}
