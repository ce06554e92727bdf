package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/freshetdb/freshet/internal/textfile"
)

// csvSource is ordinary CSV files, as people and spreadsheets save them.
type csvSource struct {
	pattern   string
	delimiter rune
	header    bool
	skipLines int64
	encoding  encoding.Encoding
	dateOrder dateOrder
}

func newCSVSource(d Datasource) (source, error) {
	delimiter, usable := asDelimiter(cmp.Or(strings.Replace(d.Delimiter, `\t`, "\t", 1), ","))
	s := &csvSource{
		pattern: d.Path, delimiter: delimiter, header: d.Header, skipLines: int64(d.Skip),
		encoding: textfile.Encoding(cmp.Or(d.Encoding, "UTF8")), dateOrder: dateOrder(strings.ToUpper(d.DateOrder)),
	}
	switch {
	case !usable:
		return nil, fmt.Errorf(`"delimiter" must be one character other than a quote or a line end, not %q`,
			d.Delimiter)
	case s.encoding == nil:
		return nil, fmt.Errorf(`"encoding" %q is not known`, d.Encoding)
	case s.skipLines < 0:
		return nil, errors.New(`"skip" must not be negative`)
	case s.dateOrder != "" && s.dateOrder != dayFirst && s.dateOrder != monthFirst:
		return nil, fmt.Errorf(`"dateorder" must be "DMY" or "MDY", not %q`, d.DateOrder)
	}
	return s, nil
}

func asDelimiter(text string) (delimiter rune, usable bool) {
	runes := []rune(text)
	if len(runes) != 1 || strings.ContainsAny(text, "\"\r\n\x00\ufffd") {
		return 0, false
	}
	return runes[0], true
}

func (s *csvSource) read(ctx context.Context, out *output) error {
	return eachFile(ctx, s.pattern, func(file io.Reader, at place) error {
		records := newCSVScanner(textfile.DecodeSaved(file, s.encoding), s.delimiter)
		f := &csvFile{csvScanner: records, source: s, path: at.path, out: out}
		if err := f.yield(); err != nil && err != io.EOF {
			return f.explain(err)
		}
		return nil
	})
}
