package gateway

import (
	"io"
	"strings"
	"unicode/utf8"

	"github.com/freshetdb/freshet/external/rowtext"
	"github.com/freshetdb/freshet/internal/textfile"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// csvScanner cuts text into records. It takes RFC 4180, and what people type besides: LF, CRLF or CR ends a record,
// a space may follow each delimiter, and a quote is special only at a field's start. What stands between quotes is
// kept byte for byte.
//
// Package encoding/csv will not do: it drops a CR between quotes, and takes either no bare quote or any damage.
type csvScanner struct {
	text      io.Reader
	delimiter string
	// mayEndField has the line ends and the delimiter's first byte.
	mayEndField, isBlank [256]bool

	block  []byte
	unread string
	// ended says that unread is all that is left, and valid that its whole lines are valid text.
	ended, valid bool
	linesRead    int64
	// spaced says that the first record with a delimiter was padded, once sawDelimiter is set.
	spaced, sawDelimiter bool

	// The latest record, sound or not: its text, its fields and the line on which it starts.
	raw    string
	fields []rowtext.Field
	line   int64
	// bare are the positions of the fields without quotes.
	bare []int
}

func newCSVScanner(text io.Reader, delimiter rune) *csvScanner {
	s := &csvScanner{text: text}
	s.useDelimiter(delimiter)
	return s
}

func (s *csvScanner) useDelimiter(delimiter rune) {
	s.delimiter = string(delimiter)
	s.mayEndField = [256]bool{'\r': true, '\n': true}
	s.mayEndField[s.delimiter[0]] = true
	s.isBlank = [256]bool{' ': delimiter != ' ', '\t': delimiter != '\t'}
}

// nextRecord reads a record, or gives io.EOF. An empty line is a record of one empty field.
func (s *csvScanner) nextRecord() error {
	end, err := s.settle(s.split)
	if end < 0 {
		return err
	}
	s.take(end)
	s.dropPadding()
	// A wrong encoding makes quotes look wrong too, so it comes first.
	switch {
	case s.valid:
	case !utf8.ValidString(s.raw):
		return pgerr.New(pgerr.CharacterNotInRepertoire,
			`the text is not in the expected encoding: set "encoding", such as "windows-1252"`)
	case strings.Contains(s.raw, "\x00"):
		return pgerr.New(pgerr.CharacterNotInRepertoire,
			`text cannot hold a zero byte: remove it, or if the file is UTF-16 set "encoding", such as "utf-16le"`)
	}
	return err
}

// peekLine is the next line, whatever its quotes. Passing its length to take skips it.
func (s *csvScanner) peekLine() (string, error) {
	end, err := s.settle(func() (int, error) { return lineLength(s.unread), nil })
	return s.unread[:max(end, 0)], err
}

func lineLength(text string) int { return textfile.IndexEither(text, '\r', '\n') }

// settle reads on until more text could not change where scan stops. The end is negative if reading fails.
func (s *csvScanner) settle(scan func() (end int, err error)) (int, error) {
	s.line, s.raw = s.linesRead+1, ""
	for !s.ended || s.unread != "" {
		end, err := scan()
		if s.ended || end+utf8.UTFMax < len(s.unread) {
			return end, err
		}
		if err := s.fill(); err != nil {
			return -1, err
		}
	}
	return -1, io.EOF
}

// fill at least doubles what is unread, so that scanning a long record again and again takes linear time.
func (s *csvScanner) fill() (err error) {
	if len(s.unread) > rowtext.MaxRecordBytes {
		return pgerr.New(pgerr.BadCopyFileFormat,
			"the record is longer than %d bytes: a quote may have been left open", rowtext.MaxRecordBytes)
	}
	size := max(blockBytes, min(len(s.unread), rowtext.MaxRecordBytes-len(s.unread)))
	s.block, s.ended, err = appendBlock(s.block[:0], s.text, size)
	s.unread += string(s.block)
	s.valid = !s.ended && textfile.ValidButForEnd(s.unread)
	return err
}

// take consumes end bytes and the line end after them.
func (s *csvScanner) take(end int) {
	s.raw = s.unread[:end]
	s.unread = strings.TrimPrefix(strings.TrimPrefix(s.unread[end:], "\r"), "\n")
	s.linesRead++
	if lineLength(s.raw) < end {
		s.linesRead += countLineEnds(s.raw)
	}
}

func countLineEnds(text string) int64 {
	return int64(strings.Count(text, "\n") + strings.Count(text, "\r") - strings.Count(text, "\r\n"))
}

// split finds the fields of the record at the start of unread, and where it ends.
func (s *csvScanner) split() (end int, err error) {
	s.fields, s.bare = s.fields[:0], s.bare[:0]
	for rest := s.unread; ; rest = rest[len(s.delimiter):] {
		var text string
		if start := s.skipBlanks(rest); strings.HasPrefix(start, `"`) {
			text, rest, err = s.cutQuoted(start[1:])
		} else {
			s.bare = append(s.bare, len(s.fields))
			text, rest = s.cutBare(rest)
		}
		s.fields = append(s.fields, rowtext.Field{Text: text})
		if err != nil || atLineEnd(rest) {
			return len(s.unread) - len(rest), err
		}
	}
}

// dropPadding trims the bare fields of a padded record, and all those of a file that starts with one. Elsewhere spaces
// are data, since most programs write a value's own spaces without quotes.
func (s *csvScanner) dropPadding() {
	padded := s.spaced || s.isPadded()
	if !s.sawDelimiter {
		s.spaced, s.sawDelimiter = padded, len(s.fields) > 1
	}
	if !padded {
		return
	}
	for _, i := range s.bare {
		s.fields[i].Text = strings.Trim(s.fields[i].Text, " \t")
	}
}

// isPadded reports whether the record has blanks after its delimiters, and no bare value straight after one.
func (s *csvScanner) isPadded() (padded bool) {
	for _, i := range s.bare {
		text := s.fields[i].Text
		switch {
		case i == 0 || text == "":
		case s.isBlank[text[0]]:
			padded = true
		default:
			return false
		}
	}
	return padded
}

func atLineEnd(text string) bool { return text == "" || text[0] == '\n' || text[0] == '\r' }

func (s *csvScanner) atFieldEnd(text string) bool {
	return text == "" || s.mayEndField[text[0]] &&
		(len(s.delimiter) == 1 || atLineEnd(text) || strings.HasPrefix(text, s.delimiter))
}

func (s *csvScanner) skipBlanks(text string) string {
	for text != "" && s.isBlank[text[0]] {
		text = text[1:]
	}
	return text
}

func (s *csvScanner) cutBare(text string) (field, rest string) {
	end := 0
	for end < len(text) && (!s.mayEndField[text[end]] || !s.atFieldEnd(text[end:])) {
		end++
	}
	return text[:end], text[end:]
}

// cutQuoted starts after the opening quote.
func (s *csvScanner) cutQuoted(text string) (field, rest string, err error) {
	rest = text
	for {
		_, after, closed := strings.Cut(rest, `"`)
		if !closed {
			return "", "", pgerr.New(pgerr.BadCopyFileFormat,
				"the quote that opens field %d is never closed", len(s.fields)+1)
		}
		var doubled bool
		rest, doubled = strings.CutPrefix(after, `"`)
		if !doubled {
			break
		}
	}
	field = strings.ReplaceAll(text[:len(text)-len(rest)-1], `""`, `"`)
	rest = s.skipBlanks(rest)
	if !s.atFieldEnd(rest) {
		return "", rest[lineLength(rest):], pgerr.New(pgerr.BadCopyFileFormat,
			`text follows the closing quote of field %d: a quote between quotes is written ""`, len(s.fields)+1)
	}
	return field, rest, nil
}
