package changelog

import (
	"slices"
	"sync"

	"github.com/freshetdb/freshet/storage/kv"
)

// StateChanges stands for the store's State in a call of Watch.
const StateChanges kv.LogID = 0

// Watchers is who wants to hear of commits to which logs. Its zero value is ready to use.
type Watchers struct {
	mu    sync.Mutex
	byLog map[kv.LogID][]*watcher
}

type watcher struct{ wake func() }

// Watch calls wake after each commit that adds to one of the logs has been published, until cancel is called. It runs
// in the committer, so it must not block: a send that may be dropped, on a channel with room for one, is typical.
// Watch first, then read, and no commit is missed.
func (wt *Watchers) Watch(wake func(), logs ...kv.LogID) (cancel func()) {
	w := &watcher{wake}
	logs = slices.Clone(logs)
	wt.mu.Lock()
	defer wt.mu.Unlock()
	if wt.byLog == nil {
		wt.byLog = map[kv.LogID][]*watcher{}
	}
	for _, log := range logs {
		wt.byLog[log] = append(slices.Clip(wt.byLog[log]), w)
	}
	return func() { wt.remove(w, logs) }
}

func (wt *Watchers) remove(w *watcher, logs []kv.LogID) {
	wt.mu.Lock()
	defer wt.mu.Unlock()
	for _, log := range logs {
		wt.byLog[log] = slices.DeleteFunc(slices.Clone(wt.byLog[log]), func(x *watcher) bool { return x == w })
		if len(wt.byLog[log]) == 0 {
			delete(wt.byLog, log)
		}
	}
}

// wake calls a log's watchers outside the mutex, which is safe since their list is never changed in place.
func (wt *Watchers) wake(log kv.LogID) {
	wt.mu.Lock()
	watchers := wt.byLog[log]
	wt.mu.Unlock()
	for _, w := range watchers {
		w.wake()
	}
}
