package hstore

import (
	"cmp"
	"encoding/binary"
	"math"
	"strings"

	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

const spaces = " \t\n\r\v\f"

// reader reads the text form: key=>value, "key"=>"value", key=>NULL.
type reader struct{ text, rest string }

func parse(_ types.Env, text string) (string, error) {
	r := reader{text, text}
	var pairs []pair
	for r.skipSpaces() {
		p, err := r.pair()
		if err != nil {
			return "", err
		}
		pairs = append(pairs, p)
		if err := valuesize.Check(len(pairs) * 2 * types.BoxBytes); err != nil {
			return "", err
		}
		if r.skipSpaces() && !r.accept(",") {
			return "", r.problem()
		}
	}
	return pack(pairs)
}

func (r *reader) skipSpaces() (more bool) {
	r.rest = strings.TrimLeft(r.rest, spaces)
	return r.rest != ""
}

func (r *reader) accept(prefix string) (found bool) {
	r.rest, found = strings.CutPrefix(r.rest, prefix)
	return found
}

func (r *reader) problem() error {
	if r.rest == "" {
		return pgerr.New(pgerr.SyntaxError, "syntax error in hstore: unexpected end of string")
	}
	return pgerr.New(pgerr.SyntaxError, `syntax error in hstore, near "%s" at position %d`,
		r.rest[:types.CharOffset(r.rest, 1)], len(r.text)-len(r.rest))
}

func (r *reader) pair() (p pair, err error) {
	if r.rest[0] == '=' {
		return p, r.problem()
	}
	if p.key, err = r.word('='); err != nil {
		return p, err
	}
	if r.skipSpaces(); !r.accept("=") || !r.accept(">") || !r.skipSpaces() {
		return p, r.problem()
	}
	inQuotes := r.rest[0] == '"'
	value, err := r.word(',')
	if inQuotes || !strings.EqualFold(value, "null") {
		p.value = types.Of(value)
	}
	return p, err
}

// word reads a key or a value. Without quotes, it ends at a space or, after its first character, at a stop.
func (r *reader) word(stop byte) (string, error) {
	var word []byte
	inQuotes := r.accept(`"`)
	for r.rest != "" {
		c := r.rest[0]
		if inQuotes && r.accept(`"`) || !inQuotes && word != nil && (c == stop || strings.IndexByte(spaces, c) >= 0) {
			return string(word), nil
		}
		if r.accept(`\`) && r.rest == "" {
			return "", r.problem()
		}
		word, r.rest = append(word, r.rest[0]), r.rest[1:]
	}
	if inQuotes {
		return "", r.problem()
	}
	return string(word), nil
}

var escaper = strings.NewReplacer(`"`, `\"`, `\`, `\\`)

func appendText(_ types.Env, buf []byte, h string) []byte {
	separator := `"`
	for key, value := range Pairs(h) {
		buf, separator = append(append(append(buf, separator...), escaper.Replace(key)...), `"=>`...), `, "`
		if value.IsNull() {
			buf = append(buf, "NULL"...)
		} else {
			buf = append(append(append(buf, '"'), escaper.Replace(value.Text())...), '"')
		}
	}
	return buf
}

// The binary form counts the pairs, and gives each text after its length, which is -1 for NULL.
const nullLength = math.MaxUint32

func appendBinary(_ types.Env, buf []byte, h string) []byte {
	pairs := unpack(h)
	buf = binary.BigEndian.AppendUint32(buf, uint32(len(pairs)))
	for _, p := range pairs {
		for _, part := range [...]types.Value{types.Of(p.key), p.value} {
			if part.IsNull() {
				buf = binary.BigEndian.AppendUint32(buf, nullLength)
			} else {
				buf = append(binary.BigEndian.AppendUint32(buf, uint32(len(part.Text()))), part.Text()...)
			}
		}
	}
	return buf
}

func parseBinary(_ types.Env, data []byte) (string, error) {
	if len(data) < 4 {
		return "", types.ErrBinaryFormat()
	}
	count, parts := binary.BigEndian.Uint32(data), []types.Value{}
	for data = data[4:]; len(data) >= 4; {
		length, part := binary.BigEndian.Uint32(data), types.Null
		if data = data[4:]; length != nullLength {
			if int(length) > len(data) {
				return "", types.ErrBinaryFormat()
			}
			part, data = types.Of(string(data[:length])), data[length:]
		}
		parts = append(parts, part)
		if err := cmp.Or(types.CheckText(part.Text()), valuesize.Check(len(parts)*2*types.BoxBytes)); err != nil {
			return "", err
		}
	}
	if len(data) > 0 || len(parts) != 2*int(count) {
		return "", types.ErrBinaryFormat()
	}
	return fromAlternating(parts)
}
