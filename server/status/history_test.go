package status

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/freshetdb/freshet/streams/pipeline"
)

// The history skips idle ticks and drops old samples. Its plots must be those of a full record.
func TestPlotsEqualThoseOfAFullRecord(t *testing.T) {
	for seed := range uint64(20) {
		var (
			h                 history
			c                 = &pipeline.Vertex{}
			wantRate, wantLag plot
		)
		random := rand.New(rand.NewPCG(seed, 0))
		h.record(0, []*pipeline.Vertex{c})
		for now := tick(1); now < 4*plotPoints; now++ {
			before := c.Handled
			if c.Backlog > 0 {
				c.Lag += tickLength
			}
			if random.Uint64N(20) > seed {
				h.pass(now)
			} else {
				c.Handled, c.Backlog = c.Handled+random.Int64N(3), random.Int64N(2)
				c.Lag = time.Duration(c.Backlog*random.Int64N(100)) * time.Second
				h.record(now, []*pipeline.Vertex{c})
			}
			wantRate = append(wantRate, float64(c.Handled-before)/tickLength.Seconds())
			wantLag = append(wantLag, c.Lag.Seconds())
			from := max(len(wantRate)-plotPoints, 0)
			if rate, lag := h.plots(c.ID); !slices.Equal(rate, wantRate[from:]) ||
				!slices.Equal(lag, wantLag[from:]) {
				t.Fatalf("seed %d, tick %d:\nrate %v\nwant %v\nlag  %v\nwant %v", seed, now, rate, wantRate[from:],
					lag, wantLag[from:])
			}
			if n := len(h.series[c.ID]); n > plotPoints+1 {
				t.Fatalf("seed %d: %d samples are kept", seed, n)
			}
		}
		h.record(4*plotPoints, nil)
		if len(h.series) != 0 {
			t.Error("a consumer that has gone is remembered")
		}
	}
}

func TestAClockThatIsSetBack(t *testing.T) {
	var h history
	for i, now := range []tick{100, 101, 102, 50, 51} {
		h.record(now, []*pipeline.Vertex{{Standing: pipeline.Standing{Handled: int64(10 * i)}}})
	}
	if rate, _ := h.plots(0); !slices.Equal(rate, plot{2}) {
		t.Errorf("the rate is %v", rate)
	}
}

func TestFormats(t *testing.T) {
	for _, c := range [][2]string{
		{formatCount(999), "999"}, {formatCount(1_002_030), "1,002,030"}, {formatRate(0), "0/s"},
		{formatRate(0.2), "0.2/s"},
		{formatRate(1234.6), "1,235/s"}, {formatSize(1023), "1023 B"}, {formatSize(3 << 19), "1.5 MiB"},
		{formatSize(1<<63 - 1), "8.0 EiB"},
		{formatDuration(-time.Second), "0 s"}, {formatDuration(61 * time.Second), "1 min 1 s"},
		{formatDuration(49 * time.Hour), "2 d 1 h"},
		{plot{0, 0, 0, 4, 2}.Area(), "55,100 57,100 58,0 59,50 59,100 55,100"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
