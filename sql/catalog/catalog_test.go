package catalog

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"pgregory.net/rapid"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
)

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openStore(t rapid.TB, fs vfs.FS) *storage.Store {
	store, err := storage.Open("data", storage.Options{FS: fs, CacheBytes: 1 << 20})
	must(t, err)
	must(t, Open(context.Background(), store, nil, func(string) Definition { return nil }))
	return store
}

// transaction is a draft with a transaction of its own.
type transaction struct {
	*Draft
	txn *storage.Txn
}

func begin(store *storage.Store) *transaction {
	tx := &transaction{txn: store.Begin(storage.TxnOptions{})}
	tx.Draft = NewDraft(store, tx)
	return tx
}

func (*transaction) Context() context.Context { return context.Background() }

func (tx *transaction) Txn() *storage.Txn { return tx.txn }

func (tx *transaction) commit(t rapid.TB) {
	must(t, tx.Prepare())
	_, err := tx.txn.Commit()
	must(t, err)
}

func newTable(id, schema OID, name string) *Relation {
	table := &Relation{Header: Header{ID: id, Parent: schema, Name: name, Owner: BootstrapRole}, Form: &Table{}}
	table.AddColumn(Column{Name: "a", Type: types.Int4})
	return table
}

func namesIn(c *Catalog, schema OID) (names []string) {
	for table := range c.Relations(schema) {
		names = append(names, fmt.Sprint(table.Name, table.ID))
	}
	return names
}

// After any series of changes and rollbacks, the draft, the published catalog and the stored one
// must all agree with a plain map.
func TestDraftMatchesAModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		fs := vfs.NewMem()
		store := openStore(t, fs)
		defer func() { must(t, store.Close()) }()
		original, tx := Latest(store), begin(store)
		defer tx.txn.Rollback()
		models := [][4]string{{}} // the name of each table, after each change
		for range rapid.IntRange(0, 30).Draw(t, "steps") {
			model, i := models[len(models)-1], rapid.IntRange(0, 3).Draw(t, "table")
			switch name := rapid.SampledFrom([]string{"a", "b", "c", "drop", "undo"}).Draw(t, "name"); {
			case name == "undo":
				models = models[:rapid.IntRange(1, len(models)).Draw(t, "kept")]
				tx.RollbackTo(len(models) - 1)
			case name == "drop" && model[i] != "":
				must(t, tx.Remove(FirstUserID+OID(i)))
				model[i] = ""
				models = append(models, model)
			case model[i] != name && slices.Contains(model[:], name):
				if err := tx.Put(newTable(FirstUserID+OID(i), bootstrapSchema, name)); !pgerr.Is(err,
					pgerr.DuplicateTable) {
					t.Fatalf("a second table took the name %s: %v", name, err)
				}
			default:
				must(t, tx.Put(newTable(FirstUserID+OID(i), bootstrapSchema, name)))
				model[i] = name
				models = append(models, model)
			}
		}
		var want []string
		for i, name := range models[len(models)-1] {
			if name != "" {
				want = append(want, fmt.Sprint(name, FirstUserID+OID(i)))
			}
		}
		slices.Sort(want)
		versions := map[string]*Catalog{"draft": tx.Catalog()}
		tx.commit(t)
		versions["published"] = Latest(store)
		must(t, store.Close())
		store = openStore(t, fs)
		versions["stored"] = Latest(store)
		for label, c := range versions {
			if got := namesIn(c, bootstrapSchema); !slices.Equal(got, want) {
				t.Errorf("the %s catalog has %v, want %v", label, got, want)
			}
		}
		if got := namesIn(original, bootstrapSchema); got != nil {
			t.Errorf("an old version gained %v", got)
		}
	})
}

func TestDraftsAreRebasedAndStaleCopiesRefused(t *testing.T) {
	store := openStore(t, vfs.NewMem())
	defer func() { must(t, store.Close()) }()
	early, late := begin(store), begin(store)
	defer late.txn.Rollback()
	stale := Clone(late.Catalog().Role(BootstrapRole))
	must(t, late.Put(newTable(FirstUserID, bootstrapSchema, "late")))

	role, err := Edit[*Role](early.Draft, BootstrapRole)
	must(t, err)
	role.Comment = "changed"
	must(t, early.Put(role))
	early.commit(t)

	if err := late.Put(stale); !pgerr.Is(err, pgerr.SerializationFailure) {
		t.Errorf("putting a stale copy gave %v", err)
	}
	late.commit(t)
	if c := Latest(store); c.Role(BootstrapRole).Comment != "changed" || c.Relation(FirstUserID) == nil {
		t.Error("one commit undid the other")
	}
}
