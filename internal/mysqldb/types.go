package mysqldb

import (
	"slices"
	"strconv"
	"strings"

	"github.com/freshetdb/freshet/sql/types"
)

// Type is one of MySQL's. Subscriptions store it, so its tags are part of the storage format.
type Type struct {
	// Name is in lower case, such as "varchar".
	Name string `json:"name"`
	// Length is in characters, digits or bits. Scale counts the digits of a fraction, also of a second.
	Length   int  `json:"length,omitempty"`
	Scale    int  `json:"scale,omitempty"`
	Unsigned bool `json:"unsigned,omitempty"`
	// Labels are those of an enum or a set.
	Labels []string `json:"labels,omitempty"`
}

// ParseType reads a type as SHOW COLUMNS gives it, such as "decimal(8,2) unsigned" or "enum('s','m')".
func ParseType(text string) Type {
	name, rest, _ := strings.Cut(strings.Replace(text, "(", " (", 1), " ")
	t := Type{Name: strings.ToLower(name)}
	if t.HasLabels() {
		t.Labels = parseLabels(rest)
		return t
	}
	t.Unsigned = strings.Contains(rest, "unsigned")
	sizes, _, _ := strings.Cut(strings.TrimPrefix(rest, "("), ")")
	length, scale, _ := strings.Cut(sizes, ",")
	t.Length, _ = strconv.Atoi(length) // Zero stands for none.
	t.Scale, _ = strconv.Atoi(scale)
	if t.HasDate() || t.Name == "time" {
		t.Length, t.Scale = 0, t.Length
	}
	return t
}

var labelEscapes = map[byte]byte{'0': 0, 'n': '\n', 'r': '\r', '\\': '\\'}

func parseLabels(list string) (labels []string) {
	var label []byte
	quoted := false
	for i := 0; i < len(list); i++ {
		switch c, last := list[i], i+1 == len(list); {
		case !quoted:
			quoted, label = c == '\'', nil
		case c == '\\' && !last:
			i++
			label = append(label, labelEscapes[list[i]])
		case c != '\'':
			label = append(label, c)
		case !last && list[i+1] == '\'':
			i++
			label = append(label, c)
		default:
			quoted, labels = false, append(labels, string(label))
		}
	}
	return labels
}

// integers has the type that holds the signed form of each, and the one for the unsigned.
var integers = map[string][2]*types.Type{
	"tinyint": {types.Int2, types.Int2}, "smallint": {types.Int2, types.Int4}, "mediumint": {types.Int4, types.Int4},
	"int": {types.Int4, types.Int8}, "bigint": {types.Int8, types.Numeric},
}

var plainTypes = map[string]*types.Type{
	"float": types.Float4, "double": types.Float8, "year": types.Int2, "date": types.Date, "time": types.Interval,
	"json": types.JSONB, "uuid": types.UUID,
}

// sizedTypes are those that have a modifier, if MySQL's has.
var sizedTypes = map[string]*types.Type{
	"decimal": types.Numeric, "datetime": types.Timestamp, "timestamp": types.Timestamptz,
	"char": types.Bpchar, "varchar": types.Varchar,
}

var binaryTypes = []string{
	"binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob", "vector",
	"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon",
	"geometrycollection", "geomcollection",
}

// IsInteger is false for year and bit, which have rules of their own for comparing.
func (t Type) IsInteger() bool { return integers[t.Name][0] != nil }

// HasDate reports whether the type has zero dates.
func (t Type) HasDate() bool {
	return t.Name == "date" || t.Name == "datetime" || t.Name == "timestamp"
}

// HasLabels is true of an enum and a set.
func (t Type) HasLabels() bool { return t.Name == "enum" || t.Name == "set" }

// IsString is true of char, varchar and the texts.
func (t Type) IsString() bool {
	return t.Name == "char" || t.Name == "varchar" || strings.HasSuffix(t.Name, "text")
}

// Local is the type in Freshet that holds all of a type's values. One that Freshet lacks becomes text.
func (t Type) Local() (*types.Type, types.Mod) {
	const uint64Digits = 20
	switch name := t.Name; {
	case name == "bit" && t.Length <= 1:
		return types.Bool, types.NoMod
	case name == "bit", name == "bigint" && t.Unsigned:
		return sized(types.Numeric, uint64Digits, 0)
	case t.IsInteger() && t.Unsigned:
		return integers[name][1], types.NoMod
	case t.IsInteger():
		return integers[name][0], types.NoMod
	case plainTypes[name] != nil:
		return plainTypes[name], types.NoMod
	case name == "decimal":
		return sized(types.Numeric, t.Length, max(t.Scale, 0))
	case t.HasDate():
		return sized(sizedTypes[name], t.Scale)
	case sizedTypes[name] != nil:
		return sized(sizedTypes[name], t.Length)
	case slices.Contains(binaryTypes, name):
		return types.Bytea, types.NoMod
	}
	return types.Text, types.NoMod
}

func sized(t *types.Type, sizes ...int) (*types.Type, types.Mod) {
	mod, err := t.ParseMod(sizes)
	if err != nil || sizes[0] <= 0 {
		return t, types.NoMod
	}
	return t, mod
}
