package copy

import (
	"strings"

	"github.com/freshetdb/freshet/internal/textfile"
	"github.com/freshetdb/freshet/sql/types"
)

// field is one field of a record.
type field struct {
	// raw is the field as written, which is what the NULL and DEFAULT markers are compared with.
	raw   string
	value string
}

// special is the byte after which a field is no longer plain text.
func (o *options) special() byte {
	if o.format == csvFormat {
		return o.quote
	}
	return '\\'
}

// split appends a record's fields.
func (o *options) split(fields []field, record string) ([]field, error) {
	decode := (*options).cutEscaped
	if o.format == csvFormat {
		decode = (*options).cutQuoted
	}
	for delimiter, special := o.delimiter, o.special(); ; {
		end := textfile.IndexEither(record, delimiter, special)
		value := record[:end]
		if end < len(record) && record[end] == special {
			var err error
			if value, end, err = decode(o, record); err != nil {
				return fields, err
			}
		}
		fields = append(fields, field{record[:end], value})
		if end == len(record) {
			return fields, nil
		}
		record = record[end+1:]
	}
}

// cutQuoted decodes the CSV field at the start of text. Quotes may open and close anywhere in it.
func (o *options) cutQuoted(text string) (value string, end int, err error) {
	quoted, start := false, 0
	var decoded pieces
	for ; end < len(text) && (quoted || text[end] != o.delimiter); end++ {
		c := text[end]
		if quoted && c == o.escape && end+1 < len(text) && (text[end+1] == o.quote || text[end+1] == o.escape) {
			decoded.add(text[start:end])
			end++
			start = end
		} else if c == o.quote {
			decoded.add(text[start:end])
			quoted, start = !quoted, end+1
		}
	}
	if quoted {
		return "", 0, malformed("unterminated CSV quoted field")
	}
	decoded.add(text[start:end])
	return decoded.String(), end, nil
}

// pieces joins strings, without copying when there is only one.
type pieces struct {
	first string
	rest  []byte
}

func (p *pieces) add(piece string) {
	if p.first == "" {
		p.first = piece
	} else {
		p.rest = append(p.rest, piece...)
	}
}

func (p *pieces) String() string { return p.first + string(p.rest) }

// cutEscaped decodes the text-format field at the start of text.
func (o *options) cutEscaped(text string) (value string, end int, err error) {
	if rest, isNull := strings.CutPrefix(text, o.null); isNull && o.null != "" &&
		(rest == "" || rest[0] == o.delimiter) {
		return "", len(o.null), nil
	}
	var decoded []byte
	for end < len(text) && text[end] != o.delimiter {
		c := text[end]
		end++
		if c == '\\' {
			if end == len(text) {
				break
			}
			if text[end] == '.' {
				return "", 0, malformed("end-of-copy marker is not alone on its line")
			}
			var size int
			c, size = unescape(text[end:])
			end += size
		}
		decoded = append(decoded, c)
	}
	value = string(decoded)
	return value, end, types.CheckText(value)
}

// The control characters that the text format writes as a backslash and a letter.
const controls, controlLetters = "\b\f\n\r\t\v", "bfnrtv"

// unescape reads what follows a backslash.
func unescape(text string) (c byte, size int) {
	c, size = number(text, 8, 3)
	if size > 0 {
		return c, size
	}
	c, size = number(text[1:], 16, 2)
	if text[0] == 'x' && size > 0 {
		return c, size + 1
	}
	if i := strings.IndexByte(controlLetters, text[0]); i >= 0 {
		return controls[i], 1
	}
	return text[0], 1
}

// number reads the digits at the start of text, up to a limit.
func number(text string, base, maxDigits int) (value byte, digits int) {
	for ; digits < min(len(text), maxDigits); digits++ {
		digit := max(strings.IndexByte("0123456789abcdef"[:base], text[digits]),
			strings.IndexByte("0123456789ABCDEF"[:base], text[digits]))
		if digit < 0 {
			break
		}
		value = value*byte(base) + byte(digit)
	}
	return value, digits
}

// appendEscaped writes a value in the text format.
func (o *options) appendEscaped(row, value []byte) []byte {
	for _, c := range value {
		if c == '\\' || c == o.delimiter || c < ' ' {
			if i := strings.IndexByte(controls, c); i >= 0 {
				row, c = append(row, '\\'), controlLetters[i]
			} else if c == '\\' || c == o.delimiter {
				row = append(row, '\\')
			}
		}
		row = append(row, c)
	}
	return row
}

// appendQuoted writes a value as CSV, in quotes if it is forced or could be misread without.
func (o *options) appendQuoted(row, value []byte, force bool) []byte {
	needed := force || string(value) == o.null
	for i := 0; i < len(value) && !needed; i++ {
		c := value[i]
		needed = c == o.delimiter || c == o.quote || c == '\n' || c == '\r'
	}
	if !needed {
		return append(row, value...)
	}
	row = append(row, o.quote)
	for _, c := range value {
		if c == o.quote || c == o.escape {
			row = append(row, o.escape)
		}
		row = append(row, c)
	}
	return append(row, o.quote)
}
