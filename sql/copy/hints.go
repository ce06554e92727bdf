package copy

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/freshetdb/freshet/internal/textfile"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// hinted names the cause of a failure where the record makes it plain.
func (d *textDecoder) hinted(failure *pgerr.Error) error {
	if hint := d.hint(); hint != "" {
		failure.Hint = hint
	}
	return failure
}

func (d *textDecoder) hint() string {
	delimiter := string(d.options.delimiter)
	other, misdelimited := textfile.OtherDelimiter(d.record, rune(d.options.delimiter))
	// Lines that hold no row come first, and under a title HEADER takes the title for the header.
	first, nearTop := d.count == 1, d.count <= 2
	switch {
	case d.options.format == csvFormat && d.hasOpenQuote():
		return "A quote is not closed. To keep a quote in a value, put the value in quotes and double it."
	case d.count == 2 && d.options.header && d.headerIsTitle:
		return "The first line looks like a title, and HEADER skips only that: remove the lines above the header."
	case strings.Trim(d.record, " \t"+delimiter) == "":
		return "The line is blank. COPY takes every line for a row, so remove it."
	case first && strings.HasPrefix(d.record, "sep="):
		return "The first line tells Excel the delimiter: remove it, and name the delimiter with DELIMITER."
	case misdelimited && len(d.fields) != len(d.columns):
		literal := strings.Replace("'"+string(other.Char)+"'", "'\t", `E'\t`, 1)
		return fmt.Sprintf("%s: use FORMAT csv and DELIMITER %s.", other, literal)
	case first && d.looksLikeTitle():
		return "The first line looks like a title: remove the lines above the header or the first row."
	case first && !d.options.header && d.looksLikeHeader():
		return "The first line looks like a header: add the HEADER option."
	case !first && (nearTop && d.namesAColumn() || d.namesEachColumn()):
		return "This line looks like a header: remove the lines above it."
	case len(d.fields) > len(d.columns) && d.fields[len(d.fields)-1].raw == "":
		return "The line ends with a delimiter."
	case d.count == 2 && d.options.header && len(d.fields) > len(d.columns):
		return fmt.Sprintf("The first row has %d fields for %d columns. COPY cannot leave a field out.",
			len(d.fields), len(d.columns))
	case d.options.format == csvFormat && slices.ContainsFunc(d.fields, isOnlySpaces):
		return "A field has only spaces. COPY keeps the spaces around a delimiter, so that field is not NULL."
	}
	return ""
}

func isOnlySpaces(f field) bool { return f.raw != "" && strings.TrimSpace(f.raw) == "" }

func (d *textDecoder) hasOpenQuote() bool {
	return d.options.quote == d.options.escape && strings.Count(d.record, string(d.options.quote))%2 == 1
}

// looksLikeTitle holds for words in the first field alone, which a spreadsheet pads with empty fields.
func (d *textDecoder) looksLikeTitle() bool {
	return len(d.columns) > 1 && len(d.fields) > 0 && strings.ContainsFunc(d.fields[0].value, unicode.IsLetter) &&
		!slices.ContainsFunc(d.fields[1:], func(f field) bool { return f.value != "" })
}

// looksLikeHeader holds for a record that names a column, or has several fields and no digit.
func (d *textDecoder) looksLikeHeader() bool {
	return d.namesAColumn() ||
		len(d.fields) > 1 && len(d.fields) == len(d.columns) && !strings.ContainsAny(d.record, "0123456789")
}

func (d *textDecoder) namesAColumn() bool { return d.columnsNamed() > 0 }

func (d *textDecoder) namesEachColumn() bool { return d.columnsNamed() == len(d.columns) }

func (d *textDecoder) columnsNamed() (count int) {
	for i, field := range d.fields[:min(len(d.fields), len(d.columns))] {
		if strings.EqualFold(strings.TrimSpace(field.value), d.columns[i].Name) {
			count++
		}
	}
	return count
}

func (d *textDecoder) encodingHint() string {
	hasUTF16Mark := strings.HasPrefix(d.record, "\xff\xfe") || strings.HasPrefix(d.record, "\xfe\xff")
	switch zeros := strings.Count(d.record, "\x00"); {
	case d.count == 1 && (hasUTF16Mark || zeros > len(d.record)/3):
		return "The data seems to be UTF-16: save it as UTF-8, or add ENCODING 'UTF16'."
	case zeros > 0:
		return "Text cannot hold a zero byte: remove it."
	}
	return "If the data is not UTF-8, name its encoding, such as ENCODING 'WIN1252'."
}
