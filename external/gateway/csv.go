package gateway

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"github.com/freshetdb/freshet/external/rowtext"
	"github.com/freshetdb/freshet/internal/textfile"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// csvSource is ordinary CSV files, as people and spreadsheets save them.
type csvSource struct {
	pattern   string
	delimiter rune
	header    bool
	skipLines int
	encoding  encoding.Encoding
}

func newCSVSource(d Datasource) (source, error) {
	s := &csvSource{pattern: d.Path, header: d.Header, skipLines: d.Skip, encoding: textfile.Encoding(cmp.Or(d.Encoding, "UTF8"))}
	delimiter := []rune(cmp.Or(strings.Replace(d.Delimiter, `\t`, "\t", 1), ","))
	switch s.delimiter = delimiter[0]; {
	case len(delimiter) > 1 || strings.ContainsRune("\"\r\n\x00", s.delimiter):
		return nil, fmt.Errorf(`"delimiter" must be one character other than a quote or a line end, not %q`, d.Delimiter)
	case s.encoding == nil:
		return nil, fmt.Errorf(`"encoding" %q is not known`, d.Encoding)
	case s.skipLines < 0:
		return nil, errors.New(`"skip" must not be negative`)
	}
	return s, nil
}

func (s *csvSource) read(ctx context.Context, out *output) error {
	return eachFile(ctx, s.pattern, func(file io.Reader, _ place) error {
		records, err := s.open(file)
		if err != nil {
			return err
		}
		return records.yield(s.header, out)
	})
}

// open gets past what comes before a file's first record.
func (s *csvSource) open(file io.Reader) (*csvFile, error) {
	text := s.decode(file)
	f := &csvFile{limiter: &io.LimitedReader{R: text, N: rowtext.MaxRecordBytes}}
	f.reader = csv.NewReader(f.limiter)
	f.reader.Comma, f.reader.FieldsPerRecord, f.reader.ReuseRecord = s.delimiter, -1, true
	skip := s.skipLines
	// Excel may state the delimiter on a first line of its own.
	if start, _ := text.Peek(len("sep=;\n")); len(start) == len("sep=;\n") && bytes.HasPrefix(start, []byte("sep=")) && bytes.ContainsAny(start[5:], "\r\n") {
		f.reader.Comma, skip = rune(start[4]), max(skip, 1)
	}
	for f.skippedLines < skip {
		if _, err := text.ReadSlice('\n'); err == nil {
			f.skippedLines++
		} else if err == io.EOF {
			break
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
	}
	return f, nil
}

// decode gives UTF-8 without a byte-order mark, whose lines end in LF or CRLF.
func (s *csvSource) decode(file io.Reader) *bufio.Reader {
	raw, from := bufio.NewReaderSize(file, blockBytes), s.encoding
	switch start, _ := raw.Peek(len(textfile.ByteOrderMark)); {
	case string(start) == textfile.ByteOrderMark:
		from = encoding.Nop
	case textfile.LooksLikeUTF16(string(start)):
		from = textfile.Encoding("UTF16")
	}
	text := bufio.NewReaderSize(textfile.Decode(raw, from), blockBytes)
	start, _ := text.Peek(blockBytes)
	endsInCR := firstLineEndsInCR(start)
	if bytes.HasPrefix(start, []byte(textfile.ByteOrderMark)) {
		_, _ = text.Discard(len(textfile.ByteOrderMark)) // These bytes are in the buffer.
	}
	if endsInCR {
		return bufio.NewReaderSize(crToLF{text}, blockBytes)
	}
	return text
}

// firstLineEndsInCR recognises the files of old Macs, whose line ends encoding/csv takes for data.
func firstLineEndsInCR(text []byte) bool {
	quoted := false
	end := bytes.IndexFunc(text, func(r rune) bool {
		quoted = quoted != (r == '"')
		return !quoted && (r == '\r' || r == '\n')
	})
	return end >= 0 && text[end] == '\r' && !bytes.HasPrefix(text[end:], []byte("\r\n"))
}

type crToLF struct{ io.Reader }

func (r crToLF) Read(buffer []byte) (int, error) {
	n, err := r.Reader.Read(buffer)
	for i, c := range buffer[:n] {
		if c == '\r' {
			buffer[i] = '\n'
		}
	}
	return n, err
}

// csvFile is one file being read.
type csvFile struct {
	reader *csv.Reader
	// limiter is topped up for each record, and so bounds its size.
	limiter      *io.LimitedReader
	skippedLines int
	// record is the latest record, and number counts them.
	record []string
	number int64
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
func (f *csvFile) next() (err error) {
	for blank := true; blank; blank = len(withoutEmptyEnd(f.record, 0)) == 0 && !slices.Equal(f.record, []string{""}) {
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
	}
	f.number++
	if slices.ContainsFunc(f.record, func(field string) bool { return !utf8.ValidString(field) || strings.IndexByte(field, 0) >= 0 }) {
		return f.explain(pgerr.New(pgerr.CharacterNotInRepertoire, `the text is not in the expected encoding: set "encoding", such as "windows-1252" or "utf-16le"`))
	}
	return nil
}

// explain adds the latest record's line to an error, and the likely cause if the record shows one.
func (f *csvFile) explain(err error) error {
	if f.record == nil {
		return err
	}
	line, _ := f.reader.FieldPos(0)
	advice := ""
	if other, found := textfile.OtherDelimiter(strings.Join(f.record, string(f.reader.Comma)), f.reader.Comma); found {
		advice = fmt.Sprintf(`. %s: set "delimiter"`, other)
	} else if f.number <= 2 {
		advice = `. If the file starts with a title or a header, set "skip" or "header"`
	}
	return fmt.Errorf("line %d: %w%s", line+f.skippedLines, err, advice)
}
