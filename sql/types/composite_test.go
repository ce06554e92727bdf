package types

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"testing"
)

// testComposite has attributes of these ids. Each is a text, but for the second, which is an array of a domain.
func testComposite(ids ...int) *Type {
	var fields []Field
	var attributes []Attribute
	for _, id := range ids {
		field := Field{Name: fmt.Sprint("a", id), Type: Text}
		if id == 2 {
			field.Type = NewDomain(20002, 20003, "word", Text, NoMod).Array
		}
		fields, attributes = append(fields, field), append(attributes, Attribute{ID: id, Mod: NoMod})
	}
	return NewComposite(20000, 20001, "sample", fields, attributes)
}

func randomRecord(random *rand.Rand, typ *Type) Value {
	awkward := []Value{Null, Null, Of(""), Of("a"), Of(`"\`), Of(" (,) "), Of("{NULL}")}
	values := make([]Value, len(typ.Fields))
	for i, field := range typ.Fields {
		values[i] = awkward[random.IntN(len(awkward))]
		if field.Type.Elem != nil && random.IntN(3) > 0 {
			values[i] = Of(NewArray(field.Type.Elem, []Value{values[i]}))
		} else if field.Type.Elem != nil {
			values[i] = Null
		}
	}
	return typ.NewRecord(values)
}

func TestCompositeFormsAgree(t *testing.T) {
	random, typ := rand.New(rand.NewPCG(3, 4)), testComposite(1, 2, 4)
	must := func(v Value, err error) Value {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
	for range 2000 {
		a, b := randomRecord(random, typ), randomRecord(random, typ)
		text := typ.Text(UTC, a)
		wrapped := Of(&Record{Fields: []Field{{"f", typ}}, Values: []Value{a}})
		for form, back := range map[string]Value{
			"text":      must(typ.Parse(UTC, text)),
			"binary":    must(typ.ParseBinary(UTC, typ.AppendBinary(UTC, nil, a))),
			"stored":    must(typ.LoadStored(string(typ.AppendStored(nil, a)))),
			"described": As[*Record](must(Row.LoadStored(string(Row.AppendStored(nil, wrapped))))).Values[0],
		} {
			if got := typ.Text(UTC, back); got != text {
				t.Fatalf("%s returns from its %s form as %s", text, form, got)
			}
		}
		keyA, keyB, order := typ.AppendKey(nil, a), typ.AppendKey(nil, b), cmp.Compare(typ.Compare(a, b), 0)
		if bytes.Compare(keyA, keyB) != order || order != 0 && bytes.HasPrefix(keyA, keyB) {
			t.Fatalf("the keys of %s and %s disagree with their order", text, typ.Text(UTC, b))
		}
	}
}

func TestStoredCompositesOutliveChangesOfTheirType(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	before, grown, shrunk := testComposite(1, 2, 3), testComposite(1, 2, 3, 4), testComposite(1, 3)
	for range 500 {
		value := randomRecord(random, before)
		fields, stored := As[*Record](value).Values, string(before.AppendStored(nil, value))
		longer, err := grown.LoadStored(stored)
		if err != nil || !bytes.Equal(grown.AppendKey(nil, longer), before.AppendKey(nil, value)) {
			t.Fatalf("an added attribute changes the key of %s: %v", before.Text(UTC, value), err)
		}
		shorter, err := shrunk.LoadStored(stored)
		if err != nil || shrunk.Compare(shorter, shrunk.NewRecord([]Value{fields[0], fields[2]})) != 0 {
			t.Fatalf("a dropped attribute garbles %s: %v", before.Text(UTC, value), err)
		}
	}
}
