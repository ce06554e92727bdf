package gateway

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// Plain lines bypass encoding/csv, which must make no difference to the records or their lines.
func TestPlainLinesAreReadAsOthersAre(t *testing.T) {
	plain, err := newCSVSource(Datasource{})
	if err != nil {
		t.Fatal(err)
	}
	piece := rapid.SampledFrom([]string{"a", "é", " ", ",", ",", "\n", "\n", "\r\n", "\r", ",\"x\ny\"\n", ",\"\n\",", `"`})
	rapid.Check(t, func(t *rapid.T) {
		text := "first\n" + strings.Join(rapid.SliceOfN(piece, 0, 40).Draw(t, "pieces"), "")
		want := csv.NewReader(strings.NewReader(text))
		want.FieldsPerRecord = -1
		f, _ := plain.(*csvSource).open(strings.NewReader(text))
		for {
			record, wantErr := want.Read()
			var err error
			if !f.readPlain() {
				err = f.readAny()
			}
			if (err == nil) != (wantErr == nil) {
				t.Fatalf("got %v, want %v", err, wantErr)
			} else if err != nil {
				return
			}
			if line, _ := want.FieldPos(0); !slices.Equal(f.record, record) || f.line != line {
				t.Fatalf("got %q at line %d, want %q at line %d", f.record, f.line, record, line)
			}
		}
	})
}
