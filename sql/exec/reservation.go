package exec

import "github.com/freshetdb/freshet/sql/pgerr"

// Reservation is a share of the queries' memory for work that no operator does, such as parsing.
// The zero Reservation holds nothing.
type Reservation struct{ held, reserved int }

// Grow reserves more, or fails and reserves nothing.
func (r *Reservation) Grow(bytes int) error {
	if wanted := (r.held+bytes)/reservationBytes*reservationBytes - r.reserved; wanted > 0 {
		if limit := memoryLimit.Load(); memoryReserved.Add(int64(wanted)) > limit {
			memoryReserved.Add(int64(-wanted))
			return pgerr.New(pgerr.OutOfMemory, "out of memory").
				WithDetail("The statement is too long to parse within the %d MB that running queries share (--max-query-memory).", limit>>20).
				WithHint("Send bulk data with COPY, or in several statements.")
		}
		r.reserved += wanted
	}
	r.held += bytes
	return nil
}

// Release gives everything back.
func (r *Reservation) Release() {
	if r.reserved > 0 {
		memoryReserved.Add(int64(-r.reserved))
	}
	*r = Reservation{}
}
