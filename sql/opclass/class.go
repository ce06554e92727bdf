// Package opclass has the operator classes: which index methods a type may be declared with, and under what names.
//
// Freshet has two structures for PostgreSQL's six methods. A class with an [Inverter] is served by the inverted index,
// and a type or an extension joins that by registering one. Every other class is served by the ordered index, and
// follows from the type's order.
package opclass

import (
	"cmp"
	"slices"
	"sync"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/inverted"
	"github.com/freshetdb/freshet/sql/types"
)

// Method is what follows USING.
type Method struct {
	Name string
	OID  types.OID
	// These say whether it takes an exclusion constraint, INCLUDE, and more than one key.
	Excludes, Includes, ManyKeys bool
}

// The methods.
var (
	BTree  = &Method{Name: "btree", OID: 403, Excludes: true, Includes: true, ManyKeys: true}
	Hash   = &Method{Name: "hash", OID: 405, Excludes: true}
	GiST   = &Method{Name: "gist", OID: 783, Excludes: true, Includes: true, ManyKeys: true}
	GIN    = &Method{Name: "gin", OID: 2742, ManyKeys: true}
	SPGiST = &Method{Name: "spgist", OID: 4000, Excludes: true, Includes: true}
	BRIN   = &Method{Name: "brin", OID: 3580, ManyKeys: true}

	Methods = []*Method{BTree, Hash, GiST, GIN, SPGiST, BRIN}
)

// MethodNamed is nil if there is no such method. The empty name is btree's.
func MethodNamed(name string) *Method {
	if i := slices.IndexFunc(Methods, func(m *Method) bool { return m.Name == cmp.Or(name, BTree.Name) }); i >= 0 {
		return Methods[i]
	}
	return nil
}

// Class is one way to index a type.
type Class struct {
	Method *Method
	Name   string
	// Input may be polymorphic, as anyarray is.
	Input   *types.Type
	Default bool
	// Extension names the extension that the class comes with, if any.
	Extension string
	// Inverter is nil for a class that goes by the type's order.
	Inverter *Inverter
	// Options are the parameters that it accepts. They tune PostgreSQL's structures, and have no effect.
	Options []Option
}

// Option is a parameter of a class, and its range.
type Option struct {
	Name     string
	Min, Max float64
}

// SignatureLength is the option of most GiST classes.
var SignatureLength = []Option{{"siglen", 1, 2024}}

// Inverter takes a type's values apart for the inverted index. Terms reach the disk, so they can never change.
type Inverter struct {
	// Terms adds those of a value, which is not NULL.
	Terms    func(t *types.Type, value types.Value, terms *inverted.Terms)
	Searches []Search
}

// Search is how the index answers `key Operator operand`.
type Search struct {
	Operator string
	// Operand is nil if it has the key's type.
	Operand *types.Type
	// Query must be met by each row for which the operator is true. The operand is not NULL, and is of type t.
	Query func(env builtin.Env, t *types.Type, operand types.Value) inverted.Query
}

var registered []*Class

// Register declares classes. Call it from an init function.
func Register(classes ...*Class) { registered = append(registered, classes...) }

// All lists every class, whether or not a database has its extension.
var All = sync.OnceValue(func() []*Class { return slices.Concat(registered, orderedClasses()) })

// Named is nil if a method has no such class.
func Named(method *Method, name string) *Class {
	return first(func(c *Class) bool { return c.Method == method && c.Name == name })
}

// Default is the class that a type has when none is named, or nil.
func Default(method *Method, t *types.Type) *Class {
	if !t.Ordered() && method != GIN && method != GiST {
		return nil
	}
	offered := func(c *Class) bool { return c.Method == method && c.Default }
	return cmp.Or(first(func(c *Class) bool { return offered(c) && c.Input == t.Base() }),
		first(func(c *Class) bool { return offered(c) && c.Accepts(t) }))
}

// Of finds the class of an index's key from what the catalog has: an empty name is the default.
func Of(method, name string, t *types.Type) *Class {
	if name == "" {
		return Default(MethodNamed(method), t)
	}
	return Named(MethodNamed(method), name)
}

func first(wanted func(*Class) bool) *Class {
	if i := slices.IndexFunc(All(), wanted); i >= 0 {
		return All()[i]
	}
	return nil
}

// Accepts reports whether the class can index a type. Trigrams ignore case, so they suit citext too.
func (c *Class) Accepts(t *types.Type) bool {
	t = t.Base()
	if c.Inverter != nil && c.Input == types.Text && t.Name == "citext" {
		return true
	}
	return c.Input == t || c.Input.Name == inputName(t) && t.Ordered()
}

// borrowed has the types that go by the classes of another.
var borrowed = map[string]string{"varchar": "text", "cidr": "inet"}

// inputName names the type whose classes serve t.
func inputName(t *types.Type) string {
	switch {
	case t.Category == types.CategoryArray:
		return "anyarray"
	case t.Category == types.CategoryEnum:
		return "anyenum"
	case t.Category == types.CategoryRow:
		return "record"
	case t.IsReg():
		return "oid"
	case t.IsRange():
		return "anyrange"
	case t.IsMultirange():
		return "anymultirange"
	}
	return cmp.Or(borrowed[t.Name], t.Name)
}

// Inversion is how the inverted index holds the class's keys. A class that goes by order is there for the sake of
// another key of its index, or by btree_gin.
func (c *Class) Inversion() *Inverter { return cmp.Or(c.Inverter, wholeValues) }
