package gateway

import (
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/freshetdb/freshet/external/rowtext"
)

// Records are written with any delimiter, padding and line ends, and placed across the edge of a block.
func TestCSVScannerReadsWhatWasWritten(t *testing.T) {
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "é", "¦", "§", " ", ",", "\n", "\r\n", "\r", `"`}), 0, 4)
	value := rapid.Map(pieces, func(pieces []string) string { return strings.Join(pieces, "") })
	rapid.Check(t, func(t *rapid.T) {
		delimiter := rapid.SampledFrom([]rune{',', '\t', '¦'}).Draw(t, "delimiter")
		records := rapid.SliceOfN(rapid.SliceOfN(value, 2, 4), 1, 5).Draw(t, "records")
		records[0][0] = strings.Repeat("x", blockBytes-rapid.IntRange(0, 60).Draw(t, "room"))
		padding := rapid.SampledFrom([]string{"", " ", "  "}).Draw(t, "padding")
		text, lines := "", []int64{}
		for _, record := range records {
			lines = append(lines, 1+countLineEnds(text))
			text += writeRecord(t, record, string(delimiter), padding)
		}
		s := newCSVScanner(strings.NewReader(text), delimiter)
		for i, want := range records {
			err := s.nextRecord()
			same := slices.EqualFunc(s.fields, want, func(f rowtext.Field, text string) bool { return f.Text == text })
			if err != nil || !same || s.line != lines[i] {
				t.Fatalf("record %d: got %.20v at line %d, %v", i, s.fields, s.line, err)
			}
		}
		if err := s.nextRecord(); err != io.EOF {
			t.Fatalf("after the last record: %v", err)
		}
	})
}

func writeRecord(t *rapid.T, values []string, delimiter, padding string) string {
	var fields []string
	for _, v := range values {
		needsQuotes := strings.ContainsAny(v, "\r\n"+delimiter) || strings.HasPrefix(v, `"`) ||
			strings.Trim(v, " ") != v
		if needsQuotes || rapid.Bool().Draw(t, "quoted") {
			v = `"` + strings.ReplaceAll(v, `"`, `""`) + `"`
		}
		fields = append(fields, v)
	}
	lineEnd := rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(t, "line end")
	return strings.Join(fields, delimiter+padding) + lineEnd
}

func TestAShortRowIsNotBlamedOnATitle(t *testing.T) {
	f := csvFile{csvScanner: newCSVScanner(nil, ','), out: &output{}, width: 3, records: 2}
	if got := f.wrongWidth(2).Error(); got != "found 2 fields, expected 3" {
		t.Errorf("got %q", got)
	}
}
