package row

import (
	"bytes"
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
)

func anyValue(t *rapid.T, of *types.Type) types.Value {
	switch {
	case rapid.IntRange(0, 5).Draw(t, "null") == 0:
		return types.Null
	case of == types.Int8:
		return types.Int(rapid.Int64().Draw(t, "integer"))
	}
	return types.Of(rapid.StringMatching(`[\x00\x01a]{0,3}(x{130})?`).Draw(t, "text"))
}

var anyType = rapid.SampledFrom([]*types.Type{types.Int8, types.Text})

func TestRowsSurviveAddedAndDroppedColumns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		table := &catalog.Relation{}
		var vectors []*types.Vector
		var want []types.Value
		add := func() (*types.Type, types.Value) {
			table.LastColumn += catalog.ColumnID(rapid.IntRange(1, 2).Draw(t, "id step"))
			of := anyType.Draw(t, "type")
			table.Columns = append(table.Columns, catalog.Column{ID: table.LastColumn, Type: of})
			want = append(want, anyValue(t, of))
			return of, want[len(want)-1]
		}
		for range rapid.IntRange(1, 5).Draw(t, "columns") {
			of, value := add()
			vectors = append(vectors, types.NewVector(of))
			vectors[len(vectors)-1].Append(value)
		}
		stored := Append(nil, table, vectors, 0)
		if of, missing := add(); !missing.IsNull() {
			table.Columns[len(vectors)].Missing = of.AppendStored([]byte{}, missing)
		}

		positions := rapid.SliceOfN(rapid.IntRange(0, len(want)-1), 1, 6).Draw(t, "chosen")
		var ids []catalog.ColumnID
		for _, p := range positions {
			ids = append(ids, table.Columns[p].ID)
		}
		d := NewDecoder(table, ids)
		decoded := d.NewVectors()
		values, err := d.Values(nil, stored)
		if err = cmp.Or(err, d.Append(decoded, stored)); err != nil {
			t.Fatal(err)
		}
		clear(stored)
		for i, p := range positions {
			if values[i] != want[p] || decoded[i].Get(0) != want[p] {
				t.Fatalf("column %d: got %v and %v, want %v", p, values[i], decoded[i].Get(0), want[p])
			}
		}
	})
}

func TestMalformedRow(t *testing.T) {
	d := NewDecoder(&catalog.Relation{Columns: []catalog.Column{{ID: 1, Type: types.Text}}}, nil)
	for _, stored := range [][]byte{{3, 'a'}, {0x80}} {
		if _, err := d.Values(nil, stored); err == nil {
			t.Errorf("decoded %x", stored)
		}
	}
}

func TestKeysSortAndSpansSelectAsValuesDo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key := catalog.IndexKey{
			Descending: rapid.Bool().Draw(t, "desc"), NullsFirst: rapid.Bool().Draw(t, "nulls first"),
		}
		of, prefix := anyType.Draw(t, "type"), []byte{markValue, 0xff}
		encode := func(v types.Value) []byte { return append(AppendKey(slices.Clone(prefix), key, of, v), 0xff) }
		a, b, c := anyValue(t, of), anyValue(t, of), anyValue(t, of)

		got := bytes.Compare(encode(a), encode(b))
		switch {
		case a.IsNull() && b.IsNull():
		case a.IsNull() || b.IsNull():
			if got < 0 != (a.IsNull() == key.NullsFirst) {
				t.Fatal("NULL is at the wrong end")
			}
		case key.Descending && got != of.Compare(b, a), !key.Descending && got != of.Compare(a, b):
			t.Fatalf("keys compare as %d", got)
		}

		within := true
		bound := func(v types.Value, side int) *Bound {
			if v.IsNull() {
				return nil
			}
			inclusive := rapid.Bool().Draw(t, "inclusive")
			within = within && !a.IsNull() && (of.Compare(a, v) == side || inclusive && of.Compare(a, v) == 0)
			return &Bound{v, inclusive}
		}
		if span := KeySpan(prefix, key, of, bound(b, 1), bound(c, -1)); span.Contains(encode(a)) != within {
			t.Fatalf("span %x should hold the value: %v", span, within)
		}
	})
}
