package copy

import (
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

var dialects = []*options{
	{format: textFormat, delimiter: '\t', null: `\N`},
	{format: textFormat, delimiter: '|', null: `\N`},
	{format: csvFormat, delimiter: ',', quote: '"', escape: '"'},
	{format: csvFormat, delimiter: ';', quote: '\'', escape: '\\', null: "N"},
}

func readAll(o *options, data string) (rows [][]string, err error) {
	reader := recordReader{data: strings.NewReader(data), options: o}
	for {
		record, err := reader.next()
		if err != nil {
			return rows, err
		}
		fields, err := o.split(nil, record)
		if err != nil {
			return rows, err
		}
		var row []string
		for _, field := range fields {
			row = append(row, field.value)
		}
		rows = append(rows, row)
	}
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	value := rapid.StringOfN(rapid.RuneFrom([]rune("aN.é\\\"',;|\t\r\n\x01")), 0, 6, -1)
	rapid.Check(t, func(t *rapid.T) {
		o := rapid.SampledFrom(dialects).Draw(t, "dialect")
		lineEnd := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "line end")
		rows := rapid.SliceOfN(rapid.SliceOfN(value, 2, 2), 0, 8).Draw(t, "rows")
		// The first row puts the end of a block somewhere among the others.
		rows = slices.Insert(rows, 0, []string{
			strings.Repeat("x", blockBytes-rapid.IntRange(0, 40).Draw(t, "gap")), "",
		})
		var data []byte
		for _, row := range rows {
			line := newRowWriter(nil, o, row).appendHeader(nil)
			data = append(append(data, line[:len(line)-1]...), lineEnd...)
		}
		got, err := readAll(o, string(data))
		if err != io.EOF || !slices.EqualFunc(got, rows, slices.Equal) {
			t.Fatalf("%d rows came back as %d, then %v", len(rows), len(got), err)
		}
	})
}

func FuzzRecords(f *testing.F) {
	for _, seed := range []string{
		"a\tb\\\n\\N\n", "\"a\"\"\r\n\",b\r\n\\.\n", "'a\\'", "\\x4\\777\\", "\xef\xbb\xbf\r",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data string) {
		for _, o := range dialects {
			if rows, _ := readAll(o, data); len(rows) > len(data) {
				t.Errorf("%d rows from %d bytes", len(rows), len(data))
			}
		}
	})
}
