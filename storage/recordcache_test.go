package storage

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

// scanned is get by way of a scan, which never meets the record cache.
func scanned(t tester, v *View, space SpaceID, key string) []string {
	return drain(t, v.Scan(space, Span{[]byte(key), KeyAfter([]byte(key))}, Forward))
}

func gotten(t tester, v *View, space SpaceID, key string) []string {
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
				commit(t, s, func(txn *Txn) { must(t, work(txn, []byte(keys.Draw(t, "key")))) })
				views = append(views, s.View())
			}
		}
		put := func(txn *Txn, key []byte) error {
			width := rapid.SampledFrom([]int{1, 5, 100, maxCachedRecord}).Draw(t, "width")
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
				if got, want := fmt.Sprint(gotten(t, v, space, "k")), fmt.Sprint(scanned(t, v, space, "k")); got != want {
					t.Errorf("at position %d got %s, want %s", v.position, got, want)
				}
				v.Release()
			}
		})
	}
	defer readers.Wait()
	defer close(done)
	for i := range 300 {
		commit(t, s, func(txn *Txn) { must(t, txn.Put(space, []byte("k"), []byte(strconv.Itoa(i)))) })
	}
}

func TestAFullRecordCacheKeepsToItsBudgetAndForgetsNoWrite(t *testing.T) {
	const budget, keys = 1 << 20, 20_000
	c, random := newRecordCache(budget), rand.New(rand.NewPCG(1, 2))
	newest, hits := map[string][]byte{}, 0
	for at := range Position(10 * keys) {
		key := fmt.Append(nil, random.IntN(keys))
		shard, hash := c.locate(key)
		if stored, found := shard.find(hash, key, at); found {
			hits++
			equal(t, stored, newest[string(key)])
		} else if stored = newest[string(key)]; stored != nil {
			shard.offer(hash, key, stored, at)
		}
		if random.IntN(2) == 0 {
			newest[string(key)] = fmt.Appendf(nil, "%*d", random.IntN(300), at)
			c.write(key, newest[string(key)], at)
		}
	}
	used := 0
	for i := range c.shards {
		used += cap(c.shards[i].data) + len(c.shards[i].records)*cachedRecordBytes
	}
	equal(t, used <= budget, true)
	equal(t, hits > keys/2, true)
}
