package follow

import (
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/sql/types/calendar"
)

// Clock is the time that schedules and back-off go by. It must agree with the clock that gives
// commits their time.
type Clock interface {
	Now() time.Time
	// At calls f once the time is t or later, unless stop is called first. f must not block.
	At(t time.Time, f func()) (stop func())
}

// SystemClock is the real time.
type SystemClock struct{}

// Now implements Clock.
func (SystemClock) Now() time.Time { return time.Now() }

// At implements Clock.
func (SystemClock) At(t time.Time, f func()) (stop func()) {
	timer := time.AfterFunc(time.Until(t), f)
	return func() { timer.Stop() }
}

// Schedule is the ticks of REFRESH EVERY. They are a function of the first tick alone, so they
// neither drift nor move on a restart. It is stored in descriptors.
type Schedule struct {
	First time.Time     `json:"first"`
	Every time.Duration `json:"every_ns"`
}

// NewSchedule reads a REFRESH EVERY clause, in the session's time zone.
func NewSchedule(env types.Env, refresh syntax.Refresh, now time.Time) (*Schedule, error) {
	first := now.Add(refresh.Every)
	if refresh.StartingAt != "" {
		instant, err := calendar.ParseInstant(refresh.StartingAt, env)
		if err != nil {
			return nil, err
		}
		first = calendar.ToTime(instant)
		if !calendar.IsFinite(instant) || first.UTC().Year() < 1 || first.UTC().Year() > 9999 {
			return nil, pgerr.New(pgerr.DatetimeFieldOverflow, "STARTING AT must lie between the years 1 and 9999")
		}
	}
	return &Schedule{First: first.UTC().Truncate(time.Microsecond), Every: refresh.Every}, nil
}

// SQL writes the schedule as what follows REFRESH, with its first tick if anchored.
func (s Schedule) SQL(anchored bool) string {
	amount, unit := s.Every.Seconds(), "SECOND"
	for _, larger := range []struct {
		name   string
		length time.Duration
	}{{"MINUTE", time.Minute}, {"HOUR", time.Hour}, {"DAY", 24 * time.Hour}} {
		if s.Every%larger.length == 0 {
			amount, unit = float64(s.Every/larger.length), larger.name
		}
	}
	if amount != 1 {
		unit += "S"
	}
	text := "EVERY " + strconv.FormatFloat(amount, 'f', -1, 64) + " " + unit
	if anchored {
		text += " STARTING AT '" + s.First.UTC().Format("2006-01-02 15:04:05.999999-07") + "'"
	}
	return text
}

// Latest returns the last tick at or before t. It reports false before the first.
func (s Schedule) Latest(t time.Time) (time.Time, bool) {
	if t.Before(s.First) {
		return time.Time{}, false
	}
	// Microseconds, since a Duration spans only 292 years and the first tick may be older.
	first, every := s.First.UnixMicro(), max(s.Every.Microseconds(), 1)
	return time.UnixMicro(first + (t.UnixMicro()-first)/every*every), true
}

// Next returns the first tick after t.
func (s Schedule) Next(t time.Time) time.Time {
	latest, started := s.Latest(t)
	if !started {
		return s.First
	}
	return latest.Add(s.Every.Truncate(time.Microsecond))
}

const (
	minBackoff = 100 * time.Millisecond
	maxBackoff = 30 * time.Second
)

// Interrupted reports whether a worker's transaction failed through no fault of its own: it was cancelled, or gave
// way to a client.
func Interrupted(err error) bool {
	return pgerr.Is(err, pgerr.QueryCanceled) || pgerr.Is(err, pgerr.DeadlockDetected)
}

// Backoff is the pause after some failures in a row. It doubles from 100 ms to 30 s, with jitter so
// that the consumers of one outage do not all return at once.
func Backoff(failures int) time.Duration {
	shortest := min(minBackoff<<min(max(failures-1, 0), 16), maxBackoff*2/3)
	return shortest + rand.N(shortest/2)
}
