package copy

import (
	"io"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/textfile"
	"github.com/freshetdb/freshet/internal/valuesize"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

const (
	blockBytes     = 128 << 10
	maxRecordBytes = 256 << 20
	endMarker      = `\.`
)

// recordReader cuts text or CSV data into records. Each block of the data becomes one string, of
// which records and fields are slices, so that a plain field costs no allocation.
type recordReader struct {
	data    io.Reader
	options *options
	buffer  []byte
	unread  string
	drained bool
	// line counts physical lines, so that it is the number that an editor shows.
	line int64
	// endsInCR says that the first line ended in a lone CR. In any other file, that is an error.
	endsInCR bool
	started  bool
	// Of the latest block: whether its whole records are known to be valid text, and whether it has a CR.
	valid, hasCR bool
}

// next returns a record without its line end, or io.EOF.
func (r *recordReader) next() (string, error) {
	r.line++
	for {
		end, innerLines := r.findEnd()
		// Three more bytes show what kind of line end this is, and whether anything follows it.
		if r.drained || end+2 < len(r.unread) {
			r.line += innerLines
			return r.take(end)
		}
		if err := r.fill(); err != nil {
			return "", err
		}
	}
}

// fill at least doubles what is unread, so that rescanning a long record takes linear time.
func (r *recordReader) fill() error {
	if len(r.unread) > maxRecordBytes {
		return pgerr.New(pgerr.ProgramLimitExceeded, "COPY record is longer than %d bytes", maxRecordBytes).
			WithHint("A quote may have been left open.")
	}
	if err := valuesize.Check(len(r.unread)); err != nil {
		return pgerr.From(err).WithHint("A quote may have been left open.")
	}
	size := max(blockBytes, min(len(r.unread), valuesize.Limit()-len(r.unread)))
	r.buffer = slices.Grow(r.buffer[:0], size)[:size]
	n, err := io.ReadFull(r.data, r.buffer)
	r.drained = err == io.EOF || err == io.ErrUnexpectedEOF
	if err != nil && !r.drained {
		return err
	}
	r.unread += string(r.buffer[:n])
	if r.line == 1 {
		r.unread = strings.TrimPrefix(r.unread, textfile.ByteOrderMark)
	}
	r.valid, r.hasCR = textfile.ValidButForEnd(r.unread) && !r.drained, strings.IndexByte(r.unread, '\r') >= 0
	return nil
}

// checkText checks the latest record, unless its block has passed as a whole.
func (r *recordReader) checkText(record string) error {
	if r.valid {
		return nil
	}
	return types.CheckText(record)
}

// findEnd finds the first CR or LF that is neither quoted nor escaped, or else the end of unread.
func (r *recordReader) findEnd() (end int, innerLines int64) {
	text, csv, quote, escape := r.unread, r.options.format == csvFormat, r.options.quote, r.options.escape
	if end := r.plainLineEnd(); end >= 0 {
		return end, 0
	}
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\n' || c == '\r':
			if !quoted {
				return i, innerLines
			}
			if (c == '\r') == r.endsInCR {
				innerLines++
			}
		case !csv:
			if c == '\\' {
				i++
			}
		case c == quote:
			quoted = !quoted
		case c == escape && quoted && i+1 < len(text) && (text[i+1] == quote || text[i+1] == escape):
			i++
		}
	}
	// An open quote is reported at the line where its record began.
	return len(text), 0
}

// plainLineEnd is the fast path of findEnd, for a line without quotes or escapes. It gives -1 for others.
func (r *recordReader) plainLineEnd() int {
	if r.endsInCR {
		return -1
	}
	line := r.unread
	if end := strings.IndexByte(line, '\n'); end >= 0 {
		line = line[:end]
	}
	line = strings.TrimSuffix(line, "\r")
	if strings.IndexByte(line, r.options.special()) >= 0 || r.hasCR && strings.IndexByte(line, '\r') >= 0 {
		return -1
	}
	return len(line)
}

func (r *recordReader) take(end int) (string, error) {
	if r.unread == "" {
		return "", io.EOF
	}
	record, rest := r.unread[:end], r.unread[end:]
	loneCR := strings.HasPrefix(rest, "\r") && !strings.HasPrefix(rest, "\r\n")
	if !r.started {
		r.started, r.endsInCR = true, loneCR
	}
	if loneCR && !r.endsInCR {
		return "", r.strayCR()
	}
	r.unread = strings.TrimPrefix(strings.TrimPrefix(rest, "\r"), "\n")
	// In CSV the marker is data, except on the last line, where older psql puts it.
	if record == endMarker && (r.options.format == textFormat || r.unread == "") {
		r.unread, r.drained = "", true
		return "", io.EOF
	}
	return record, nil
}

func (r *recordReader) strayCR() error {
	if r.options.format == csvFormat {
		return malformed("unquoted carriage return found in data").
			WithHint("Use quoted CSV field to represent carriage return.")
	}
	return malformed("literal carriage return found in data").WithHint(`Use "\r" to represent carriage return.`)
}
