package types

import (
	"cmp"
	"slices"

	"github.com/freshetdb/freshet/sql/types/collation"
)

// The built-in types, with PostgreSQL's OIDs for each and for its array.
var (
	Bool    = builtin(16, 1000, "bool", "boolean", CategoryBoolean, RepBool, 1).preferred()
	Int2    = builtin(21, 1005, "int2", "smallint", CategoryNumeric, RepInt, 2)
	Int4    = builtin(23, 1007, "int4", "integer", CategoryNumeric, RepInt, 4)
	Int8    = builtin(20, 1016, "int8", "bigint", CategoryNumeric, RepInt, 8)
	Float4  = builtin(700, 1021, "float4", "real", CategoryNumeric, RepFloat, 4)
	Float8  = builtin(701, 1022, "float8", "double precision", CategoryNumeric, RepFloat, 8).preferred()
	Numeric = builtin(1700, 1231, "numeric", "numeric", CategoryNumeric, RepDecimal, Varying)

	Text    = builtin(25, 1009, "text", "text", CategoryString, RepText, Varying).preferred()
	Varchar = builtin(1043, 1015, "varchar", "character varying", CategoryString, RepText, Varying)
	Bpchar  = builtin(1042, 1014, "bpchar", "character", CategoryString, RepText, Varying).unlimitedAsName()
	Name    = builtin(19, 1003, "name", "name", CategoryString, RepText, 64)
	Char    = builtin(18, 1002, "char", `"char"`, CategoryInternal, RepText, 1)
	Bytea   = builtin(17, 1001, "bytea", "bytea", CategoryUser, RepText, Varying)
	UUID    = builtin(2950, 2951, "uuid", "uuid", CategoryUser, RepText, 16)

	Date        = builtin(1082, 1182, "date", "date", CategoryDateTime, RepInt, 4)
	Time        = builtin(1083, 1183, "time", "time without time zone", CategoryDateTime, RepInt, 8)
	Timestamp   = builtin(1114, 1115, "timestamp", "timestamp without time zone", CategoryDateTime, RepInt, 8)
	Timestamptz = builtin(1184, 1185, "timestamptz", "timestamp with time zone", CategoryDateTime,
		RepInt, 8).preferred()
	Interval = builtin(1186, 1187, "interval", "interval", CategoryTimespan, RepInterval, 16).preferred()

	JSON  = builtin(114, 199, "json", "json", CategoryUser, RepText, Varying)
	JSONB = builtin(3802, 3807, "jsonb", "jsonb", CategoryUser, RepJSON, Varying)
	// Geometry's OIDs come from the range that PostgreSQL leaves to its forks.
	Geometry = builtin(9000, 9001, "geometry", "geometry", CategoryUser, RepShape, Varying)

	Oid          = builtin(26, 1028, "oid", "oid", CategoryNumeric, RepInt, 4).preferred()
	Xid          = builtin(28, 1011, "xid", "xid", CategoryUser, RepInt, 4)
	Regclass     = builtin(2205, 2210, "regclass", "regclass", CategoryNumeric, RepInt, 4)
	Regtype      = builtin(2206, 2211, "regtype", "regtype", CategoryNumeric, RepInt, 4)
	Regproc      = builtin(24, 1008, "regproc", "regproc", CategoryNumeric, RepInt, 4)
	Regprocedure = builtin(2202, 2207, "regprocedure", "regprocedure", CategoryNumeric, RepInt, 4)
	Regnamespace = builtin(4089, 4090, "regnamespace", "regnamespace", CategoryNumeric, RepInt, 4)
	Regrole      = builtin(4096, 4097, "regrole", "regrole", CategoryNumeric, RepInt, 4)
	Regcollation = builtin(4191, 4192, "regcollation", "regcollation", CategoryNumeric, RepInt, 4)
	Int2Vector   = builtin(22, 1006, "int2vector", "int2vector", CategoryArray, RepArray, Varying).of(Int2)
	OidVector    = builtin(30, 1013, "oidvector", "oidvector", CategoryArray, RepArray, Varying).of(Oid)
	AclItem      = builtin(1033, 1034, "aclitem", "aclitem", CategoryUser, RepText, 16)
	NodeTree     = builtin(194, 0, "pg_node_tree", "pg_node_tree", CategoryInternal, RepText, Varying)
	Refcursor    = builtin(1790, 2201, "refcursor", "refcursor", CategoryUser, RepText, Varying)

	Trigger = builtin(2279, 0, "trigger", "trigger", CategoryPseudo, RepText, 4)
	Void    = builtin(2278, 0, "void", "void", CategoryPseudo, RepText, 4)
	Unknown = builtin(705, 0, "unknown", "unknown", CategoryUnknown, RepText, -2)
	Row     = builtin(2249, 2287, "record", "record", CategoryPseudo, RepRecord, Varying)
)

// The polymorphic types, which stand only in the signatures of functions.
var (
	Any                   = builtin(2276, 0, "any", `"any"`, CategoryPseudo, RepText, 4)
	AnyElement            = builtin(2283, 0, "anyelement", "anyelement", CategoryPseudo, RepText, 4)
	AnyArray              = builtin(2277, 0, "anyarray", "anyarray", CategoryPseudo, RepText, Varying)
	AnyNonArray           = builtin(2776, 0, "anynonarray", "anynonarray", CategoryPseudo, RepText, 4)
	AnyEnum               = builtin(3500, 0, "anyenum", "anyenum", CategoryPseudo, RepText, 4)
	AnyCompatible         = builtin(5077, 0, "anycompatible", "anycompatible", CategoryPseudo, RepText, 4)
	AnyCompatibleNonArray = builtin(5079, 0, "anycompatiblenonarray", "anycompatiblenonarray", CategoryPseudo,
		RepText, 4)
	AnyCompatibleArray = builtin(5078, 0, "anycompatiblearray", "anycompatiblearray", CategoryPseudo, RepText, Varying)

	AnyRange           = builtin(3831, 0, "anyrange", "anyrange", CategoryPseudo, RepText, Varying)
	AnyMultirange      = builtin(4537, 0, "anymultirange", "anymultirange", CategoryPseudo, RepText, Varying)
	AnyCompatibleRange = builtin(5080, 0, "anycompatiblerange", "anycompatiblerange", CategoryPseudo, RepText, Varying)

	AnyCompatibleMultirange = builtin(4538, 0, "anycompatiblemultirange", "anycompatiblemultirange", CategoryPseudo,
		RepText, Varying)
)

// FirstExtensionOID starts the OIDs of extensions' types, in a range that DDL does not reach. Drivers look a type up
// in the catalog only if its OID is high enough for a user's.
const FirstExtensionOID OID = 1 << 28

// Varying is the Size of a type whose values differ in length.
const Varying = -1

// aliases are other databases' names for built-in types.
var aliases = map[string]*Type{
	"datetime": Timestamp, "timestamp_ntz": Timestamp,
	"timestamp_ltz": Timestamptz, "timestamp_tz": Timestamptz,
	"tinyint": Int2, "long": Int8, "double": Float8, "number": Numeric,
	"string": Text, "blob": Bytea, "varbinary": Bytea, "wkt": Geometry,
}

var (
	builtins, inExtensions []*Type
	byOID                  = map[OID]*Type{}
	byName                 = map[string]*Type{}
)

// builtin declares a type and, unless arrayOID is zero, its array.
func builtin(oid, arrayOID OID, name, display string, category Category, rep Rep, size int16) *Type {
	t := &Type{OID: oid, Name: name, Display: display, Category: category, Rep: rep, Size: size}
	enlist(t)
	if arrayOID != 0 {
		enlist(newArrayType(arrayOID, t))
	}
	return t
}

// Declare adds a type from another package to the built-in ones, with its array. It is for a package's
// variables, whose init then calls [Define]. Display defaults to Name.
func Declare(t *Type, arrayOID OID) *Type {
	t.Display = cmp.Or(t.Display, t.Name)
	enlist(t)
	enlist(newArrayType(arrayOID, t))
	Define(t.Array, arrayCodec(t))
	return t
}

func enlist(t *Type) {
	if byOID[t.OID] != nil || byName[t.Name] != nil {
		panic("the OID or the name of type " + t.Name + " is taken")
	}
	byOID[t.OID] = t
	if t.Extension != "" {
		inExtensions = append(inExtensions, t)
		return
	}
	builtins, byName[t.Name] = append(builtins, t), t
}

func (t *Type) preferred() *Type {
	t.Preferred = true
	return t
}

func (t *Type) unlimitedAsName() *Type {
	t.Unlimited = t.Name
	return t
}

func (t *Type) of(elem *Type) *Type {
	t.Elem = elem
	return t
}

// newArrayType makes the array type of elem, still without its codec.
func newArrayType(oid OID, elem *Type) *Type {
	elem.Array = &Type{
		OID: oid, Name: "_" + elem.Name, Display: elem.Display + "[]",
		Category: CategoryArray, Rep: RepArray, Size: Varying, Elem: elem, constrained: elem.constrained,
		Extension: elem.Extension,
	}
	return elem.Array
}

// Builtins lists every built-in type, arrays included. The result is shared: never write to it.
func Builtins() []*Type { return builtins }

// OfExtension lists an extension's types, arrays included.
func OfExtension(name string) []*Type {
	return slices.DeleteFunc(slices.Clone(inExtensions), func(t *Type) bool { return t.Extension != name })
}

// InExtension finds a type of any extension by its name in the catalog, or returns nil.
func InExtension(name string) *Type {
	if i := slices.IndexFunc(inExtensions, func(t *Type) bool { return t.Name == name }); i >= 0 {
		return inExtensions[i]
	}
	return nil
}

// ByOID finds a built-in type or an extension's, or returns nil.
func ByOID(oid OID) *Type { return byOID[oid] }

// ByName finds a built-in type by its name in the catalog or by an alias, or returns nil.
func ByName(name string) *Type {
	if t, ok := byName[name]; ok {
		return t
	}
	return aliases[name]
}

// OrdersByBytes reports whether values are strings that compare as Go's do.
func (t *Type) OrdersByBytes() bool {
	t = keyFamily(t)
	return t == Text || t == Bytea || t == UUID || t == Char
}

// IsInteger reports whether t is smallint, integer or bigint.
func (t *Type) IsInteger() bool { return t == Int2 || t == Int4 || t == Int8 }

// IsFloat reports whether t is real or double precision.
func (t *Type) IsFloat() bool { return t == Float4 || t == Float8 }

// IsReg reports whether t is regclass or one of its kin: an OID that prints as a name.
func (t *Type) IsReg() bool {
	return t == Regclass || t == Regtype || t == Regproc || t == Regprocedure || t == Regnamespace || t == Regrole ||
		t == Regcollation
}

// IsPolymorphic reports whether t stands for other types in a signature.
func (t *Type) IsPolymorphic() bool {
	return t.Category == CategoryPseudo && t != Void && t != Row && t != Trigger
}

// SameKeys reports whether equal values of two types have equal keys, in one order.
func SameKeys(a, b *Type) bool {
	return keyFamily(a.Uncollated()).OID == keyFamily(b.Uncollated()).OID && collation.Alike(a.Order, b.Order)
}

func keyFamily(t *Type) *Type {
	switch t = t.Base(); {
	case t.KeyedAs != nil:
		return t.KeyedAs
	case t.IsInteger():
		return Int8
	case t.IsFloat():
		return Float8
	case t == Varchar || t == Name:
		return Text
	case t.IsReg():
		return Oid
	}
	return t
}
