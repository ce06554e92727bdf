package calendar

import (
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/freshetdb/freshet/sql/pgerr"
)

const trials = 3000

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

type testEnv struct {
	zone     *time.Location
	settings map[string]string
}

func (e testEnv) Zone() *time.Location { return e.zone }
func (testEnv) Now() time.Time         { return time.Date(2024, 2, 29, 23, 30, 0, 0, time.UTC) }

func (e testEnv) Setting(name string) (string, bool) {
	value, ok := e.settings[name]
	return value, ok
}

func mustLoad(t *testing.T, name string) *time.Location {
	t.Helper()
	zone, err := LoadZone(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

// someInstant favours the years in which clocks change.
func someInstant(random *rand.Rand) int64 {
	if random.IntN(4) == 0 {
		return firstTimestamp + MicrosPerDay + random.Int64N(endTimestamp/2)
	}
	return (random.Int64N(200*365*24*4)-120*365*24*4)*15*MicrosPerMinute +
		random.Int64N(2)*random.Int64N(MicrosPerMinute)
}

func TestCalendarAgreesWithPackageTime(t *testing.T) {
	random := seeded()
	for range trials {
		instant := someInstant(random)
		want, date := ToTime(instant), DatePart(instant)
		year, month, day := Civil(date)
		if int(year) != want.Year() || time.Month(month) != want.Month() || int(day) != want.Day() ||
			DateOf(year, month, day) != date {
			t.Fatalf("%v became %d-%d-%d", want, year, month, day)
		}
		wantYear, wantWeek := want.ISOWeek()
		if year, week := isoWeek(date); int(year) != wantYear || int(week) != wantWeek ||
			weekday(date) != int64(want.Weekday()) {
			t.Fatalf("%v: ISO week %d-%d, weekday %d", want, year, week, weekday(date))
		}
		if FromTime(want) != instant {
			t.Fatalf("%v does not return from time.Time", want)
		}
	}
}

func TestZoneRemembersOnlyWhatHolds(t *testing.T) {
	random := seeded()
	for _, name := range []string{
		"America/Chicago", "Australia/Lord_Howe", "Pacific/Apia", "CET-1CEST,M3.5.0,M10.5.0/3",
	} {
		location := mustLoad(t, name)
		zone, instant := In(location), int64(0)
		for i := range trials {
			instant += 5 * MicrosPerHour
			if i%100 == 0 {
				instant = someInstant(random)
			}
			if _, want := ToTime(instant).In(location).Zone(); zone.Offset(instant) != int64(want)*MicrosPerSecond {
				t.Fatalf("%s at %v: offset %d, want %d s", name, ToTime(instant), zone.Offset(instant), want)
			}
			// A repeated local time may come back as its later instant.
			local := zone.Local(instant)
			if back, err := zone.Instant(local); err != nil || back < instant || zone.Local(back) != local {
				t.Fatalf("%s: %v came back as %v, %v", name, ToTime(instant), ToTime(back), err)
			}
		}
	}
}

func TestEveryListedZoneLoads(t *testing.T) {
	for _, name := range ZoneNames() {
		if got := mustLoad(t, name).String(); got != name {
			t.Errorf("%s is called %s", name, got)
		}
	}
}

func TestPrintedTimestampsReadBack(t *testing.T) {
	random, zone := seeded(), mustLoad(t, "Asia/Kathmandu")
	for _, setting := range []string{
		"ISO, MDY", "SQL, MDY", "SQL, DMY", "Postgres, MDY", "Postgres, DMY", "German, DMY",
	} {
		env := testEnv{zone, map[string]string{"DateStyle": setting}}
		for range trials {
			want := someInstant(random)
			check := func(text []byte, parse func(string, Env) (int64, error), want int64) {
				if got, err := parse(string(text), env); err != nil || got != want {
					t.Fatalf("%s: %s read as %d, %v; want %d", setting, text, got, err, want)
				}
			}
			date, clock := Split(want)
			check(AppendDate(nil, date, StyleOf(env)), ParseDate, date)
			check(AppendTime(nil, clock), ParseTime, clock)
			check(AppendTimestamp(nil, want, StyleOf(env)), ParseTimestamp, want)
			check(AppendInstant(nil, want, zone, ISO), ParseInstant, want)
			check(AppendInstant(nil, want, zone, JSON), ParseInstant, want)
		}
	}
}

func TestPrintedIntervalsReadBack(t *testing.T) {
	random := seeded()
	field := func(limit int64) int64 { return (random.Int64N(3) - 1) * random.Int64N(limit) }
	for _, style := range []string{"postgres", "postgres_verbose", "sql_standard", "iso_8601"} {
		env := testEnv{time.UTC, map[string]string{"IntervalStyle": style}}
		for range trials {
			want := Interval{Months: int32(field(40)), Days: int32(field(400)), Micros: field(100 * MicrosPerHour)}
			text := string(AppendInterval(nil, want, env))
			if got, err := ParseInterval(text, FullRange, env); err != nil || got != want {
				t.Fatalf("%s: %q read as %+v, %v; want %+v", style, text, got, err, want)
			}
		}
	}
}

func TestRelativeWordsFollowTheSessionClock(t *testing.T) {
	env := testEnv{zone: mustLoad(t, "Asia/Tokyo")}
	for text, want := range map[string]string{
		"now":            "2024-03-01 08:30:00+09",
		"today":          "2024-03-01 00:00:00+09",
		"yesterday":      "2024-02-29 00:00:00+09",
		"tomorrow 13:00": "2024-03-02 13:00:00+09",
	} {
		instant, err := ParseInstant(text, env)
		if got := string(AppendInstant(nil, instant, env.zone, ISO)); err != nil || got != want {
			t.Errorf("%s: got %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestGarbageGivesClientErrors(t *testing.T) {
	random, env := seeded(), testEnv{zone: time.UTC}
	pieces := []string{
		"0", "1", "12", "2020", "20200102", "99999999999999999999", "-", "+", ":", ".", "/", " ", ",", "T", "J", "P",
		"Z", "<", ">",
		"jan", "pm", "bc", "ago", "day", "h", "infinity", "epoch", "now", "utc", "é", `"`, `\`,
		"YYYY", "MM", "DD", "HH", "MS", "TZ", "OF", "FM", "FX", "TH", "RM", "IW", "CC", "Mon", "Y,YYY",
	}
	garbage := func() (text string) {
		for range random.IntN(8) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 10 * trials {
		text, template := garbage(), CompileTemplate(garbage())
		var errs [8]error
		_, errs[0] = ParseDate(text, env)
		_, errs[1] = ParseTime(text, env)
		_, errs[2] = ParseInstant(text, env)
		_, errs[3] = ParseInterval(text, FullRange, env)
		_, errs[4] = LoadZone(text)
		_, errs[5] = template.ParseInstant(text, env)
		_, errs[6] = template.FormatTimestamp(nil, someInstant(random), nil)
		_, errs[7] = template.FormatInterval(nil, Interval{Months: -int32(random.IntN(30)), Micros: random.Int64()})
		for i, err := range errs {
			if _, ok := errors.AsType[*pgerr.Error](err); err != nil && !ok {
				t.Fatalf("reader %d of %q: %v has no SQLSTATE", i, text, err)
			}
		}
	}
}
