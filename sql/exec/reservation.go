package exec

import (
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
)

// Reservation is a share of the queries' memory: a run's, or that of work which no operator does,
// such as parsing. The zero Reservation holds nothing.
type Reservation struct {
	// held is what is in use, and reserved what the budget has granted.
	held, reserved int
}

// draw changes the share, or fails and changes nothing. No one share gets the last eighth of the
// budget, so that other queries carry on beside one that is about to fail.
func (r *Reservation) draw(bytes int) bool {
	wanted := (r.held+bytes)/reservationBytes*reservationBytes - r.reserved
	if wanted != 0 {
		limit, total := memoryLimit.Load(), memoryReserved.Add(int64(wanted))
		if wanted > 0 && (total > limit || int64(r.reserved+wanted) > limit-limit/8) {
			memoryReserved.Add(int64(-wanted))
			return false
		}
	}
	r.held, r.reserved = r.held+bytes, r.reserved+wanted
	return true
}

// errOutOfMemory completes a sentence with the name of the limit.
func errOutOfMemory(opening string) *pgerr.Error {
	return pgerr.New(pgerr.OutOfMemory, "out of memory").
		WithDetail("%s the %d MB that running queries share (--max-query-memory).", opening, memoryLimit.Load()>>20)
}

// Grow reserves more for parsing, or fails and reserves nothing.
func (r *Reservation) Grow(bytes int) error {
	if !r.draw(bytes) {
		return errOutOfMemory("The statement is too long to parse within").WithHint("Send bulk data with COPY, or in several statements.")
	}
	return nil
}

// Store reserves what a cursor's copy of some rows takes, or fails and reserves nothing.
func (r *Reservation) Store(batch types.Batch) error {
	if !r.draw(batchBytes(batch.Columns, batch.Rows)) {
		return errOutOfMemory("The rows of the cursor do not fit in").WithHint("A cursor that is neither SCROLL nor WITH HOLD stores no rows.")
	}
	return nil
}

// Keep changes the share of what a session keeps between statements, or fails and changes nothing.
func (r *Reservation) Keep(bytes int) error {
	if !r.draw(bytes) {
		return errOutOfMemory("What the session keeps does not fit in")
	}
	return nil
}

// Hold implements plug.Memory. Its message names the flag, as a status view shows no detail.
func (r *Reservation) Hold(bytes int) error {
	if !r.draw(bytes) {
		return pgerr.New(pgerr.OutOfMemory, "the rows to compare do not fit in the %d MB of --max-query-memory", memoryLimit.Load()>>20)
	}
	return nil
}

// Unreserved is the part of the share that the budget has not been charged for.
func (r *Reservation) Unreserved() int { return r.held - r.reserved }

// Release gives everything back.
func (r *Reservation) Release() {
	if r.reserved > 0 {
		memoryReserved.Add(int64(-r.reserved))
	}
	*r = Reservation{}
}
