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
