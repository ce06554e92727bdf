package inverted

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
)

func never() error { return nil }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// drawTerm gives some terms often and most seldom, so that postings take both forms.
func drawTerm(r *rand.Rand) string { return fmt.Sprint(r.IntN(1 + r.IntN(1+r.IntN(200)))) }

func drawTerms(r *rand.Rand) *Terms {
	terms := new(Terms)
	for range r.IntN(8) {
		terms.Add(drawTerm(r))
	}
	return terms
}

// drawQuery also gives the test that a query stands for.
func drawQuery(r *rand.Rand, depth int) (Query, func(terms []string) bool) {
	term := drawTerm(r)
	switch choice := r.IntN(5); {
	case choice == 0:
		return Prefix(term), func(terms []string) bool {
			return slices.ContainsFunc(terms, func(own string) bool { return strings.HasPrefix(own[1:], term) })
		}
	case choice == 1 || depth == 0:
		return Term(term), func(terms []string) bool { return slices.Contains(terms, "\x00"+term) }
	}
	parts := make([]Query, 1+r.IntN(6))
	tests := make([]func([]string) bool, len(parts))
	for i := range parts {
		parts[i], tests[i] = drawQuery(r, depth-1)
	}
	need := 1 + r.IntN(len(parts))
	return AtLeast(need, parts...), func(terms []string) bool {
		fails := func(test func([]string) bool) bool { return !test(terms) }
		return len(slices.DeleteFunc(slices.Clone(tests), fails)) >= need
	}
}

// model is an index of several segments, with void and loose rows, beside what it should hold.
type model struct {
	txn   *storage.Txn
	space kv.SpaceID
	rows  map[string][]string
}

func drawModel(t *testing.T, r *rand.Rand) model {
	store, err := storage.Open("data", storage.Options{FS: vfs.NewMem()})
	must(t, err)
	m := model{txn: store.Begin(storage.TxnOptions{}), rows: map[string][]string{}}
	t.Cleanup(func() {
		m.txn.Rollback()
		must(t, store.Close())
	})
	m.space = m.txn.NewSpace()
	packer := NewPacker(func(key, value []byte) error { return m.txn.Put(m.space, key, value) })
	defer packer.Close()
	for n := range 900 {
		key, terms := fmt.Sprintf("%04d", n), drawTerms(r)
		must(t, packer.Add([]byte(key), terms))
		if m.rows[key] = terms.List(); n%400 == 399 {
			must(t, packer.endSegment())
		}
	}
	must(t, packer.Finish())
	for _, n := range r.Perm(1000)[:300] {
		key := fmt.Sprintf("%04d", n)
		must(t, m.txn.Put(m.space, VoidKey(nil, []byte(key)), nil))
		m.rows[key] = drawTerms(r).List()
		for _, term := range m.rows[key] {
			must(t, m.txn.Put(m.space, LooseKey(nil, term, []byte(key)), nil))
		}
	}
	return m
}

func TestASearchFindsWhatATestOfEachRowDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	m, total := drawModel(t, r), 0
	for range 150 {
		query, test := drawQuery(r, 3)
		matches, err := Search(m.txn, m.space, query.OfKey(0), never, func(int) error { return nil })
		must(t, err)
		var found []string
		for key, err := matches.Next(); key != nil || err != nil; key, err = matches.Next() {
			must(t, err)
			found = append(found, string(key))
		}
		matches.Close()
		slices.Sort(found)
		want := slices.DeleteFunc(slices.Sorted(maps.Keys(m.rows)), func(key string) bool { return !test(m.rows[key]) })
		if total += len(found); !slices.Equal(found, want) || !query.Exact() {
			t.Fatalf("%+v finds %v, want %v", query, found, want)
		}
	}
	if total == 0 {
		t.Fatal("no query found a row")
	}
}

func TestAnAuditNamesJustTheRowsThatDiffer(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	m := drawModel(t, r)
	changed, named := map[string]bool{}, map[string]bool{}
	for _, key := range slices.Sorted(maps.Keys(m.rows)) {
		if terms := drawTerms(r).List(); r.IntN(10) == 0 && !slices.Equal(terms, m.rows[key]) {
			if m.rows[key], changed[key] = terms, true; len(terms) == 0 {
				delete(m.rows, key)
			}
		}
	}
	audit, err := NewAudit(m.txn, m.space, never, func(_, key []byte) error { named[string(key)] = true; return nil })
	must(t, err)
	defer audit.Close()
	for _, key := range slices.Sorted(maps.Keys(m.rows)) {
		holds, err := audit.Holds([]byte(key), m.rows[key])
		if must(t, err); !holds {
			named[key] = true
		}
	}
	must(t, audit.End(func(key []byte) ([]string, error) { return m.rows[string(key)], nil }))
	if !maps.Equal(named, changed) {
		t.Errorf("named %v, want %v", slices.Sorted(maps.Keys(named)), slices.Sorted(maps.Keys(changed)))
	}
}
