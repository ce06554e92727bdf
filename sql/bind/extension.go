package bind

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v6"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/types"
)

// Stored text records the name of an extension's type, function or operator as meaning the extension itself.

// extensionFunctions are the overloads of a name that the extensions in its reach have.
func (b *binder) extensionFunctions(name []string) (found []*builtin.Function) {
	for _, function := range b.session.Functions().InExtensions(last(name)) {
		if b.extensionOf(function, name) != nil {
			found = append(found, function)
		}
	}
	return found
}

// extensionOperators are those of the database's extensions, and those that belong with the operands. Unlike
// PostgreSQL's, they need no search path, for without one two citext values would silently compare as text.
func (b *binder) extensionOperators(name string, have []*types.Type) (found []*builtin.Function) {
	for _, function := range b.session.Functions().InExtensions(name) {
		isOwn := func(t *types.Type) bool { return t.Base().Extension == function.Extension }
		if slices.ContainsFunc(have, isOwn) || b.extensionOf(function, []string{name}) != nil {
			found = append(found, function)
		}
	}
	return found
}

// extensionOf is nil unless a name, as it is written, reaches an extension's function.
func (b *binder) extensionOf(function *builtin.Function, written []string) *catalog.Extension {
	current := b.session.Catalog()
	switch {
	case b.stored:
		for _, meant := range b.frozen {
			if meant.IsFunction && slices.Equal(meant.Written, written) {
				if extension := current.Extension(meant.ID); extension != nil && extension.Name == function.Extension {
					return extension
				}
			}
		}
		return nil
	case function.IsOperator():
		return current.ExtensionNamed(b.session.Path().Database, function.Extension)
	}
	extension, _ := current.FindExtension(b.session.Path(), function.Extension, written) // routines reports the error
	return extension
}

// noteExtension records the use of a function or an operator, if it is an extension's.
func (b *binder) noteExtension(function *builtin.Function, written []string) {
	if function.Extension == "" || b.mentions == nil {
		return
	}
	if extension := b.extensionOf(function, written); extension != nil {
		b.mentions.add(catalog.FrozenName{Written: written, IsFunction: true, ID: extension.ID})
	}
}

// extensionName is the shortest name by which the session finds an extension's object.
func (r *renamer) extensionName(extension, object string) []*pg.Node {
	if schema := r.session.ExtensionQualifier(extension); schema != "" {
		return mapped([]string{schema, object}, pg.MakeStrNode)
	}
	return []*pg.Node{pg.MakeStrNode(object)}
}

// operator writes an extension's operator with the schema that PostgreSQL would need to find it.
func (r *renamer) operator(node *pg.A_Expr, function *builtin.Function) {
	if r.renamesObjects() && function.Extension != "" && node.Kind == pg.A_Expr_Kind_AEXPR_OP {
		node.Name = r.extensionName(function.Extension, function.Name)
	}
}

// extensionLacks reports whether a function would be one of the database's extensions', were it implemented.
func (b *binder) extensionLacks(name []string) bool {
	return slices.ContainsFunc(builtin.Extensions(), func(e *builtin.Extension) bool {
		return slices.Contains(e.Lacks, last(name)) &&
			b.session.Catalog().ExtensionNamed(b.session.Path().Database, e.Name) != nil
	})
}

// keyedPart binds whole[key] for a type that has [builtin.Subscripts].
func (b *binder) keyedPart(whole plan.Expr, steps []*pg.Node, s *scope, at int32) *plan.Call {
	get := builtin.SubscriptsOf(whole.Type()).Get
	if len(steps) > 1 || steps[0].GetAIndices().IsSlice {
		fail(pgerr.FeatureNotSupported, at, "%s allows only one subscript", whole.Type())
	}
	key := b.require(b.expr(steps[0].GetAIndices().Uidx, s), get.Args[1], "a subscript", at)
	return &plan.Call{Func: get, Args: []plan.Expr{whole, key}, T: get.Result}
}
