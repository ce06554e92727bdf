package geo

import (
	"strings"
	"testing"

	"github.com/freshetdb/freshet/internal/nesting"
	"github.com/freshetdb/freshet/sql/pgerr"
)

// Little-endian numbers, in hexadecimal.
const one, two, three, nan = "000000000000F03F", "0000000000000040", "0000000000000840", "000000000000F87F"

func TestWhatPostGISPrints(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"srid=4326; point(1 2)", "POINT(1 2)"},
		{"POINT(-1 .5 3)", "POINT Z (-1 0.5 3)"},
		{"POINTM(-1 2 3)", "POINT M (-1 2 3)"},
		{"POINT ZM (1 2 3 4)", "POINT ZM (1 2 3 4)"},
		{"SRID=4326;MULTIPOINT(1 2 3 4,5 6 7 8)", "MULTIPOINT ZM ((1 2 3 4),(5 6 7 8))"},
		{"GEOMETRYCOLLECTION(POINT EMPTY,POINT(1 2 3))", "GEOMETRYCOLLECTION Z (POINT Z EMPTY,POINT Z (1 2 3))"},
		{"GEOMETRYCOLLECTIONM(POINTM(1 2 3))", "GEOMETRYCOLLECTION M (POINT M (1 2 3))"},
		{"0101000020E6100000" + one + two, "POINT(1 2)"},
		{`\x0101000000` + one + two, "POINT(1 2)"},
		{"0020000001000010E63FF00000000000004000000000000000", "POINT(1 2)"},
		{"01010000A0E6100000" + one + two + three, "POINT Z (1 2 3)"},
		{"0101000040" + one + two + three, "POINT M (1 2 3)"},
		{"01E9030000" + one + two + three, "POINT Z (1 2 3)"},
		{"0101000000" + nan + nan, "POINT EMPTY"},
		{
			"0106000020E610000001000000" + "01030000000100000004000000" + one + one + two + one + two + two + one + one,
			"MULTIPOLYGON(((1 1,2 1,2 2,1 1)))",
		},
	} {
		if got := string(mustParse(t, c.text).AppendWKT(nil)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.text, got, c.want)
		}
	}
}

func TestUnreadableExtendedForms(t *testing.T) {
	for code, texts := range map[pgerr.Code][]string{
		pgerr.InvalidTextRepresentation: {
			"SRID=x;POINT(1 2)", "SRID=4326;", "LINESTRING(1 2,3 4 5)", "LINESTRING(1 2 3,4 5)", "POINT Z (1 2)",
			"POINT(1 2 3 4 5)", "010", "01", "0101000020", "0101000000" + one, "0101000000" + one + two + "00",
			"0102000000FFFFFFFF", "0107000000FFFFFFFF", "0163000000", "0101000080" + one + two + nan,
			"010400008001000000" + "0101000000" + one + two,
		},
		pgerr.FeatureNotSupported: {"CIRCULARSTRING(0 0,1 1,2 0)", "010800000000000000"},
		pgerr.StatementTooComplex: {strings.Repeat("010700000001000000", nesting.Ceiling+2)},
	} {
		for _, text := range texts {
			if _, err := Parse(text); !pgerr.Is(err, code) {
				t.Errorf("%.60s: got %v, want %s", text, err, code)
			}
		}
	}
}
