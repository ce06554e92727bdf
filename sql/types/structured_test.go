package types

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"testing"
)

// structuredTexts makes texts of the date, JSON and geometry types, from few enough parts that
// equal values turn up.
func structuredTexts(random *rand.Rand) map[*Type]func() string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	day := func() string { return pick("1999-12-31", "2000-01-01", "2024-02-29", "0044-03-15 BC", "20000-01-01") }
	clock := func() string { return pick("00:00", "12:00:00.5", "23:59:59.999999", "24:00") }
	timestamp := func() string { return pick("infinity", "-infinity", day(), day()+" "+clock()) }
	var document func(depth int) string
	document = func(depth int) string {
		if depth == 0 || random.IntN(3) == 0 {
			return pick("null", "true", "false", "1", "1.0", "-2e30", `""`, `"a"`, `"ab"`, "[]", "{}")
		}
		a, b := document(depth-1), document(depth-1)
		return pick("["+a+"]", "["+a+","+b+"]", `{"b":`+a+"}", `{"aa":`+a+"}", `{"aa":`+a+`,"b":`+b+"}")
	}
	return map[*Type]func() string{
		Date: timestamp, Time: clock, Timestamp: timestamp, Timestamptz: timestamp,
		JSONB: func() string { return document(2) },
		Interval: func() string {
			return pick("infinity", "-infinity",
				pick("", "1 mon ", "-1 mon ")+pick("", "30 days ", "-1 day ")+pick("0:00", "24:00", "-0:00:00.1"))
		},
		Geometry: func() string {
			return fmt.Sprintf(pick("POINT(%d 0.1)", "LINESTRING(0 0,%d 1)", "POLYGON((0 0,%d 1,-5 5,0 0))"),
				random.IntN(3))
		},
	}
}

func TestStructuredFormsAgree(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	texts := structuredTexts(random)
	for _, typ := range []*Type{Date, Time, Timestamp, Timestamptz, Interval, JSONB, Geometry} {
		must := func(v Value, err error) Value {
			t.Helper()
			if err != nil {
				t.Fatalf("%s: %v", typ, err)
			}
			return v
		}
		for range 2000 {
			a, b := must(typ.Parse(UTC, texts[typ]())), must(typ.Parse(UTC, texts[typ]()))
			text := typ.Text(UTC, a)
			for form, back := range map[string]Value{
				"text":   must(typ.Parse(UTC, text)),
				"binary": must(typ.ParseBinary(UTC, typ.AppendBinary(UTC, nil, a))),
				"stored": must(typ.LoadStored(string(typ.AppendStored(nil, a)))),
			} {
				if got := typ.Text(UTC, back); got != text {
					t.Fatalf("%s %s returns from its %s form as %s", typ, text, form, got)
				}
			}
			keyA, keyB, order := typ.AppendKey(nil, a), typ.AppendKey(nil, b), cmp.Compare(typ.Compare(a, b), 0)
			if bytes.Compare(keyA, keyB) != order || order != 0 && bytes.HasPrefix(keyA, keyB) {
				t.Fatalf("%s: the keys of %s and %s disagree with their order", typ, text, typ.Text(UTC, b))
			}
		}
	}
}

func TestAppendJSONAllocatesNothing(t *testing.T) {
	buf := make([]byte, 0, 256)
	for typ, want := range map[*Type]string{
		Int8: "7", Float8: `"NaN"`, Numeric: "1.50", Text: `"a"`, Timestamptz: `"2024-02-29T10:00:00.5+00:00"`,
		Interval: `"1 day"`,
	} {
		v := NewVector(typ)
		v.Reset(1)
		if err := v.Parse(UTC, 0, string(bytes.Trim([]byte(want), `"`))); err != nil {
			t.Fatal(err)
		}
		if n := testing.AllocsPerRun(10, func() { buf = v.AppendJSON(UTC, buf[:0], 0) }); n > 0 || string(buf) != want {
			t.Errorf("%s: got %s with %v allocations, want %s", typ, buf, n, want)
		}
	}
}
