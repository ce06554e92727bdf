package copy

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/freshetdb/freshet/internal/textfile"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// textDecoder reads the text and CSV formats.
type textDecoder struct {
	*load
	records recordReader
	// record and fields are the latest record, and count is its number, a header included.
	record string
	fields []field
	count  int64
	// headerIsTitle says that what HEADER skipped looks like a title.
	headerIsTitle bool
	// forceNull and forceNotNull have an entry for each column.
	forceNull, forceNotNull []bool
}

func newTextDecoder(l *load, data io.Reader) *textDecoder {
	d := &textDecoder{
		load: l, records: recordReader{data: textfile.Decode(data, l.options.encoding), options: l.options},
	}
	for _, column := range l.columns {
		d.forceNull = append(d.forceNull, l.options.forceNull.has(column.Name))
		d.forceNotNull = append(d.forceNotNull, l.options.forceNotNull.has(column.Name))
	}
	return d
}

func (d *textDecoder) line() int64 { return d.records.line }

func (d *textDecoder) decode(position int) (int, error) {
	if d.count == 0 && d.options.header {
		if err := d.readHeader(); err != nil {
			return 0, err
		}
	}
	if err := d.readRecord(); err != nil {
		return 0, err
	}
	if len(d.fields) > len(d.columns) {
		return 0, d.badRecord(malformed("extra data after last expected column"))
	}
	for column := range d.columns {
		if column == len(d.fields) {
			return 0, d.badRecord(malformed(`missing data for column "%s"`, d.columns[column].Name))
		}
		if err := d.decodeField(column, position); err != nil {
			return 0, err
		}
	}
	return len(d.record), nil
}

func (d *textDecoder) readRecord() (err error) {
	if d.record, err = d.records.next(); err == io.EOF {
		return err
	} else if err != nil {
		return d.located(err, "")
	}
	d.count++
	if err := d.records.checkText(d.record); err != nil {
		return d.located(err, "").WithHint("%s", d.encodingHint())
	}
	d.fields = d.fields[:0]
	if d.record == "" && len(d.columns) == 0 {
		return nil
	}
	if d.fields, err = d.options.split(d.fields, d.record); err != nil {
		return d.badRecord(err)
	}
	return nil
}

func (d *textDecoder) readHeader() error {
	if err := d.readRecord(); err != nil {
		return err
	}
	d.headerIsTitle = d.looksLikeTitle()
	if !d.options.matchHeader {
		d.noticeOtherOrder()
		return nil
	}
	if len(d.fields) != len(d.columns) {
		return d.badRecord(malformed("wrong number of fields in header line: got %d, expected %d", len(d.fields),
			len(d.columns)))
	}
	for i, column := range d.columns {
		if got := d.fields[i].value; got != column.Name {
			return d.badRecord(malformed(`column name mismatch in header line field %d: got "%s", expected "%s"`, i+1,
				got, column.Name))
		}
	}
	return nil
}

// noticeOtherOrder speaks up about a header that has a column in another place. COPY goes by
// position, so where the types agree the values would be swapped without any error.
func (d *textDecoder) noticeOtherOrder() {
	for i, field := range d.fields {
		at := slices.IndexFunc(d.columns, func(column catalog.Column) bool {
			return strings.EqualFold(column.Name, strings.TrimSpace(field.value))
		})
		if at >= 0 && at != i {
			d.env.Notice(pgerr.New(pgerr.SuccessfulCompletion,
				`the header has "%s" as field %d, but COPY reads that column from field %d`, d.columns[at].Name, i+
					1, at+1).
				WithHint("List the columns in the file's order after the table's name."))
			return
		}
	}
}

func (d *textDecoder) decodeField(column, position int) error {
	field, vector := &d.fields[column], d.vectors[column]
	isNull := field.raw == d.options.null && !d.forceNotNull[column] ||
		d.forceNull[column] && field.raw != d.options.null && field.value == d.options.null
	if marker := d.options.defaultMarker; marker != nil {
		wantsDefault := field.raw == *marker
		if definition := d.columns[column]; wantsDefault && definition.Default == nil && definition.Sequence == 0 {
			return d.badRecord(malformed("unexpected default marker in COPY data").
				WithDetail(`Column "%s" has no default value.`, definition.Name))
		}
		d.vectors[len(d.columns)+column].Set(position, types.Of(wantsDefault))
		isNull = isNull || wantsDefault
	}
	if isNull {
		vector.Nulls[position] = true
		return nil
	}
	err := vector.Parse(d.env, position, field.value)
	if err == nil {
		err = vector.Fit(position, d.columns[column].Mod)
	}
	if err != nil {
		return d.badValue(err, column)
	}
	return nil
}

func (d *textDecoder) badValue(err error, column int) error {
	name, value := d.columns[column].Name, d.fields[column].value
	if d.options.skipBadRows {
		return d.skip(name, value)
	}
	return d.hinted(d.located(err, fmt.Sprintf(", column %s: %s", name, excerpt(value))))
}

func (d *textDecoder) badRecord(err error) error {
	return d.hinted(d.located(err, ": "+excerpt(d.record)))
}
