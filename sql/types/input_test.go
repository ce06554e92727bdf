package types

import (
	"testing"

	"github.com/freshetdb/freshet/sql/pgerr"
)

// FuzzInput gives every type the same bytes, as text and as binary. What a type accepts, it must
// print, store, and load again unchanged.
func FuzzInput(f *testing.F) {
	for _, seed := range []string{
		"1", "7770000000000", "2562047788:59:00", "-1.5e300", "NaN", `\x00ff`, "t", "2024-02-29 24:00:00.5+05:30 BC",
		"1 year -2 mons 3:04", "P1Y2DT3.5S", `{"a": [1, "\u00e9"]}`,
		`[0:1][2:2]={{"a\\"},{NULL}}`, "POLYGON((0 0, 1 0, 1 1, 0 0))", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
		"\x01{}",
		"\x00\x01\x00\x00\x00\x00\x00\x02\x00\x07", "\x7f\xff\xff\xff\xff\xff\xff\xfe",
		"\x00\x00\x00\x01\x00\x00\x00\x00\x00\x00\x00\x17\x00\x00\x00\x01\x00\x00\x00\x01\x00\x00\x00\x04\x00\x00\x00\x07",
	} {
		f.Add(seed)
	}
	storable := []*Type{
		Bool, Int2, Int4, Int8, Oid, Float4, Float8, Numeric, Text, Bpchar, Char, Name, Bytea, UUID, Date, Time,
		Timestamp, Timestamptz, Interval, JSON, JSONB, Geometry, mood,
	}
	f.Fuzz(func(t *testing.T, input string) {
		for _, scalar := range storable {
			for _, of := range []*Type{scalar, scalar.Array} {
				if CheckText(input) == nil {
					value, err := of.Parse(UTC, input)
					checkInput(t, of, value, err)
				}
				value, err := of.ParseBinary(UTC, []byte(input))
				checkInput(t, of, value, err)
			}
		}
	})
}

func checkInput(t *testing.T, of *Type, value Value, err error) {
	if err != nil {
		if pgerr.From(err).Code == pgerr.InternalError {
			t.Fatalf("%s: no SQLSTATE for %v", of, err)
		}
		return
	}
	text := of.Text(UTC, value)
	loaded, err := of.LoadStored(string(of.AppendStored(nil, value)))
	if err != nil || of.Text(UTC, loaded) != text {
		t.Fatalf("%s %.200q is not the same once stored: %v", of, text, err)
	}
	if _, err := of.Parse(UTC, text); err != nil {
		t.Fatalf("%s prints %.200q and cannot read it: %v", of, text, err)
	}
}
