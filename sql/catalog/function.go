package catalog

import (
	"encoding/json"
	"fmt"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/types"
)

// FunctionKind is the Kind of the extras that CREATE FUNCTION makes.
const FunctionKind = "function"

// Function is the Definition of a function written in SQL.
type Function struct {
	Params []Parameter `json:"params,omitempty"`
	Result OID         `json:"result"`
	// Body is SELECT and an expression. As in PostgreSQL, its names are resolved each time it is called.
	Body string `json:"body"`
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
}

var volatilities = map[string]builtin.Volatility{"immutable": builtin.Immutable, "stable": builtin.Stable, "volatile": builtin.Volatile}

// Function reads an extra of [FunctionKind]: its declaration, which has no implementation, and its body.
func (c *Catalog) Function(object *Extra) (declared *builtin.Function, body string, err error) {
	var f Function
	if err := json.Unmarshal(object.Definition, &f); err != nil {
		return nil, "", fmt.Errorf("read function %s: %w", object.Name, err)
	}
	declared = &builtin.Function{
		ID: object.ID, Schema: c.Schema(object.Parent).Name, Name: object.Name,
		Result: c.Type(f.Result), Volatility: volatilities[f.Volatility], SeesNull: !f.Strict,
	}
	for _, param := range f.Params {
		t, value := c.Type(param.Type), types.Null
		declared.Args, declared.ArgNames = append(declared.Args, t), append(declared.ArgNames, param.Name)
		if param.Default != nil {
			if value, err = t.LoadStored(string(param.Default)); err != nil {
				return nil, "", err
			}
		}
		if param.HasDefault {
			declared.Defaults = append(declared.Defaults, value)
		}
	}
	return declared, f.Body, nil
}
