// Package rowtext reads and writes the rows of the DataStream protocol.
//
// The dialect is MySQL's LOAD DATA with commas and quotes, not RFC 4180: backslash escapes work
// everywhere, and both \N and the bare word NULL are NULL.
package rowtext

import (
	"strings"

	"github.com/freshetdb/freshet/internal/textfile"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// MaxRecordBytes bounds what is held while waiting for a record's end.
const MaxRecordBytes = 64 << 20

// Field is one field of a record, with its escapes undone.
type Field struct {
	Text string
	Null bool
}

// Reader cuts a byte stream into records, whatever the chunks in which it arrives. Fields are
// slices of the chunks wherever they can be.
type Reader struct {
	// KeepEmptyLines reads an empty line as one empty field.
	KeepEmptyLines bool

	unread string
	// arrived is what has been fed and not yet joined to unread.
	arrived           []byte
	started, finished bool
	// starved says that unread is known to hold no whole record.
	starved bool
	afterCR bool
	valid   bool
	fields  []Field
}

// Feed adds the next chunk.
func (r *Reader) Feed(chunk []byte) {
	// An unfinished record is scanned again from its start. Letting a long one double first keeps
	// that linear.
	const shortBytes = 4096
	if len(r.arrived) == 0 && len(r.unread) <= max(len(chunk), shortBytes) {
		r.extend(chunk)
	} else if r.arrived = append(r.arrived, chunk...); len(r.arrived) >= len(r.unread) {
		r.join()
	}
}

// Finish marks the end of the stream.
func (r *Reader) Finish() {
	r.finished = true
	r.join()
}

// Finished reports whether Finish has been called.
func (r *Reader) Finished() bool { return r.finished }

func (r *Reader) join() {
	r.extend(r.arrived)
	r.arrived = r.arrived[:0]
}

func (r *Reader) extend(data []byte) {
	r.unread, r.starved = r.unread+string(data), false
	r.valid = !r.finished && textfile.ValidButForEnd(r.unread) && !strings.Contains(r.unread, `\0`)
}

// Valid reports whether the fields of the latest record are known to be valid text, as all that came with it is.
func (r *Reader) Valid() bool { return r.valid }

// Next returns a record, which is valid until the next call. It returns nil when it needs another
// chunk or, after Finish, at the end.
func (r *Reader) Next() ([]Field, error) {
	if !r.started {
		if !r.finished && strings.HasPrefix(textfile.ByteOrderMark, r.unread) {
			return nil, nil
		}
		r.started, r.unread = true, strings.TrimPrefix(r.unread, textfile.ByteOrderMark)
	}
	for r.unread != "" && (r.afterCR && r.unread[0] == '\n' || !r.KeepEmptyLines && isLineEnd(r.unread[0])) {
		r.afterCR, r.unread = false, r.unread[1:]
	}
	if r.unread == "" || r.starved {
		return nil, nil
	}
	complete, err := r.scanRecord()
	switch {
	case err != nil:
		return nil, err
	case complete:
		return r.fields, nil
	case len(r.unread) > MaxRecordBytes:
		return nil, pgerr.New(pgerr.ProgramLimitExceeded, "record is longer than %d bytes", MaxRecordBytes)
	}
	r.starved = true
	return nil, nil
}

func isLineEnd(c byte) bool { return c == '\n' || c == '\r' }

var (
	endsBareText   = [256]bool{',': true, '\n': true, '\r': true, '\\': true}
	endsQuotedText = [256]bool{'"': true, '\\': true}
)

// firstOf is the position of the first byte of text that is in a set, or else its length.
func firstOf(set *[256]bool, text string) int {
	for i := range len(text) {
		if set[text[i]] {
			return i
		}
	}
	return len(text)
}

func (r *Reader) scanRecord() (complete bool, err error) {
	text := r.unread
	r.fields = r.fields[:0]
	for {
		field, end := scanField(text)
		if end < 0 && r.finished {
			return false, pgerr.New(pgerr.BadCopyFileFormat, "the data ends inside quotes or after a backslash")
		}
		if end < 0 || end == len(text) && !r.finished {
			return false, nil
		}
		r.fields = append(r.fields, field)
		switch {
		case end == len(text):
			r.unread = ""
			return true, nil
		case isLineEnd(text[end]):
			r.unread, r.afterCR = text[end+1:], text[end] == '\r'
			return true, nil
		case text[end] != ',':
			return false, pgerr.New(pgerr.BadCopyFileFormat,
				"text follows the closing quote of field %d", len(r.fields))
		}
		text = text[end+1:]
	}
}

// scanField reads the field at the start of text. end is negative if text stops inside it.
func scanField(text string) (field Field, end int) {
	if text != "" && text[0] == '"' {
		return scanQuoted(text)
	}
	escaped := false
	for {
		end += firstOf(&endsBareText, text[end:])
		if end == len(text) || text[end] != '\\' {
			break
		}
		escaped, end = true, end+2
		if end > len(text) {
			return field, -1
		}
	}
	if escaped {
		return unescape(text[:end], false), end
	}
	if text[:end] == "NULL" {
		return Field{Null: true}, end
	}
	return Field{Text: text[:end]}, end
}

func scanQuoted(text string) (field Field, end int) {
	escaped := false
	for end = 1; end < len(text); end++ {
		switch {
		case !endsQuotedText[text[end]]:
		case text[end] == '\\' || end+1 < len(text) && text[end+1] == '"':
			escaped, end = true, end+1
		case escaped:
			return unescape(text[1:end], true), end + 1
		default:
			return Field{Text: text[1:end]}, end + 1
		}
	}
	return field, -1
}

// The bytes that are written as a backslash and a letter.
const controls, controlLetters = "\x00\b\n\r\t\x1a", "0bnrtZ"

func unescape(raw string, quoted bool) Field {
	if raw == `\N` {
		return Field{Null: true}
	}
	var text strings.Builder
	text.Grow(len(raw))
	for i := 0; i < len(raw); i++ {
		c := raw[i]
		if c == '\\' || c == '"' && quoted {
			i++
			c = raw[i]
			if control := strings.IndexByte(controlLetters, c); control >= 0 {
				c = controls[control]
			}
		}
		text.WriteByte(c)
	}
	return Field{Text: text.String()}
}
