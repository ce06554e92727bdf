package cache

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/freshetdb/freshet/storage/kv"
)

func TestAFullRecordCacheKeepsToItsBudgetAndForgetsNoWrite(t *testing.T) {
	const budget, keys = 1 << 20, 20_000
	c, random := New(budget), rand.New(rand.NewPCG(1, 2))
	newest, hits := map[string][]byte{}, 0
	for at := range kv.Position(10 * keys) {
		key := fmt.Append(nil, random.IntN(keys))
		shard, hash := c.locate(key)
		if stored, found := shard.find(hash, key, at); found {
			hits++
			if !bytes.Equal(stored, newest[string(key)]) {
				t.Fatalf("key %s has %q, and not %q", key, stored, newest[string(key)])
			}
		} else if stored = newest[string(key)]; stored != nil {
			shard.offer(hash, key, stored, at)
		}
		if random.IntN(2) == 0 {
			newest[string(key)] = fmt.Appendf(nil, "%*d", random.IntN(300), at)
			c.Write(key, newest[string(key)], at)
		}
	}
	used := 0
	for i := range c.shards {
		used += cap(c.shards[i].data) + len(c.shards[i].records)*cachedRecordBytes
	}
	if used > budget || hits <= keys/2 {
		t.Errorf("%d bytes gave %d hits", used, hits)
	}
}
