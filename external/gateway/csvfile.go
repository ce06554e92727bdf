package gateway

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/external/datastream"
	"github.com/freshetdb/freshet/external/rowtext"
	"github.com/freshetdb/freshet/internal/textfile"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// headRecords is how far down a file a header may be hiding under titles.
const headRecords = 20

// csvFile is one file on its way to a client.
type csvFile struct {
	*csvScanner
	source *csvSource
	path   string
	out    *output

	// names is nil without a header. width is how many fields a row has, or zero before the first one says.
	names []string
	width int
	// dateFields are the fields that the client reads as dates.
	dateFields []int
	// records counts those that are not blank, a header included.
	records int64
}

// yield sends the file's rows, and ends with io.EOF if all is well.
func (f *csvFile) yield() error {
	if err := f.readHead(); err != nil && err != io.EOF {
		return err
	}
	if err := f.out.begin(f.names); err != nil {
		return f.blameTitle(err)
	}
	f.width, f.dateFields = f.out.width(f.names), dateFields(f.out)
	for {
		if err := f.next(); err != nil {
			return err
		}
		if err := f.sendRow(); err != nil {
			return err
		}
	}
}

// readHead gets past what comes before the first row.
func (f *csvFile) readHead() error {
	if err := f.skipLines(); err != nil {
		return err
	}
	if !f.source.header && !f.out.skipsHeader() {
		return nil
	}
	if err := f.next(); err != nil {
		return err
	}
	if f.source.header {
		f.names = trimmed(withoutEmptyEnd(f.fields, 0))
	}
	return nil
}

// skipLines passes over the lines of "skip", and the one in which Excel may state the delimiter.
func (f *csvFile) skipLines() error {
	for {
		line, err := f.peekLine()
		if err != nil {
			return err
		}
		stated, isStatement := strings.CutPrefix(line, "sep=")
		if delimiter, usable := asDelimiter(stated); isStatement && usable {
			f.useDelimiter(delimiter)
		} else if f.linesRead >= f.source.skipLines {
			return nil
		}
		f.take(len(line))
	}
}

// next passes over lines with nothing in any field. A lone "" is how a row of one empty field is written.
func (f *csvFile) next() error {
	for {
		if err := f.nextRecord(); err != nil {
			return err
		}
		if len(withoutEmptyEnd(f.fields, 0)) > 0 || len(f.fields) == 1 && strings.Contains(f.raw, `"`) {
			f.records++
			return nil
		}
	}
}

func (f *csvFile) sendRow() error {
	if f.records <= headRecords && f.namesTheColumns() {
		return f.misplacedHeader()
	}
	f.width = cmp.Or(f.width, len(f.fields))
	fields := withoutEmptyEnd(f.fields, f.width)
	if len(fields) != f.width {
		return f.wrongWidth(len(fields))
	}
	for _, i := range f.dateFields {
		date, err := f.source.dateOrder.respell(fields[i].Text, f.out.offer.DateStyle)
		if err != nil {
			return err
		}
		fields[i].Text = date
	}
	f.out.origin = rowtext.Origin{File: f.path, Line: f.line}
	return f.out.record(fields, f.records)
}

// withoutEmptyEnd drops the empty fields with which spreadsheets pad a row, down to a width.
func withoutEmptyEnd(fields []rowtext.Field, width int) []rowtext.Field {
	for len(fields) > width && strings.TrimSpace(fields[len(fields)-1].Text) == "" {
		fields = fields[:len(fields)-1]
	}
	return fields
}

func trimmed(fields []rowtext.Field) (texts []string) {
	for _, field := range fields {
		texts = append(texts, strings.TrimSpace(field.Text))
	}
	return texts
}

// namesTheColumns reports whether the latest record is plainly the header, though it stands where a row should. Under a
// true header it is a row: a column "word" can hold "word".
func (f *csvFile) namesTheColumns() bool {
	if f.out.offer == nil || len(f.out.offer.Columns) == 1 && f.records > 2 {
		return false
	}
	return f.hasEachColumn(trimmed(f.fields)) && !f.hasEachColumn(f.names)
}

func (f *csvFile) hasEachColumn(names []string) bool {
	return !slices.ContainsFunc(f.out.offer.Columns, func(column datastream.OfferedColumn) bool {
		return fieldsNamed(names, column.Name) == nil
	})
}

func (f *csvFile) misplacedHeader() error {
	remedy := `set "header": true`
	if f.records > 1 {
		remedy = fmt.Sprintf(`if it has a title above it, set "skip": %d and "header": true`, f.line-1)
	}
	return pgerr.New(pgerr.BadCopyFileFormat, "this line is a header, not a row: %s", remedy)
}

func (f *csvFile) wrongWidth(found int) error {
	err := pgerr.New(pgerr.BadCopyFileFormat, "found %d fields, expected %d", found, f.width)
	_, misdelimited := f.otherDelimiter()
	switch {
	case misdelimited && f.records == 1:
	case f.records == 1 && found < f.width:
		return f.blameTitle(err)
	case f.records <= headRecords && f.width == 1 && f.out.offer == nil:
		return fmt.Errorf(`%w. If the file starts with a title, set "skip"`, err)
	case found > f.width:
		return fmt.Errorf("%w. A value that has %q in it must be in quotes", err, f.delimiter)
	}
	return err
}

// blameTitle explains a first record that does not fit the table, if it is a title: the header is further down,
// or the record has a single value.
func (f *csvFile) blameTitle(err error) error {
	if f.records == 0 {
		return err
	}
	values := slices.DeleteFunc(trimmed(f.fields), func(text string) bool { return text == "" })
	_, misdelimited := f.otherDelimiter()
	if line := f.headerAhead(); line > 0 {
		return fmt.Errorf(`%w. This line seems to be a title above the header: set "skip": %d and "header": true`,
			err, line-1)
	}
	if len(values) == 1 && !misdelimited {
		return fmt.Errorf(`%w. If this line is a title, set "skip"`, err)
	}
	return err
}

// headerAhead is the line of a header among the next records, or zero. It spoils the file for further reading, but
// leaves the latest record's place for the error.
func (f *csvFile) headerAhead() int64 {
	scanner, ahead := *f.csvScanner, *f
	ahead.csvScanner = &scanner
	for ahead.records < headRecords && ahead.next() == nil {
		if ahead.namesTheColumns() {
			return ahead.line
		}
	}
	return 0
}

func (f *csvFile) otherDelimiter() (textfile.Delimiter, bool) {
	return textfile.OtherDelimiter(f.raw, []rune(f.delimiter)[0])
}

// explain adds the latest record's line to an error. Another delimiter would have shown in the first record.
func (f *csvFile) explain(err error) error {
	if other, found := f.otherDelimiter(); found && f.records <= 1 {
		return fmt.Errorf(`line %d: %w. %s: set "delimiter"`, f.line, err, other)
	}
	return fmt.Errorf("line %d: %w", f.line, err)
}
