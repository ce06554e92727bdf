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
	"strings"

	"golang.org/x/text/encoding"

	"github.com/freshetdb/freshet/external/rowtext"
	"github.com/freshetdb/freshet/internal/textfile"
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
	f.buffer = bufio.NewReaderSize(f.limiter, plainBytes)
	f.reader = csv.NewReader(f.buffer)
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
