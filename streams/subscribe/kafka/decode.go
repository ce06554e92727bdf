package kafka

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// object is a JSON object whose values are yet to be read.
type object map[string]json.RawMessage

// decoder turns records into changes to a table.
type decoder struct {
	table      *source.Table
	format     string
	change     source.Change
	old, fresh []source.Field
}

func newDecoder(table *source.Table, format string) *decoder {
	count := len(table.Columns)
	return &decoder{table: table, format: format, old: make([]source.Field, count), fresh: make([]source.Field, count)}
}

// decode gives a change, which holds until the next call, or nil if the record calls for none.
func (d *decoder) decode(record *kgo.Record) *source.Change {
	d.change = source.Change{Table: d.table, Record: &source.Record{
		Topic: record.Topic, Partition: record.Partition, Offset: record.Offset, Key: record.Key, Value: record.Value,
	}}
	var err error
	switch {
	case record.Value == nil && d.format == Debezium:
		return nil // it follows the delete's own event
	case record.Value == nil:
		err = d.tombstone(record.Key)
	case d.format == Debezium:
		err = d.event(record.Key, record.Value)
	default:
		err = d.plainRow(record.Value)
	}
	if err != nil {
		d.change.Op, d.change.Old, d.change.New, d.change.Err = source.Reject, nil, nil, err
	}
	if d.change.Op == 0 {
		return nil
	}
	return &d.change
}

func misfit(format string, args ...any) error { return pgerr.New(pgerr.DataException, format, args...) }

func parseObject(data []byte) (parsed object, _ error) {
	if len(data) > 0 && data[0] == 0 {
		return nil, misfit("it starts as a schema registry's Avro or Protobuf does, and is not JSON")
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if err := types.CheckText(string(data)); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &parsed); err != nil || parsed == nil {
		return nil, pgerr.New(pgerr.InvalidTextRepresentation, "it is not a JSON object")
	}
	return parsed, nil
}

// get finds a field by its name, or else in any case.
func (o object) get(name string) (value json.RawMessage, key string) {
	if value, found := o[name]; found {
		return value, name
	}
	for other := range o {
		if strings.EqualFold(other, name) && (key == "" || other < key) {
			key = other
		}
	}
	if key == "" {
		return nil, ""
	}
	return o[key], key
}

// put has the change add a row, or replace the one with its key.
func (d *decoder) put(row object, schema *connectSchema) error {
	d.change.Op, d.change.New = source.Upsert, d.fresh
	if len(d.table.Identity) == 0 {
		d.change.Op = source.Insert
	}
	return d.fill(d.fresh, row, schema)
}

func (d *decoder) plainRow(value []byte) error {
	row, err := parseObject(value)
	if err != nil {
		return err
	}
	return d.put(row, nil)
}

// fill reads the fields that are columns. The other columns take their defaults.
func (d *decoder) fill(fields []source.Field, row object, schema *connectSchema) (err error) {
	matched := false
	for i, column := range d.table.Columns {
		value, key := row.get(column.Name)
		if value == nil {
			fields[i] = source.Field{Form: source.Default}
			continue
		}
		matched = true
		t := types.ByOID(column.Type.Builtin)
		if d.format == Debezium {
			fields[i], err = connectField(value, t, schema.field(key))
		} else {
			fields[i], err = plainField(value, t)
		}
		if err != nil {
			return misfit(`%v, in field "%s"`, err, key)
		}
	}
	if !matched && len(row) > 0 {
		return misfit("none of its fields is a column of the table")
	}
	return nil
}

// tombstone deletes the row with a key: an object, or the one value of a key of one column.
func (d *decoder) tombstone(key []byte) error {
	if len(d.table.Identity) == 0 {
		return misfit("it is a tombstone, and the table has no primary key")
	}
	if row, err := parseObject(key); err == nil {
		return d.remove(row, nil)
	}
	if key == nil || len(d.table.Identity) > 1 {
		return misfit("it is a tombstone, and its key is not a JSON object with the primary key's columns")
	}
	var quoted string
	if json.Unmarshal(key, &quoted) == nil {
		key = []byte(quoted)
	}
	d.change.Op, d.change.Old = source.Delete, d.old
	clear(d.old)
	d.old[d.table.Position(d.table.Identity[0])] = text(key)
	return nil
}

func (d *decoder) remove(row object, schema *connectSchema) error {
	d.change.Op = source.Delete
	return d.identify(row, schema)
}

// identify has the change find its row by some old values.
func (d *decoder) identify(row object, schema *connectSchema) error {
	d.change.Old = d.old
	if err := d.fill(d.old, row, schema); err != nil {
		return err
	}
	for i, column := range d.table.Columns {
		isNeeded := slices.Contains(d.table.Identity, column.Name)
		if isNeeded && d.old[i].Form != source.Text || len(d.table.Identity) == 0 && d.old[i].Form == source.Default {
			return misfit(`it does not say which row it is about, for want of "%s"`, column.Name)
		}
	}
	return nil
}

func text(data []byte) source.Field { return source.Field{Form: source.Text, Data: data} }

// plainField gives a JSON value as the text of a type.
func plainField(value json.RawMessage, t *types.Type) (source.Field, error) {
	switch {
	case string(value) == "null":
		return source.Field{}, nil
	case t == types.JSON || t == types.JSONB:
	case value[0] == '[' && t.Elem != nil:
		array, err := appendArray(nil, value, t.Elem, 0)
		return text(array), err
	case value[0] == '"' && bytes.IndexByte(value, '\\') < 0:
		return text(value[1 : len(value)-1]), nil
	case value[0] == '"':
		var unquoted string
		err := json.Unmarshal(value, &unquoted)
		return text([]byte(unquoted)), err
	case t.IsInteger():
		// Many writers give whole numbers a fraction.
		if whole, fraction, found := bytes.Cut(value, []byte(".")); found && len(bytes.Trim(fraction, "0")) == 0 {
			return text(whole), nil
		}
	}
	return text(value), nil
}

const maxDimensions = 6

func appendArray(out []byte, array json.RawMessage, element *types.Type, depth int) (_ []byte, err error) {
	var items []json.RawMessage
	if err := json.Unmarshal(array, &items); err != nil || depth == maxDimensions {
		return nil, misfit("an array has more than %d dimensions", maxDimensions)
	}
	out = append(out, '{')
	for i := 0; err == nil && i < len(items); i++ {
		if i > 0 {
			out = append(out, ',')
		}
		if items[i][0] == '[' && element != types.JSON && element != types.JSONB {
			out, err = appendArray(out, items[i], element, depth+1)
			continue
		}
		var field source.Field
		if field, err = plainField(items[i], element); field.Form == source.Null {
			out = append(out, "NULL"...)
		} else {
			out = append(append(append(out, '"'), arrayEscapes.Replace(string(field.Data))...), '"')
		}
	}
	return append(out, '}'), err
}

var arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)
