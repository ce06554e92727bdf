package mirror

import (
	"context"
	"testing"
	"testing/synctest"
)

func TestAnEngineLoadsAsManyBatchesAsItHasWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pool workers
		engines := []engine{{ID: 1, Size: "HIGHMEM_X64_S"}, {ID: 2, Size: "HIGHMEM_X64_M"}}
		ctx, cancel := context.WithCancel(t.Context())
		granted := make(chan engine, 9)
		for range cap(granted) {
			go func() {
				if e, err := pool.acquire(ctx, engines); err == nil {
					granted <- e
				}
			}()
		}
		expect := func(want int) {
			t.Helper()
			synctest.Wait()
			if len(granted) != want {
				t.Fatalf("%d workers are out, want %d", len(granted), want)
			}
		}
		expect(2 + 4)
		pool.release(<-granted)
		expect(2 + 4)
		cancel()
		expect(2 + 4)
		pool.release(<-granted)
		expect(2 + 3)
	})
}
