package types

import (
	"time"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types/collation"
)

// OID identifies a type or any other catalog object.
type OID uint32

// Category groups the types among which the binder may choose, as pg_type.typcategory does.
type Category byte

// The categories.
const (
	CategoryArray    Category = 'A'
	CategoryBoolean  Category = 'B'
	CategoryRow      Category = 'C'
	CategoryDateTime Category = 'D'
	CategoryEnum     Category = 'E'
	CategoryNetwork  Category = 'I'
	CategoryRange    Category = 'R'
	CategoryBits     Category = 'V'
	CategoryNumeric  Category = 'N'
	CategoryPseudo   Category = 'P'
	CategoryString   Category = 'S'
	CategoryTimespan Category = 'T'
	CategoryUser     Category = 'U'
	CategoryUnknown  Category = 'X'
	CategoryInternal Category = 'Z'
)

// Mod is a type modifier, such as a length or a precision, in PostgreSQL's encoding.
type Mod int32

// NoMod is the modifier of an unconstrained type.
const NoMod Mod = -1

// Type is a SQL type. Built-in types are singletons. A user's type has a Type for each of its versions,
// so two types that may both be users' are compared by OID.
type Type struct {
	OID OID
	// Name is the catalog's spelling, such as int4; Display is SQL's, such as integer.
	Name, Display string
	Category      Category
	Preferred     bool
	Rep           Rep
	// Size is pg_type.typlen.
	Size int16
	// IOPrefix starts the names of the type's input and output functions in pg_proc, if not Name and "_".
	IOPrefix string
	// Unlimited is set if Display alone would mean a length of 1. It is the spelling that means any length.
	Unlimited string
	// KeyedAs is set if values are held and keyed as another type's, so that an index on one serves both.
	KeyedAs *Type
	// Range is set in a range or a multirange type, and in a domain over one.
	Range *Range
	// Elem is the element type of an array; Array is the type of an array of this type.
	Elem, Array *Type
	// Labels are an enum's values, in sort order.
	Labels []Label
	// Fields are a composite type's, and Attributes has the rest of what is known of each.
	Fields     []Field
	Attributes []Attribute
	// Domain is nil but in a domain, which has its base's Rep, Category, Elem, Labels and Fields.
	Domain *Domain
	// Extension names the extension that the type belongs to, if any.
	Extension string
	// Comparand, if set, is the part of a string type's value that counts when it is compared.
	Comparand func(string) string
	// Order and plain are nil but in what [Type.Collated] has made.
	Order *collation.Collation
	plain *Type
	// constrained says that a domain is to be found in the type, at some depth.
	constrained bool

	forms forms
}

// Label is one value of an enum. Rows store Order, so a rename or an addition rewrites nothing.
type Label struct {
	OID   OID     `json:"oid"`
	Name  string  `json:"name"`
	Order float64 `json:"order"`
}

// Env is what text forms need of the session.
type Env interface {
	// Zone is the TimeZone setting.
	Zone() *time.Location
	// Now is when the transaction began.
	Now() time.Time
	// Setting reads a setting such as DateStyle, IntervalStyle, bytea_output or extra_float_digits.
	Setting(name string) (string, bool)
	// ObjectName and ObjectID print and read the values of regclass and its kin.
	ObjectName(regType *Type, id OID) (string, bool)
	ObjectID(regType *Type, name string) (OID, error)
	// ExtensionQualifier is the schema that must go before the names of an extension's objects, if any.
	ExtensionQualifier(extension string) string
}

// UTC is the Env of work done outside a session: default settings, and no catalog.
var UTC Env = defaultEnv{}

type defaultEnv struct{}

var defaultSettings = map[string]string{
	"DateStyle": "ISO, MDY", "IntervalStyle": "postgres", "TimeZone": "UTC",
	"bytea_output": "hex", "extra_float_digits": "1",
}

func (defaultEnv) Zone() *time.Location { return time.UTC }
func (defaultEnv) Now() time.Time       { return time.Now() }

func (defaultEnv) Setting(name string) (string, bool) {
	value, ok := defaultSettings[name]
	return value, ok
}

func (defaultEnv) ObjectName(*Type, OID) (string, bool) { return "", false }

func (defaultEnv) ExtensionQualifier(string) string { return "" }

func (defaultEnv) ObjectID(regType *Type, _ string) (OID, error) {
	return 0, pgerr.Unsupported("reading a %s name outside a session", regType.Display)
}
