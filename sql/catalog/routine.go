package catalog

import (
	"slices"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/types"
)

// Routine is a function written in SQL.
type Routine struct {
	Header
	Params []Parameter `json:"params,omitempty"`
	Result OID         `json:"result"`
	// Body is a body that was written as a string: SELECT and an expression. As in PostgreSQL, it is
	// read anew at each call. Return is the expression of one that was written RETURN value.
	Body   string `json:"body,omitempty"`
	Return *Text  `json:"return,omitempty"`
	// Settled is false for a function of storage format 1, which kept both kinds in Body.
	Settled bool `json:"settled,omitempty"`
	// Volatility is "immutable", "stable" or "volatile".
	Volatility string `json:"volatility"`
	Strict     bool   `json:"strict,omitempty"`
}

// Parameter is a parameter of a function. Its name may be empty.
type Parameter struct {
	Name       string `json:"name,omitempty"`
	Type       OID    `json:"type"`
	HasDefault bool   `json:"has_default,omitempty"`
	// Default is the stored form of a value; nil means NULL.
	Default []byte `json:"default"`
	// Formula takes the place of a Default that is more than a constant.
	Formula *Text `json:"formula,omitempty"`
}

// Uses lists the user's objects that the function cannot outlive.
func (f *Routine) Uses() []OID {
	ids, texts := []OID{f.Result}, []*Text{f.Return}
	for _, param := range f.Params {
		ids, texts = append(ids, param.Type), append(texts, param.Formula)
	}
	ids = slices.DeleteFunc(ids, func(id OID) bool { return id < FirstUserID })
	for _, text := range withoutNil(texts) {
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

// Declaration is a routine as the binder sees a function. It has no implementation.
func (c *Catalog) Declaration(routine *Routine) (declared *builtin.Function, err error) {
	declared = &builtin.Function{
		ID: routine.ID, Schema: c.Schema(routine.Parent).Name, Name: routine.Name,
		Result: c.Type(routine.Result), Volatility: volatilities[routine.Volatility], SeesNull: !routine.Strict,
	}
	for _, param := range routine.Params {
		t, value := c.Type(param.Type), types.Null
		declared.Args, declared.ArgNames = append(declared.Args, t), append(declared.ArgNames, param.Name)
		if param.Default != nil {
			if value, err = t.LoadStored(string(param.Default)); err != nil {
				return nil, err
			}
		}
		if param.HasDefault {
			declared.Defaults = append(declared.Defaults, value)
		}
	}
	return declared, nil
}

// Routine finds a routine.
func (c *Catalog) Routine(id OID) *Routine { return as[*Routine](c.Get(id)) }

// RoutineNamed finds a routine in a schema.
func (c *Catalog) RoutineNamed(schema OID, name string) *Routine {
	return c.Routine(c.named(schema, routineNames, name))
}

// FindRoutine resolves the name of a routine, or gives nil.
func (c *Catalog) FindRoutine(path Path, name []string) (*Routine, error) {
	return search(c, path, name, c.RoutineNamed)
}
