// Package calendar holds dates, times, timestamps and intervals as PostgreSQL counts them: days
// and microseconds since 2000-01-01.
package calendar

// Interval keeps months and days apart from the time, because their lengths vary.
type Interval struct {
	Months, Days int32
	Micros       int64
}
