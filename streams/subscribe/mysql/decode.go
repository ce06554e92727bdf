package mysql

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"net/netip"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/freshetdb/freshet/internal/mysqldb"
	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// decoder turns the binlog's values into the cells that a query would have given. Where only the server knows what a
// value reads as, it asks.
type decoder struct {
	ctx     context.Context
	session *session
	// alphabets has the characters of each character set that has one for each byte, and nil for the others.
	alphabets     map[string][]rune
	before, after rowBuffer
}

// logged is a value as the binlog's library gives it.
type logged = any

// image reads a row. With onlyIdentity, its other fields are NULL.
func (d *decoder) image(row *rowBuffer, table *shape, values []logged, onlyIdentity bool) ([]source.Field, error) {
	row.reset()
	for i := range table.columns {
		c := &table.columns[i]
		if values[i] == nil || onlyIdentity && !c.identity {
			row.add(c, nil)
			continue
		}
		cell, err := d.cell(table, c, values[i])
		if err != nil {
			return nil, err
		}
		row.add(c, cell)
	}
	return row.fields, nil
}

func (d *decoder) cell(table *shape, c *column, value logged) (mysqldb.Cell, error) {
	switch value := value.(type) {
	case string:
		return d.fromBytes(c, []byte(value))
	case []byte:
		return d.fromBytes(c, value)
	case float32, float64:
		if c.Name == "float" || c.Name == "double" {
			return value, nil
		}
	}
	switch number := reflect.ValueOf(value); {
	case number.CanInt():
		return d.fromBits(table, c, uint64(number.Int()))
	case number.CanUint():
		return d.fromBits(table, c, number.Uint())
	}
	return nil, errUnreadable
}

var integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}

// fromBits is given a number that may have been read with a sign that it does not have.
func (d *decoder) fromBits(table *shape, c *column, bits uint64) (mysqldb.Cell, error) {
	switch {
	case c.IsInteger() && c.Unsigned:
		return strconv.AppendUint(nil, bits<<(64-integerBits[c.Name])>>(64-integerBits[c.Name]), 10), nil
	case c.IsInteger() || c.Name == "year":
		return int64(bits), nil
	case c.Name == "bit":
		return binary.BigEndian.AppendUint64(nil, bits), nil
	case c.HasLabels():
		return d.labels(table, c, bits)
	}
	return nil, errUnreadable
}

func (d *decoder) labels(table *shape, c *column, bits uint64) (mysqldb.Cell, error) {
	var labels []string
	switch {
	case c.Name == "enum" && bits > uint64(len(c.Labels)), c.Name == "set" && bits>>len(c.Labels) != 0:
		return nil, errUnreadable
	case c.Name == "enum" && bits > 0:
		labels = c.Labels[bits-1 : bits]
	case c.Name == "set":
		for i, label := range c.Labels {
			if bits>>i&1 == 1 {
				labels = append(labels, label)
			}
		}
	}
	text := strings.Join(labels, ",")
	if !strings.Contains(text, "?") {
		return []byte(text), nil
	}
	return d.askLabels(table, c, bits, text)
}

// askLabels finds a value in the table itself, since the server's catalog shows "?" for a character beyond 16 bits.
func (d *decoder) askLabels(table *shape, c *column, bits uint64, shown string) (mysqldb.Cell, error) {
	const maxRemembered = 1 << 10
	if known, found := c.spelled[bits]; found {
		return known, nil
	}
	name := mysqldb.QuoteName(c.name)
	text, err := d.ask("SELECT " + name + " FROM " + table.ID + " WHERE " + name + " + 0 = " +
		strconv.FormatUint(bits, 10) + " LIMIT 1")
	asShown := func(r rune) rune {
		if r > 0xFFFF {
			return '?'
		}
		return r
	}
	if err != nil || strings.Map(asShown, string(text)) != shown {
		return nil, cmp.Or(err, errUnreadable)
	}
	if c.spelled == nil || len(c.spelled) >= maxRemembered {
		c.spelled = map[uint64][]byte{}
	}
	c.spelled[bits] = text
	return text, nil
}

// ask gives the one value of a query, which is empty if there is none.
func (d *decoder) ask(sql string, values ...mysqldb.Cell) ([]byte, error) {
	var rows [][]string
	var refusal error
	err := d.session.use(d.ctx, func() (err error) {
		rows, err = d.session.Texts(sql, values...)
		if mysqldb.Refusal(err) != 0 {
			refusal, err = errUnreadable, nil
		}
		return err
	})
	if len(rows) == 0 {
		return nil, cmp.Or(err, refusal)
	}
	return []byte(rows[0][0]), err
}

// fromBytes puts back the zero bytes that the binlog leaves off the end of a value of fixed length.
func (d *decoder) fromBytes(c *column, data []byte) (mysqldb.Cell, error) {
	const addressBytes, longBytes = 4, 16
	padded := func(length int) []byte { return append(slices.Clip(data), make([]byte, max(length-len(data), 0))...) }
	switch {
	case c.IsString():
		return d.toUTF8(c.CharacterSet, data)
	case c.Name == "binary":
		return padded(c.Length), nil
	case c.Name == "uuid":
		return []byte(uuid.UUID(padded(longBytes)).String()), nil
	case c.Name == "inet4":
		return netip.AddrFrom4([addressBytes]byte(padded(addressBytes))).AppendTo(nil), nil
	case c.Name == "inet6":
		// MariaDB shortens addresses in a way of its own.
		return d.ask("SELECT CAST(UNHEX(?) AS INET6)", hex.EncodeToString(padded(longBytes)))
	case c.Name == "json" && len(data) == 0:
		return []byte("null"), nil
	case c.isBytes || c.HasDate() || c.Name == "time" || c.Name == "decimal" || c.Name == "json":
		return data, nil
	}
	return nil, errUnreadable
}

// wideSets are those in which ASCII is not itself.
var wideSets = []string{"ucs2", "utf16", "utf16le", "utf32", "swe7"}

func (d *decoder) toUTF8(set string, data []byte) (mysqldb.Cell, error) {
	isASCII := func() bool { return !bytes.ContainsFunc(data, func(r rune) bool { return r >= utf8.RuneSelf }) }
	if set == "utf8mb4" || set == "utf8mb3" || len(data) == 0 || !slices.Contains(wideSets, set) && isASCII() {
		return data, nil
	}
	alphabet, err := d.alphabet(set)
	switch {
	case err != nil:
		return nil, err
	case alphabet == nil:
		return d.convert(set, data)
	}
	text := make([]byte, 0, 2*len(data))
	for _, b := range data {
		text = utf8.AppendRune(text, alphabet[b])
	}
	return text, nil
}

func (d *decoder) convert(set string, data []byte) ([]byte, error) {
	return d.ask("SELECT CONVERT(CONVERT(UNHEX(?) USING "+mysqldb.QuoteName(set)+") USING utf8mb4)",
		hex.EncodeToString(data))
}

func (d *decoder) alphabet(set string) ([]rune, error) {
	if known, found := d.alphabets[set]; found {
		return known, nil
	}
	width, err := d.ask("SELECT maxlen FROM information_schema.character_sets WHERE character_set_name = ?", set)
	var all, text []byte
	for b := range 256 {
		all = append(all, byte(b))
	}
	if err == nil && string(width) == "1" {
		text, err = d.convert(set, all)
	}
	if err != nil {
		return nil, err
	}
	d.alphabets[set] = nil
	if utf8.RuneCount(text) == len(all) {
		d.alphabets[set] = bytes.Runes(text)
	}
	return d.alphabets[set], nil
}
