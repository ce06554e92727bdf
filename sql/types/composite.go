package types

import (
	"slices"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types/collation"
)

// Attribute is a composite type's field as the catalog has it. IDs rise from 1 and are never reused.
type Attribute struct {
	ID  int
	Mod Mod
	// Collation is nil unless the field was declared with one.
	Collation *collation.Collation
}

// NewComposite makes a named row type and its array type.
//
// Stored values have a member for each attribute id, and keys leave out trailing NULLs. So adding an
// attribute changes nothing that is on disk, and dropping one changes only keys.
func NewComposite(oid, arrayOID OID, name string, fields []Field, attributes []Attribute) *Type {
	t := &Type{
		OID: oid, Name: name, Display: name, Category: CategoryRow, Rep: RepRecord, Size: Varying,
		Fields: fields, Attributes: attributes,
		constrained: slices.ContainsFunc(fields, func(f Field) bool { return f.Type.constrained }),
	}
	c := Codec[*Record]{
		Parse: t.parseRecord, ParseBinary: t.parseBinaryRecord,
		AppendText: appendRecordText, AppendBinary: appendBinaryRecord,
		AppendStored: t.appendStoredFields, LoadStored: t.loadStoredFields,
	}
	if !slices.ContainsFunc(fields, func(f Field) bool { return !f.Type.Ordered() }) {
		c.Compare, c.AppendKey = compareRecords, appendCompositeKey
	}
	Define(t, c)
	Define(newArrayType(arrayOID, t), arrayCodec(t))
	return t
}

// IsComposite reports whether t is a named row type. A domain over one is not.
func (t *Type) IsComposite() bool { return t.Category == CategoryRow && !t.IsDomain() }

// FieldMod is the modifier of a composite type's ith field.
func (t *Type) FieldMod(i int) Mod { return t.Attributes[i].Mod }

// FieldIndex finds a composite type's field by name, or gives -1.
func (t *Type) FieldIndex(name string) int {
	return slices.IndexFunc(t.Fields, func(f Field) bool { return f.Name == name })
}

// NewRecord makes a value of a composite type, and keeps the slice.
func (t *Type) NewRecord(values []Value) Value { return Of(&Record{Fields: t.Fields, Values: values}) }

func (t *Type) emptyRecord() *Record {
	return &Record{Fields: t.Fields, Values: make([]Value, len(t.Fields))}
}

// keyNullsToEnd ends a composite's key. It sorts after both kinds of member, as a run of NULLs would.
const keyNullsToEnd = keyNullMember + 1

func appendCompositeKey(buf []byte, r *Record) []byte {
	count := len(r.Values)
	for count > 0 && r.Values[count-1].IsNull() {
		count--
	}
	for i := range count {
		buf = r.appendFieldKey(buf, i)
	}
	return append(buf, keyNullsToEnd)
}

func (t *Type) appendStoredFields(buf []byte, r *Record) []byte {
	next := 1
	for i := range min(len(t.Fields), len(r.Values)) {
		for ; next < t.Attributes[i].ID; next++ {
			buf = t.appendStoredMember(buf, Null)
		}
		buf, next = t.Fields[i].Type.appendStoredMember(buf, r.Values[i]), next+1
	}
	return buf
}

func (t *Type) loadStoredFields(data string) (*Record, error) {
	r, record := storedReader{data: data}, t.emptyRecord()
	for id, i := 1, 0; r.more() && i < len(t.Fields); id++ {
		if id == t.Attributes[i].ID {
			record.Values[i] = r.member(t.Fields[i].Type)
			i++
		} else {
			r.take(max(r.int(), 0)) // a dropped attribute
		}
	}
	return record, r.err
}

func (t *Type) parseBinaryRecord(env Env, data []byte) (*Record, error) {
	r, record := binaryReader{data: data}, t.emptyRecord()
	if count := r.int(); r.err == nil && count != len(t.Fields) {
		return nil, pgerr.New(pgerr.DatatypeMismatch, "wrong number of columns: %d, expected %d", count, len(t.Fields))
	}
	for i, field := range t.Fields {
		// Another server's OIDs for its users' types mean nothing here.
		if sent := ByOID(OID(r.int())); sent != nil && sent != field.Type && ByOID(field.Type.OID) != nil {
			return nil, pgerr.New(pgerr.DatatypeMismatch,
				"binary data has type %d (%s) instead of expected %d (%s) in record column %d",
				sent.OID, sent, field.Type.OID, field.Type, i+1)
		}
		var err error
		if record.Values[i], err = field.Type.Fit(r.member(env, field.Type), t.FieldMod(i), false); err != nil {
			return nil, err
		}
	}
	return record, r.finish()
}

// parseRecord reads a literal such as (1,"a b",).
func (t *Type) parseRecord(env Env, text string) (*Record, error) {
	malformed := func(detail string) error {
		return pgerr.New(pgerr.InvalidTextRepresentation, `malformed record literal: "%s"`, text).
			WithDetail("%s", detail)
	}
	rest, found := strings.CutPrefix(strings.TrimLeft(text, spaces), "(")
	if !found {
		return nil, malformed("Missing left parenthesis.")
	}
	record := t.emptyRecord()
	for i := range t.Fields {
		if i > 0 {
			if rest, found = strings.CutPrefix(rest, ","); !found {
				return nil, malformed("Too few columns.")
			}
		}
		content, length := cutField(rest, ",)")
		if length < 0 {
			return nil, malformed("Unexpected end of input.")
		}
		if length > 0 {
			var err error
			if record.Values[i], err = t.parseField(env, i, content); err != nil {
				return nil, err
			}
		}
		rest = rest[length:]
	}
	if rest, found = strings.CutPrefix(rest, ")"); !found {
		return nil, malformed("Too many columns.")
	}
	if trimSpace(rest) != "" {
		return nil, malformed("Junk after right parenthesis.")
	}
	return record, nil
}

func (t *Type) parseField(env Env, i int, text string) (Value, error) {
	value, err := t.Fields[i].Type.Parse(env, text)
	if err != nil {
		return Null, err
	}
	return t.Fields[i].Type.Fit(value, t.FieldMod(i), false)
}

// cutField unquotes the field or the bound that starts a text. Its length there is zero for NULL, and -1 if
// none of the enders follows it.
func cutField(text, enders string) (content string, length int) {
	var unquoted []byte
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case !quoted && strings.IndexByte(enders, c) >= 0:
			return string(unquoted), i
		case c == '\\' && i+1 < len(text), c == '"' && quoted && strings.HasPrefix(text[i+1:], `"`):
			i++
			unquoted = append(unquoted, text[i])
		case c == '"':
			quoted = !quoted
		default:
			unquoted = append(unquoted, c)
		}
	}
	return "", -1
}
