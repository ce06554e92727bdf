package types

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
)

func init() {
	errInput := func() error { return pgerr.Unsupported("input of anonymous composite types") }
	Define(Row, Codec[*Record]{
		Parse:        func(Env, string) (*Record, error) { return nil, errInput() },
		ParseBinary:  func(Env, []byte) (*Record, error) { return nil, errInput() },
		AppendText:   appendRecordText,
		AppendBinary: appendBinaryRecord,
		AppendStored: appendStoredRecord,
		LoadStored:   loadStoredRecord,
		Compare:      compareRecords,
		AppendKey:    appendRecordKey,
	})
}

var recordEscaper = strings.NewReplacer(`"`, `""`, `\`, `\\`)

func appendRecordText(env Env, buf []byte, r *Record) []byte {
	buf = append(buf, '(')
	for i, v := range r.Values {
		if i > 0 {
			buf = append(buf, ',')
		}
		if v.IsNull() {
			continue
		}
		start := len(buf)
		buf = r.Fields[i].Type.AppendText(env, buf, v)
		if len(buf) == start || bytes.ContainsAny(buf[start:], `(),"\`+spaces) {
			buf = quoteTail(buf, start, recordEscaper)
		}
	}
	return append(buf, ')')
}

func appendBinaryRecord(env Env, buf []byte, r *Record) []byte {
	buf = appendInt32(buf, len(r.Values))
	for i, v := range r.Values {
		t := r.Fields[i].Type
		buf = t.appendBinaryMember(env, appendInt32(buf, int(t.OID)), v)
	}
	return buf
}

// CheckComparable refuses two row values that SQL's operators cannot compare.
func (r *Record) CheckComparable(other *Record) error {
	if len(r.Fields) != len(other.Fields) {
		return pgerr.New(pgerr.DatatypeMismatch, "cannot compare record types with different numbers of columns")
	}
	for i, field := range r.Fields {
		switch otherType := other.Fields[i].Type; {
		case field.Type.OID != otherType.OID:
			return pgerr.New(pgerr.DatatypeMismatch,
				"cannot compare dissimilar column types %s and %s at record column %d", field.Type, otherType, i+1)
		case !field.Type.Ordered():
			return pgerr.New(pgerr.UndefinedFunction,
				"could not identify a comparison function for type %s", field.Type)
		}
	}
	return nil
}

// compareRecords has no way to fail, so it orders the fields that CheckComparable refuses by their keys.
func compareRecords(a, b *Record) int {
	for i := range min(len(a.Values), len(b.Values)) {
		var order int
		if t := a.Fields[i].Type; t.Ordered() && SameKeys(t, b.Fields[i].Type) {
			order = t.compareNullable(a.Values[i], b.Values[i])
		} else {
			order = bytes.Compare(a.appendFieldKey(nil, i), b.appendFieldKey(nil, i))
		}
		if order != 0 {
			return order
		}
	}
	return cmp.Compare(len(a.Values), len(b.Values))
}

func appendRecordKey(buf []byte, r *Record) []byte {
	for i := range r.Values {
		buf = r.appendFieldKey(buf, i)
	}
	return append(buf, keyEnd)
}

// appendFieldKey falls back on the text of a field whose type has no order.
func (r *Record) appendFieldKey(buf []byte, i int) []byte {
	t, v := r.Fields[i].Type, r.Values[i]
	if !t.Ordered() && !v.IsNull() {
		t, v = Text, Of(t.Text(UTC, v))
	}
	return t.appendMemberKey(buf, v)
}

// appendStoredRecord writes each field's name, type and value. No column holds row values, but a
// query's temporary files may.
func appendStoredRecord(buf []byte, r *Record) []byte {
	for i, field := range r.Fields {
		buf = appendTypeDescription(Text.appendStoredMember(buf, Of(field.Name)), field.Type)
		buf = field.Type.appendStoredMember(buf, r.Values[i])
	}
	return buf
}

func loadStoredRecord(data string) (*Record, error) {
	r, record := storedReader{data: data}, &Record{}
	for r.more() {
		field := Field{Name: r.member(Text).Text(), Type: r.typeDescription()}
		record.Fields = append(record.Fields, field)
		record.Values = append(record.Values, r.member(field.Type))
	}
	return record, r.err
}
