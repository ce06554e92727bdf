package storage

import (
	"fmt"
	"strconv"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/freshetdb/freshet/storage/cache"
	"github.com/freshetdb/freshet/storage/kv"
)

// scanned is get by way of a scan, which never meets the record cache.
func scanned(t tester, v *View, space kv.SpaceID, key string) []string {
	return drain(t, v.Scan(space, kv.Span{Start: []byte(key), End: kv.KeyAfter([]byte(key))}, kv.Forward))
}

func gotten(t tester, v *View, space kv.SpaceID, key string) []string {
	if rec := get(t, v, space, key); rec != nil {
		return []string{key + "=" + string(rec.Value)}
	}
	return []string{}
}

func TestCachedRecordsAgreeWithPebbleInEveryView(t *testing.T) {
	s := open(t, Options{SpillBytes: 4 << 10})
	keys := rapid.SampledFrom([]string{"a", "b", "c"})
	rapid.Check(t, func(t *rapid.T) {
		space, views := s.NewSpace(), []*View{s.View()}
		write := func(work func(*Txn, []byte) error) func(*rapid.T) {
			return func(t *rapid.T) {
				mustCommit(t, s, func(txn *Txn) { must(t, work(txn, []byte(keys.Draw(t, "key")))) })
				views = append(views, s.View())
			}
		}
		put := func(txn *Txn, key []byte) error {
			width := rapid.SampledFrom([]int{1, 5, 100, cache.MaxRecordBytes}).Draw(t, "width")
			return txn.Put(space, key, fmt.Appendf(nil, "%*d", width, len(views)))
		}
		t.Repeat(map[string]func(*rapid.T){
			"put":    write(put),
			"delete": write(func(txn *Txn, key []byte) error { return txn.Delete(space, key) }),
			"retire": write(func(txn *Txn, _ []byte) error { txn.RetireSpace(space, 0); return nil }),
			"spill": write(func(txn *Txn, key []byte) error {
				must(t, txn.Put(space, []byte("large"), make([]byte, 8<<10)))
				return put(txn, key)
			}),
			"": func(t *rapid.T) {
				for _, v := range []*View{views[rapid.IntRange(0, len(views)-1).Draw(t, "view")], views[len(views)-1]} {
					key := keys.Draw(t, "read")
					equal(t, gotten(t, v, space, key), scanned(t, v, space, key))
				}
			},
		})
		for _, v := range views {
			v.Release()
		}
	})
}

func TestCachedRecordsAgreeWithPebbleDuringCommits(t *testing.T) {
	s := open(t, Options{})
	space, done := s.NewSpace(), make(chan struct{})
	var readers sync.WaitGroup
	for range 3 {
		readers.Go(func() {
			for {
				select {
				case <-done:
					return
				default:
				}
				v := s.View()
				got, want := fmt.Sprint(gotten(t, v, space, "k")), fmt.Sprint(scanned(t, v, space, "k"))
				if got != want {
					t.Errorf("at position %d got %s, want %s", v.Position(), got, want)
				}
				v.Release()
			}
		})
	}
	defer readers.Wait()
	defer close(done)
	for i := range 300 {
		mustCommit(t, s, func(txn *Txn) { must(t, txn.Put(space, []byte("k"), []byte(strconv.Itoa(i)))) })
	}
}
