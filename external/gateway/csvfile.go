package gateway

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/freshetdb/freshet/external/rowtext"
	"github.com/freshetdb/freshet/internal/textfile"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// plainBytes is the most that is split into records without encoding/csv at one go.
const plainBytes = 32 << 10

// csvFile is one file being read.
type csvFile struct {
	reader *csv.Reader
	// limiter is topped up for each record, and so bounds its size.
	limiter *io.LimitedReader
	// buffer is reader's. plain is whole lines without quotes that have been taken from it, to be split here.
	buffer *bufio.Reader
	plain  string
	// skippedLines counts those that reader has not seen.
	skippedLines int
	// record is the latest record, and number counts them. It starts at line, and lastLine is the last one read.
	record, split  []string
	number         int64
	line, lastLine int
}

func (f *csvFile) yield(hasHeader bool, out *output) error {
	var names []string
	if hasHeader || out.skipsHeader() {
		if err := f.next(); err != nil && err != io.EOF {
			return err
		} else if hasHeader && err == nil {
			names = slices.Clone(withoutEmptyEnd(f.record, 0))
		}
	}
	if err := out.begin(names, false); err != nil {
		return f.explain(err)
	}
	var fields []rowtext.Field
	for width := out.width(names); ; {
		if err := f.next(); err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		width, fields = cmp.Or(width, len(f.record)), fields[:0]
		for _, text := range withoutEmptyEnd(f.record, width) {
			fields = append(fields, rowtext.Field{Text: text})
		}
		if len(fields) != width {
			return f.explain(pgerr.New(pgerr.BadCopyFileFormat, "found %d fields, expected %d", len(fields), width))
		}
		if err := out.record(fields, f.number); err != nil {
			return f.explain(err)
		}
	}
}

// withoutEmptyEnd drops the empty fields with which spreadsheets pad a row, down to a width.
func withoutEmptyEnd(record []string, width int) []string {
	for len(record) > width && strings.TrimSpace(record[len(record)-1]) == "" {
		record = record[:len(record)-1]
	}
	return record
}

// next passes over the rows that have only delimiters and blanks, as it does over empty lines.
func (f *csvFile) next() error {
	plain := false
	for blank := true; blank; blank = len(withoutEmptyEnd(f.record, 0)) == 0 && !slices.Equal(f.record, []string{""}) {
		if plain = f.readPlain(); !plain {
			if err := f.readAny(); err != nil {
				return err
			}
		}
	}
	f.number++
	if !plain && slices.ContainsFunc(f.record, func(field string) bool { return types.CheckText(field) != nil }) {
		return f.explain(pgerr.New(pgerr.CharacterNotInRepertoire, `the text is not in the expected encoding: set "encoding", such as "windows-1252" or "utf-16le"`))
	}
	return nil
}

func (f *csvFile) readAny() (err error) {
	f.limiter.N = rowtext.MaxRecordBytes
	f.record, err = f.reader.Read()
	if f.limiter.N == 0 {
		return fmt.Errorf("a record is longer than %d bytes: a quote may have been left open", rowtext.MaxRecordBytes)
	}
	if fault, ok := errors.AsType[*csv.ParseError](err); ok {
		return pgerr.New(pgerr.BadCopyFileFormat, `line %d: %v; check the quotes, and that "delimiter" is %q`,
			fault.StartLine+f.skippedLines, fault.Err, f.reader.Comma)
	} else if err != nil {
		return err
	}
	last := len(f.record) - 1
	first, _ := f.reader.FieldPos(0)
	lastStart, _ := f.reader.FieldPos(last)
	f.line, f.lastLine = f.skippedLines+first, f.skippedLines+lastStart+strings.Count(f.record[last], "\n")
	return nil
}

// readPlain reads the next record as encoding/csv would, but several times as fast, if it is one of the plain lines.
func (f *csvFile) readPlain() bool {
	line := ""
	for line == "" {
		if f.plain == "" && !f.takePlain() {
			return false
		}
		end := strings.IndexByte(f.plain, '\n')
		line, f.plain = strings.TrimSuffix(f.plain[:end], "\r"), f.plain[end+1:]
		f.skippedLines, f.lastLine = f.skippedLines+1, f.lastLine+1
	}
	f.split = f.split[:0]
	for comma := byte(f.reader.Comma); ; {
		end := textfile.IndexEither(line, comma, comma)
		if f.split = append(f.split, line[:end]); end == len(line) {
			f.record, f.line = f.split, f.lastLine
			return true
		}
		line = line[end+1:]
	}
}

// takePlain takes the whole lines that are buffered before the next quote, if they are valid text.
func (f *csvFile) takePlain() bool {
	lines, _ := f.buffer.Peek(f.buffer.Buffered()) // Neither this nor Discard can fail.
	if quote := bytes.IndexByte(lines, '"'); quote >= 0 {
		lines = lines[:quote]
	}
	lines = lines[:bytes.LastIndexByte(lines, '\n')+1]
	if len(lines) == 0 || f.reader.Comma >= utf8.RuneSelf || !utf8.Valid(lines) || bytes.IndexByte(lines, 0) >= 0 {
		return false
	}
	f.plain = string(lines)
	_, _ = f.buffer.Discard(len(lines))
	return true
}

// explain adds the latest record's line to an error, and the likely cause if the record shows one.
func (f *csvFile) explain(err error) error {
	if f.record == nil {
		return err
	}
	advice := ""
	if other, found := textfile.OtherDelimiter(strings.Join(f.record, string(f.reader.Comma)), f.reader.Comma); found {
		advice = fmt.Sprintf(`. %s: set "delimiter"`, other)
	} else if f.number <= 2 {
		advice = `. If the file starts with a title or a header, set "skip" or "header"`
	}
	return fmt.Errorf("line %d: %w%s", f.line, err, advice)
}
