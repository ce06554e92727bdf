package status

import (
	"slices"
	"sync"
	"time"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/streams/pipeline"
)

// A plot has a point for each of the last few ticks.
const (
	tickLength = 5 * time.Second
	plotPoints = 60
)

// tick numbers the stretches of tickLength since 1970.
type tick int64

func tickAt(t time.Time) tick { return tick(t.UnixNano() / int64(tickLength)) }

func (t tick) start() time.Time { return time.Unix(0, int64(t)*int64(tickLength)) }

// sample is how a consumer stood from one tick until its next sample.
type sample struct {
	tick    tick
	handled int64
	behind  bool
	lag     time.Duration
}

// history is the recent past of each consumer. A sample holds until the next, and a lag grows by
// itself, so a tick in which nothing has happened needs no record.
type history struct {
	mu     sync.Mutex
	latest tick
	// series have at most one sample for each tick of a plot, and one before those.
	series map[catalog.OID][]sample
}

// record notes how all consumers stand, and forgets those that have gone.
func (h *history) record(now tick, consumers []*pipeline.Vertex) {
	h.mu.Lock()
	defer h.mu.Unlock()
	series := make(map[catalog.OID][]sample, len(consumers))
	for _, c := range consumers {
		past := h.series[c.ID]
		if past == nil && h.series != nil {
			past = []sample{{tick: now - 1}} // it is new, so all that it has handled counts
		}
		series[c.ID] = extend(past, sample{now, c.Handled, c.Backlog > 0 || c.Lag > 0, c.Lag})
	}
	h.latest, h.series = now, series
}

// pass notes that nothing has happened since the last record.
func (h *history) pass(now tick) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.latest = now
}

func extend(series []sample, next sample) []sample {
	// A clock that has been set back undoes what it had dated later.
	series = slices.DeleteFunc(series, func(s sample) bool { return s.tick >= next.tick })
	if n := len(series); n == 0 || next.behind || series[n-1].behind || next.handled != series[n-1].handled {
		series = append(series, next)
	}
	for len(series) > 1 && series[1].tick <= next.tick-plotPoints {
		series = series[1:]
	}
	return series
}

// plots gives a consumer's rate a second and its lag in seconds, as far back as they are known.
func (h *history) plots(of catalog.OID) (rate, lag plot) {
	h.mu.Lock()
	defer h.mu.Unlock()
	series := h.series[of]
	if len(series) == 0 {
		return nil, nil
	}
	first := max(series[0].tick, h.latest-plotPoints)
	var before sample
	for t := first; t <= h.latest; t++ {
		for len(series) > 1 && series[1].tick <= t {
			series = series[1:]
		}
		now := series[0]
		if now.behind {
			now.lag += time.Duration(t-now.tick) * tickLength
		}
		if t > first {
			// The count falls when it starts again.
			rate = append(rate, float64(max(now.handled-before.handled, 0))/tickLength.Seconds())
			lag = append(lag, now.lag.Seconds())
		}
		before = now
	}
	return rate, lag
}
