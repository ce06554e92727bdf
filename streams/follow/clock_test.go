package follow

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/freshetdb/freshet/sql/syntax"
	"github.com/freshetdb/freshet/sql/types"
)

func anyTime(t *rapid.T, label string) time.Time {
	least, most := time.Date(1, 1, 2, 0, 0, 0, 0, time.UTC), time.Date(9000, 1, 1, 0, 0, 0, 0, time.UTC)
	return time.UnixMicro(rapid.Int64Range(least.UnixMicro(), most.UnixMicro()).Draw(t, label))
}

func anySchedule(t *rapid.T) Schedule {
	unit := rapid.SampledFrom([]time.Duration{
		time.Millisecond, time.Second, time.Minute, 24 * time.Hour,
	}).Draw(t, "unit")
	return Schedule{anyTime(t, "first"), unit * time.Duration(rapid.IntRange(1, 5000).Draw(t, "count"))}
}

func TestTicksAreAnchoredAndBracketAnyTime(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schedule, now := anySchedule(t), anyTime(t, "now")
		next := schedule.Next(now)
		if !next.After(now) || (next.UnixMicro()-schedule.First.UnixMicro())%schedule.Every.Microseconds() != 0 {
			t.Fatalf("the tick after %v is %v", now, next)
		}
		latest, started := schedule.Latest(now)
		if started == next.Equal(schedule.First) ||
			started && (latest.After(now) || next.Sub(latest) != schedule.Every) {
			t.Fatalf("the ticks around %v are %v and %v", now, latest, next)
		}
	})
}

func TestAScheduleReadsBackFromItsSQL(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		schedule := anySchedule(t)
		sources, err := syntax.Split("CREATE STREAM s ON t REFRESH " + schedule.SQL(true))
		if err != nil {
			t.Fatal(err)
		}
		statement, err := sources[0].Parse(nil)
		if err != nil {
			t.Fatal(err)
		}
		read, err := NewSchedule(types.UTC, statement.Statement.(*syntax.CreateStream).Refresh, time.Time{})
		if err != nil || !read.First.Equal(schedule.First) || read.Every != schedule.Every {
			t.Fatalf("%s was read as %v, %v", schedule.SQL(true), read, err)
		}
	})
}

func TestBackoffStaysWithinItsBounds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if pause := Backoff(rapid.IntMin(1).Draw(t, "failures")); pause < minBackoff || pause > maxBackoff {
			t.Fatalf("the pause is %v", pause)
		}
	})
}
