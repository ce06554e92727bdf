package rowtext

import (
	"fmt"
	"strings"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// Column says how to read one field.
type Column struct {
	Name    string
	Mod     types.Mod
	NotNull bool
	// Field is the field's position in a record.
	Field int
	// Vector receives the values, and has their type.
	Vector *types.Vector
}

// CheckWidth refuses a record that lacks a field for one of the named columns, or has too many.
// One empty field at the end is let pass.
func CheckWidth(fields []Field, names []string, record int64) error {
	switch width := len(names); {
	case len(fields) < width:
		return AtRecord(pgerr.New(pgerr.BadCopyFileFormat, `missing data for column "%s": found %d fields, expected %d`,
			names[len(fields)], len(fields), width), record)
	case len(fields) > width+1 || len(fields) > width && fields[width] != Field{}:
		return AtRecord(pgerr.New(pgerr.BadCopyFileFormat,
			"extra data after the last column: found %d fields, expected %d", len(fields), width), record)
	}
	return nil
}

// AtRecord puts a record's number, counted from 1, before an error's message.
func AtRecord(err error, record int64) error {
	failure := pgerr.From(err)
	failure.Message = fmt.Sprintf("record %d: %s", record, failure.Message)
	return failure
}

// Record is a record to decode.
type Record struct {
	Fields []Field
	Number int64
	// Valid says that the fields need no [types.CheckText].
	Valid bool
	// Origin is set in a record of an ordinary CSV file, where MySQL's spellings are mistakes.
	Origin Origin
}

// Decode reads a record's fields into one position of the columns' vectors.
func Decode(env types.Env, columns []Column, position int, record *Record) error {
	for i := range columns {
		column := &columns[i]
		if err := column.decode(env, position, record.Fields[column.Field], record); err != nil {
			failure := pgerr.From(err)
			failure.Message = fmt.Sprintf(`record %d, column "%s": %s`, record.Number, column.Name, failure.Message)
			return failure
		}
	}
	return nil
}

// IsString reports whether a type's fields are taken as they are: not trimmed, and not NULL when empty.
func IsString(t *types.Type) bool { return t.Category == types.CategoryString || t == types.Bytea }

func (c *Column) decode(env types.Env, position int, field Field, record *Record) error {
	vector, text := c.Vector, field.Text
	if !IsString(vector.Type) {
		text = strings.TrimSpace(text)
		field.Null = field.Null || text == ""
	}
	switch {
	case field.Null && c.NotNull:
		return pgerr.New(pgerr.NotNullViolation, "null value violates not-null constraint")
	case field.Null:
		vector.Nulls[position] = true
		return nil
	case vector.Type == types.Bytea:
		vector.Set(position, types.Of(text))
		return nil
	}
	if !record.Valid {
		if err := types.CheckText(text); err != nil {
			return err
		}
	}
	if err := vector.Parse(env, position, text); err != nil {
		plain, ok := respell(vector.Type, text)
		if !ok || record.Origin.File != "" {
			return err
		}
		return c.decode(env, position, plain, record)
	}
	return vector.Fit(position, c.Mod)
}
