// Package typetest holds a type's codec to the contract of [types.Codec], on seeded random values.
package typetest

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"testing"

	"github.com/freshetdb/freshet/sql/types"
)

const samples = 150

// Check reads the texts that draw gives, which should often collide or lie at an edge. Each value must survive
// every form, and the keys of each pair must agree with their order.
func Check(t *testing.T, of *types.Type, draw func(r *rand.Rand) string) {
	t.Helper()
	r := rand.New(rand.NewPCG(1, uint64(of.OID)))
	values := make([]types.Value, samples)
	for i := range values {
		text := draw(r)
		v, err := of.Parse(types.UTC, text)
		if err != nil {
			t.Fatalf("%s %q: %v", of, text, err)
		}
		values[i] = v
		checkForms(t, of, v)
		checkDamagedBinary(r, of, v)
	}
	if !of.Ordered() {
		return
	}
	for _, a := range values {
		for _, b := range values {
			checkKeys(t, of, a, b)
		}
	}
}

func checkForms(t *testing.T, of *types.Type, v types.Value) {
	t.Helper()
	text := of.Text(types.UTC, v)
	check := func(form string, back types.Value, err error) {
		if err != nil {
			t.Fatalf("%s %q through its %s form: %v", of, text, form, err)
		}
		if got := of.Text(types.UTC, back); got != text || of.Ordered() && of.Compare(v, back) != 0 {
			t.Fatalf("%s %q comes back from its %s form as %q", of, text, form, got)
		}
	}
	back, err := of.Parse(types.UTC, text)
	check("text", back, err)
	back, err = of.ParseBinary(types.UTC, of.AppendBinary(types.UTC, nil, v))
	check("binary", back, err)
	back, err = of.LoadStored(string(of.AppendStored(nil, v)))
	check("stored", back, err)
}

// checkDamagedBinary fails by a panic: what a client sends is either refused, or a value that can be printed.
func checkDamagedBinary(r *rand.Rand, of *types.Type, v types.Value) {
	data := of.AppendBinary(types.UTC, nil, v)
	if len(data) == 0 {
		return
	}
	cut := data[:r.IntN(len(data))]
	data[r.IntN(len(data))] = byte(r.Uint32())
	for _, damaged := range [][]byte{cut, data} {
		if read, err := of.ParseBinary(types.UTC, damaged); err == nil {
			of.Text(types.UTC, read)
		}
	}
}

func checkKeys(t *testing.T, of *types.Type, a, b types.Value) {
	t.Helper()
	order, keyA, keyB := cmp.Compare(of.Compare(a, b), 0), of.AppendKey(nil, a), of.AppendKey(nil, b)
	if bytes.Compare(keyA, keyB) != order || order != 0 && bytes.HasPrefix(keyA, keyB) ||
		of.Rep == types.RepInt && cmp.Compare(a.Int(), b.Int()) != order {
		t.Fatalf("%s %q and %q compare as %d, and have the keys %x and %x",
			of, of.Text(types.UTC, a), of.Text(types.UTC, b), order, keyA, keyB)
	}
}
