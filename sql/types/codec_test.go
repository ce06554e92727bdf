package types

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/freshetdb/freshet/sql/types/decimal"
)

// sample draws values of one type. They often collide or lie at an edge, where the bugs are.
type sample struct {
	of   *Type
	draw func(r *rand.Rand) Value
}

var mood = NewEnum(70000, 70001, "mood", []Label{
	{Name: "sad", Order: -1}, {Name: "so so", Order: 1.5}, {Name: "happy", Order: 2},
})

func scalarSamples() []sample {
	return []sample{
		{Bool, func(r *rand.Rand) Value { return Of(r.IntN(2) == 0) }},
		{Int2, func(r *rand.Rand) Value { return Int(int16(drawInt(r))) }},
		{Int4, func(r *rand.Rand) Value { return Int(int32(drawInt(r))) }},
		{Int8, func(r *rand.Rand) Value { return Int(drawInt(r)) }},
		{Oid, func(r *rand.Rand) Value { return Int(uint32(drawInt(r))) }},
		{Float4, func(r *rand.Rand) Value { return Of(float64(float32(drawFloat(r)))) }},
		{Float8, func(r *rand.Rand) Value { return Of(drawFloat(r)) }},
		{Numeric, func(r *rand.Rand) Value { return Of(drawDecimal(r)) }},
		{Text, drawString("a", "b", "é", " ", "\x01", `"`, `\`, ",", "{", "NULL")},
		{Bpchar, drawString("a", " ", "\t")},
		{Bytea, drawString("\x00", "\x01", "\x02", "\xff", `\`)},
		{Char, func(r *rand.Rand) Value { return Of(CharOf(byte(r.Uint32()))) }},
		{UUID, func(r *rand.Rand) Value {
			return Of(string(appendBigEndian(appendBigEndian(nil, drawInt(r), 8), drawInt(r), 8)))
		}},
		{mood, func(r *rand.Rand) Value { return Of(pick(r, mood.Labels...).Order) }},
	}
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func drawInt(r *rand.Rand) int64 {
	return pick(r, int64(r.Uint64())>>r.IntN(64), 1<<r.IntN(64), -1<<r.IntN(64), smallIntLimit) + r.Int64N(3) - 1
}

func drawFloat(r *rand.Rand) float64 {
	ordinary := float64(drawInt(r)) * math.Pow10(r.IntN(60)-40)
	return pick(r, ordinary, ordinary, math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1),
		math.SmallestNonzeroFloat64)
}

func drawDecimal(r *rand.Rand) decimal.Decimal {
	large := new(big.Int).Mul(big.NewInt(drawInt(r)), big.NewInt(drawInt(r)))
	return pick(r,
		decimal.New(drawInt(r), r.IntN(24)), decimal.New(r.Int64N(41)-20, r.IntN(3)), decimal.FromBig(large,
			r.IntN(400)-200),
		pick(r, decimal.NaN, decimal.Inf(1), decimal.Inf(-1)))
}

func drawString(pieces ...string) func(*rand.Rand) Value {
	return func(r *rand.Rand) Value {
		var text strings.Builder
		for range r.IntN(4) {
			text.WriteString(pick(r, pieces...))
		}
		return Of(text.String())
	}
}

func (s sample) drawNullable(r *rand.Rand) Value { return pick(r, Null, s.draw(r), s.draw(r)) }

func arrayOf(elem sample) sample {
	return sample{elem.of.Array, func(r *rand.Rand) Value {
		a := &Array{Elem: elem.of}
		for range r.IntN(3) {
			a.Dims = append(a.Dims, Dim{Lower: pick(r, 1, 1, 0, -3), Len: 1 + r.IntN(2)})
		}
		count, _ := countValues(a.Dims)
		for range count {
			a.Values = append(a.Values, elem.drawNullable(r))
		}
		return Of(a)
	}}
}

func recordOf(fields ...sample) sample {
	return sample{Row, func(r *rand.Rand) Value {
		record := &Record{}
		for _, field := range fields {
			record.Fields = append(record.Fields, Field{Name: "f", Type: field.of})
			record.Values = append(record.Values, field.drawNullable(r))
		}
		return Of(record)
	}}
}

func forEverySample(t *testing.T, check func(t *testing.T, s sample, r *rand.Rand)) {
	var samples []sample
	for _, s := range scalarSamples() {
		samples = append(samples, s, arrayOf(s))
	}
	for _, s := range append(samples, recordOf(samples[0], samples[len(samples)-1], samples[len(samples)-2])) {
		t.Run(s.of.Name, func(t *testing.T) {
			r := rand.New(rand.NewPCG(1, uint64(s.of.OID)))
			for range 2000 {
				check(t, s, r)
			}
		})
	}
}

func TestFormsRoundTrip(t *testing.T) {
	forEverySample(t, func(t *testing.T, s sample, r *rand.Rand) {
		v := s.draw(r)
		text := s.of.Text(UTC, v)
		same := func(form string, back Value, err error) {
			if err != nil || s.of.Text(UTC, back) != text || s.of.Compare(v, back) != 0 {
				t.Fatalf("%s did not survive its %s form: %v", text, form, err)
			}
		}
		back, err := s.of.LoadStored(string(s.of.AppendStored(nil, v)))
		same("stored", back, err)
		if s.of != Row {
			back, err = s.of.Parse(UTC, text)
			same("text", back, err)
			back, err = s.of.ParseBinary(UTC, s.of.AppendBinary(UTC, nil, v))
			same("binary", back, err)
		}
	})
}

func TestKeysSortAsValues(t *testing.T) {
	forEverySample(t, func(t *testing.T, s sample, r *rand.Rand) {
		a, b := s.draw(r), s.draw(r)
		aKey, bKey := s.of.AppendKey(nil, a), s.of.AppendKey(nil, b)
		order := cmp.Compare(s.of.Compare(a, b), 0)
		if bytes.Compare(aKey, bKey) != order || order != 0 && bytes.HasPrefix(aKey, bKey) {
			t.Fatalf("%s and %s compare as %d, but have the keys %x and %x", s.of.Text(UTC, a), s.of.Text(UTC, b),
				order, aKey, bKey)
		}
	})
}

// A client's damaged binary value is refused, or else read as some value that can be written again.
func TestDamagedBinaryValues(t *testing.T) {
	forEverySample(t, func(t *testing.T, s sample, r *rand.Rand) {
		data := append(s.of.AppendBinary(UTC, nil, s.draw(r)), 0)
		data[r.IntN(len(data))] = pick[byte](r, 0, 1, 7, 0xff)
		data = data[:pick(r, len(data)-1, r.IntN(len(data)+1))]
		v, err := s.of.ParseBinary(UTC, data)
		if err != nil {
			return
		}
		if back, err := s.of.ParseBinary(UTC, s.of.AppendBinary(UTC, nil, v)); err != nil ||
			s.of.Compare(v, back) != 0 {
			t.Fatalf("%x was accepted, but is no proper value: %v", data, err)
		}
	})
}

// These bytes are on users' disks. A change that fails this test makes their data unreadable.
func TestReleasedFormats(t *testing.T) {
	for _, c := range []struct {
		of                *Type
		text, key, stored string
	}{
		{Bool, "t", "01", "01"},
		{Int4, "7", "1f", "07"},
		{Int8, "-300", "16fed4", "fed4"},
		{Int8, "40000", "e99c40", "009c40"},
		{Float8, "-1.5", "4007ffffffffffff", "bff8000000000000"},
		{Numeric, "12.50", "04820d3300", "0804e2"},
		{Numeric, "-0.001", "0281f4ff", "0d01"},
		{Numeric, "NaN", "06", "1a"},
		{Bpchar, "a ", "6100", "6120"},
		{Bytea, `\x000102`, "010101020200", "000102"},
		{mood, "happy", "c000000000000000", "4000000000000000"},
		{Int2.Array, "{1,NULL}", "01190200011a19", "020204020101"},
	} {
		v, err := c.of.Parse(UTC, c.text)
		if err != nil {
			t.Fatal(err)
		}
		key, stored := hex.EncodeToString(c.of.AppendKey(nil, v)), hex.EncodeToString(c.of.AppendStored(nil, v))
		if key != c.key || stored != c.stored {
			t.Errorf("%s %s has key %s and stored form %s, want %s and %s", c.of, c.text, key, stored, c.key, c.stored)
		}
	}
}

func TestEveryTypeHasItsForms(t *testing.T) {
	for _, builtin := range Builtins() {
		if builtin.forms.parse == nil {
			t.Errorf("%s has no codec", builtin)
		}
	}
}
