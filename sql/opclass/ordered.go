package opclass

import (
	"cmp"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/builtin"
	"github.com/freshetdb/freshet/sql/types"
)

// The classes of this file differ only in the names that PostgreSQL gives them.

func init() {
	builtin.RegisterExtension(builtin.Extension{
		Name: "btree_gin", Version: "1.3", Comment: "support for indexing common datatypes in GIN", Trusted: true,
	})
	builtin.RegisterExtension(builtin.Extension{
		Name: "btree_gist", Version: "1.8", Comment: "support for indexing common datatypes in GiST", Trusted: true,
	})
}

const (
	measures = "int2 int4 int8 float4 float8 numeric oid date time timetz timestamp timestamptz interval macaddr " +
		"macaddr8 uuid inet "
	words = "text bpchar bytea "
)

// family is a class for each of some types. In its name, * stands for the type's.
type family struct {
	method           *Method
	name, inputs     string
	isDefault        bool
	extension        string
	options          []Option
	irregularlyNamed map[string]string
}

var families = []family{
	{method: BTree, name: "*_pattern_ops", inputs: "text varchar bpchar citext"},
	{method: BTree, name: "*_ops", inputs: "varchar cidr"},
	{method: Hash, name: "*_pattern_ops", inputs: "text varchar bpchar"},
	{method: Hash, name: "*_ops", inputs: "varchar cidr"},
	{
		method: Hash, name: "*_ops", isDefault: true,
		inputs: measures + words + "char name bool xid xid8 pg_lsn jsonb citext hstore ltree record anyarray anyenum " +
			"anyrange anymultirange",
		irregularlyNamed: map[string]string{"hstore": "hash_hstore_ops", "ltree": "hash_ltree_ops"},
	},
	{method: BRIN, name: "*_inclusion_ops", inputs: "inet anyrange", isDefault: true},
	{method: BRIN, name: "*_minmax_ops", inputs: measures + words + "char name bit varbit pg_lsn", isDefault: true},
	{
		method: BRIN, name: "*_minmax_multi_ops", inputs: measures + "pg_lsn",
		options: []Option{{"values_per_range", 8, 256}},
	},
	{
		method: BRIN, name: "*_bloom_ops", inputs: measures + words + "char name pg_lsn",
		options: []Option{{"n_distinct_per_range", -1, 1<<31 - 1}, {"false_positive_rate", 0.0001, 0.25}},
	},
	{method: SPGiST, name: "*_ops", inputs: "text inet anyrange", isDefault: true},
	{method: GiST, name: "*_ops", inputs: "anyrange anymultirange tsquery", isDefault: true},
	{method: GiST, name: "*_ops", inputs: "inet"},
	{method: GiST, name: "gist_*_ops_2d", inputs: "geometry", isDefault: true},
	{method: GiST, name: "gist_*_ops", inputs: "ltree _ltree", isDefault: true, options: SignatureLength},
	{
		method: GiST, name: "gist_*_ops", isDefault: true, extension: "btree_gist",
		inputs:           measures + words + "bool money bit varbit cidr anyenum",
		irregularlyNamed: map[string]string{"money": "gist_cash_ops", "varbit": "gist_vbit_ops"},
	},
	{
		method: GIN, name: "*_ops", isDefault: true, extension: "btree_gin",
		inputs: measures + words + "bool money bit varbit cidr anyenum char name varchar",
	},
}

// everyOrder is btree's default classes.
func everyOrder() family {
	f := family{
		method: BTree, name: "*_ops", isDefault: true, inputs: "anyarray anyenum record anyrange anymultirange",
		irregularlyNamed: map[string]string{"hstore": "btree_hstore_ops"},
	}
	for _, t := range knownTypes() {
		if t.Category != types.CategoryPseudo && inputName(t) == t.Name && t.Ordered() {
			f.inputs += " " + t.Name
		}
	}
	return f
}

func orderedClasses() (classes []*Class) {
	for _, f := range append([]family{everyOrder()}, families...) {
		for _, t := range knownTypes() {
			if slices.Contains(strings.Fields(f.inputs), t.Name) {
				classes = append(classes, f.classOf(t, classes))
			}
		}
	}
	return classes
}

func (f family) classOf(t *types.Type, earlier []*Class) *Class {
	name := cmp.Or(f.irregularlyNamed[t.Name], strings.Replace(f.name, "*", strings.TrimPrefix(t.Name, "any"), 1))
	c := &Class{Method: f.method, Name: name, Input: t, Extension: cmp.Or(f.extension, t.Extension), Options: f.options}
	if other := borrowed[t.Name]; other != "" && !f.isDefault {
		c.Input = types.ByName(other)
	}
	c.Default = f.isDefault && !slices.ContainsFunc(earlier, func(other *Class) bool {
		return other.Method == f.method && other.Input == t && other.Default
	})
	return c
}

// IsRange reports whether the class is of ranges, whose order is that of their lower bounds.
func (c *Class) IsRange() bool { return c.Input.Name == "anyrange" }

// Operator finds one by which an exclusion constraint may compare two keys of the class, or gives nil.
func (c *Class) Operator(library *builtin.Library, t *types.Type, name string) *builtin.Function {
	byOrder := c.Extension == "btree_gist" || c.Input.Name == "inet"
	switch {
	case name == "=":
		return builtin.Comparer(builtin.Equal, t.Base())
	case c.Method != GiST && c.Method != SPGiST:
		return nil
	case name == "<>" && byOrder:
		return builtin.Comparer(builtin.NotEqual, t.Base())
	case name != "&&" && name != "-|-" || c.Extension == "btree_gist":
		return nil
	}
	for _, function := range library.Lookup("", name) {
		if slices.Equal(function.Args, []*types.Type{c.Input, c.Input}) && function.Result == types.Bool {
			return function
		}
	}
	return nil
}

// knownTypes are the built-in types and those of every extension.
func knownTypes() []*types.Type {
	known := types.Builtins()
	for _, extension := range builtin.Extensions() {
		known = slices.Concat(known, types.OfExtension(extension.Name))
	}
	return known
}
