package builtin

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/types"
)

// Extension is what CREATE EXTENSION can add to a database. Its types and functions carry its name. They are
// always in the program, and only a database that has created the extension can name them.
type Extension struct {
	Name, Version, Comment string
	// Trusted lets any role with CREATE on the database create it.
	Trusted bool
	// Script makes those of its objects that are ordinary ones, such as views. It runs with the extension's schema
	// first on the search path.
	Script []string
	// Lacks names the functions of PostgreSQL's extension that are not implemented.
	Lacks []string
}

var extensions []*Extension

// RegisterExtension declares an extension with its functions, operators and casts. Call it from an init function.
func RegisterExtension(extension Extension, families ...[]Function) {
	extensions = append(extensions, &extension)
	slices.SortFunc(extensions, func(a, b *Extension) int { return cmp.Compare(a.Name, b.Name) })
	for _, function := range slices.Concat(families...) {
		function.Extension = extension.Name
		declared = append(declared, function)
	}
}

// Extensions lists all by name. The result is shared: never write to it.
func Extensions() []*Extension { return extensions }

// ExtensionNamed is nil if there is no such extension.
func ExtensionNamed(name string) *Extension {
	if i := slices.IndexFunc(extensions, func(e *Extension) bool { return e.Name == name }); i >= 0 {
		return extensions[i]
	}
	return nil
}

// Declared lists the overloads of a name so far, for an extension that adapts them to its own types.
func Declared(name string) []Function {
	return slices.DeleteFunc(slices.Clone(declared), func(f Function) bool { return f.Name != name })
}

// IgnoringCase adapts LIKE, or a function of a regular expression.
func (f Function) IgnoringCase() Function {
	return f.withCalls(func(call *Call) { call.ignoresCase = true })
}

// withCalls adjusts each call before the implementation sees it.
func (f Function) withCalls(adjust func(*Call)) Function {
	if scalar := f.Scalar; scalar != nil {
		f.Scalar = func(call *Call) Kernel { adjust(call); return scalar(call) }
	}
	if rows := f.Rows; rows != nil {
		f.Rows = func(call *Call, args []types.Value) (Generator, error) { adjust(call); return rows(call, args) }
	}
	return f
}

// Aliases is a function, and the same under other names.
func Aliases(f Function, names ...string) []Function {
	functions := []Function{f}
	for _, f.Name = range names {
		functions = append(functions, f)
	}
	return functions
}

// NamedComparisons declares the functions behind a type's ordering operators, such as ltree_lt and ltree_cmp.
func NamedComparisons(prefix string, t *types.Type) []Function {
	functions := []Function{fn(prefix+"cmp", types.Int4, OnValues(func(_ *Call, args []types.Value) (types.Value, error) {
		return types.Int(t.Compare(args[0], args[1])), nil
	}), t, t)}
	for op := Equal; op <= GreaterOrEqual; op++ {
		functions = append(functions, fn(prefix+comparisonSuffixes[op.String()], types.Bool, comparing(op), t, t))
	}
	return functions
}

// Subscripts read value[key], and give the value after value[key] := element.
type Subscripts struct{ Get, Set *Function }

var subscripts = map[*types.Type]*Subscripts{}

// RegisterSubscripts lets an extension's type take one subscript. Call it from an init function.
func RegisterSubscripts(t *types.Type, get, set Function) {
	get.Extension, set.Extension = t.Extension, t.Extension
	subscripts[t] = &Subscripts{&get, &set}
}

// SubscriptsOf is nil unless the type has registered some.
func SubscriptsOf(t *types.Type) *Subscripts { return subscripts[t] }
