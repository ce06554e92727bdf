package kafka

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// unavailable is what Debezium sends for a large value that an update has left as it was.
const unavailable = "__debezium_unavailable_value"

// connectSchema is Kafka Connect's description of a value, which a record may have beside its payload.
type connectSchema struct {
	Field, Name string
	Fields      []*connectSchema
	Parameters  struct{ Scale json.Number }
}

// field may be asked of nil, and gives nil for what is not described.
func (s *connectSchema) field(name string) *connectSchema {
	for i := 0; s != nil && i < len(s.Fields); i++ {
		if s.Fields[i] != nil && s.Fields[i].Field == name {
			return s.Fields[i]
		}
	}
	return nil
}

// unwrap reads an object, and takes it out of its envelope if it has one.
func unwrap(data []byte) (payload object, schema *connectSchema, err error) {
	payload, err = parseObject(data)
	if err != nil || payload["payload"] == nil || len(payload) > 2 || len(payload) == 2 && payload["schema"] == nil {
		return payload, nil, err
	}
	if described := payload["schema"]; described != nil && json.Unmarshal(described, &schema) != nil {
		return nil, nil, misfit("its schema is not Kafka Connect's")
	}
	if string(payload["payload"]) == "null" {
		return nil, nil, nil
	}
	payload, err = parseObject(payload["payload"])
	return payload, schema, err
}

func (d *decoder) event(key, value []byte) error {
	event, schema, err := unwrap(value)
	if event == nil {
		return err
	}
	before, _ := parseObject(event["before"])
	after, _ := parseObject(event["after"])
	switch op := strings.Trim(string(event["op"]), `"`); {
	case op == "t":
		d.change.Op = source.Truncate
	case op == "m":
	case op == "d" && before != nil:
		return d.remove(before, schema.field("before"))
	case op == "d":
		row, keySchema, _ := unwrap(key)
		return d.remove(row, keySchema)
	case op != "c" && op != "r" && op != "u" || after == nil:
		return misfit(`it is not a Debezium event, with an "op" and its row`)
	case op == "u" && (before != nil || len(d.table.Identity) == 0):
		if err := d.identify(before, schema.field("before")); err != nil {
			return err
		}
		err = d.put(after, schema.field("after"))
		d.change.Op = source.Upsert
	default:
		err = d.put(after, schema.field("after"))
	}
	return err
}

// connectField reads a value as Debezium writes those of a type.
func connectField(value json.RawMessage, t *types.Type, schema *connectSchema) (source.Field, error) {
	if t == types.JSON || t == types.JSONB {
		t = types.Text // a document comes as a string
	}
	field, err := plainField(value, t)
	if err != nil || field.Form == source.Null {
		return field, err
	}
	if string(field.Data) == unavailable || string(field.Data) == base64.StdEncoding.EncodeToString([]byte(unavailable)) {
		return source.Field{Form: source.Unchanged}, nil
	}
	logical := ""
	if schema != nil {
		logical = schema.Name[strings.LastIndexByte(schema.Name, '.')+1:]
	}
	switch count, err := strconv.ParseInt(string(value), 10, 64); {
	case logical == "Decimal" && value[0] == '"':
		return decimalField(value, schema.Parameters.Scale)
	case t == types.Numeric && value[0] == '{':
		var variable struct {
			Scale json.Number
			Value json.RawMessage
		}
		if err := json.Unmarshal(value, &variable); err != nil {
			return field, err
		}
		return decimalField(variable.Value, variable.Scale)
	case t == types.Bytea:
		var data []byte
		err := json.Unmarshal(value, &data)
		return text([]byte(`\x` + hex.EncodeToString(data))), err
	case err == nil:
		return text([]byte(spellCount(count, t, logical))), nil
	}
	return field, nil
}

// decimalField reads the base64 of an unscaled number in two's complement.
func decimalField(value json.RawMessage, scale json.Number) (source.Field, error) {
	var data []byte
	places, err := strconv.ParseInt(string(scale), 10, 16)
	if err != nil || json.Unmarshal(value, &data) != nil || len(data) == 0 {
		return source.Field{}, misfit("a decimal is not as Kafka Connect writes one")
	}
	unscaled := new(big.Int).SetBytes(data)
	if data[0] >= 0x80 {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
	}
	return text([]byte(unscaled.String() + "e" + strconv.FormatInt(-places, 10))), nil
}

// spellCount gives the text of a whole number, which for a date or a time counts some unit since 1970.
func spellCount(count int64, t *types.Type, logical string) string {
	switch {
	case t == types.Date:
		return time.Unix(count*24*60*60, 0).UTC().Format(time.DateOnly)
	case t == types.Interval:
		return strconv.FormatInt(count, 10) + " microseconds"
	case t == types.Time:
		return instant(count, logical, "Micro").Format("15:04:05.999999")
	case t != types.Timestamp && t != types.Timestamptz:
		return strconv.FormatInt(count, 10)
	}
	// Without a schema, the size tells the unit of any time from March 1973 to the year 5138.
	guess := ""
	if size := max(count, -count); size >= 1e17 {
		guess = "Nano"
	} else if size >= 1e14 {
		guess = "Micro"
	}
	return instant(count, logical, guess).Format("2006-01-02 15:04:05.999999")
}

func instant(count int64, logical, guess string) time.Time {
	if logical == "" {
		logical = guess
	}
	switch {
	case strings.HasPrefix(logical, "Nano"):
		return time.Unix(0, count).UTC()
	case strings.HasPrefix(logical, "Micro"):
		return time.UnixMicro(count).UTC()
	}
	return time.UnixMilli(count).UTC()
}
