package mirror

import (
	"context"
	"slices"
	"sync"

	"github.com/freshetdb/freshet/sql/catalog"
)

// workers hands out the engines' workers, in the order in which they are asked for. A batch is
// loaded only while it has one, so the engines bound the memory and the processors that data
// streams take, however many there are.
type workers struct {
	mu   sync.Mutex
	busy map[catalog.OID]int
	// waiting has at most one request for each job.
	waiting []*workerRequest
}

type workerRequest struct {
	engines []engine
	granted chan engine
}

// acquire waits for a worker of one of the engines, which must then be released.
func (w *workers) acquire(ctx context.Context, engines []engine) (engine, error) {
	request := &workerRequest{engines, make(chan engine, 1)}
	w.update(func() { w.waiting = append(w.waiting, request) })
	select {
	case e := <-request.granted:
		return e, nil
	case <-ctx.Done():
	}
	w.update(func() {
		w.waiting = slices.DeleteFunc(w.waiting, func(r *workerRequest) bool { return r == request })
		if len(request.granted) > 0 {
			w.busy[(<-request.granted).ID]--
		}
	})
	return engine{}, ctx.Err()
}

func (w *workers) release(e engine) { w.update(func() { w.busy[e.ID]-- }) }

// update makes a change, and then grants the requests that it can.
func (w *workers) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.busy == nil {
		w.busy = map[catalog.OID]int{}
	}
	change()
	w.waiting = slices.DeleteFunc(w.waiting, func(request *workerRequest) bool {
		i := slices.IndexFunc(request.engines, func(e engine) bool { return w.busy[e.ID] < workersBySize[e.Size] })
		if i >= 0 {
			w.busy[request.engines[i].ID]++
			request.granted <- request.engines[i]
		}
		return i >= 0
	})
}
