package monitor

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/sink"
)

// place is a point in a stream's output: just before one event. It is stored.
type place struct {
	// Position and Ordinal are those of a change. In the initial scan, Position is zero, Ordinal
	// counts the rows, and Key is where to resume the scan.
	Position kv.Position `json:"position,omitempty"`
	Ordinal  uint64      `json:"ordinal,omitempty"`
	Key      []byte      `json:"key,omitempty"`
	// Part counts the events of that one change or row, of which a join or a changed key gives several.
	// Among the rows of a TRUNCATE, Key is where to resume too.
	Part int `json:"part,omitempty"`
}

func placeAt(offset changelog.Offset) place {
	return place{Position: offset.Position, Ordinal: offset.Ordinal}
}

func (p place) offset() changelog.Offset {
	return changelog.Offset{Position: p.Position, Ordinal: p.Ordinal}
}

func (p place) scanning() bool { return p.Position == 0 }

func (p place) compare(other place) int {
	return cmp.Or(p.offset().Compare(other.offset()), cmp.Compare(p.Part, other.Part))
}

// progress is how far a stream has got. It is stored as the payload of its oldest stage's cursor.
type progress struct {
	// Next is the first event that has not been accepted.
	Next place `json:"next"`
	// Sealed is the end of the events whose grouping into messages may have been seen outside.
	Sealed place `json:"sealed,omitzero"`
	// Receipts are the Kafka records from Next on that were acknowledged when a send last failed.
	Receipts []sink.Receipt `json:"receipts,omitempty"`
	// ScanSpace and ScanRows are the table's space and size when an initial scan was asked for.
	ScanSpace kv.SpaceID `json:"scan_space,omitempty"`
	ScanRows  uint64     `json:"scan_rows,omitempty"`
	// Migrating says that the stage's migration has yet to be done.
	Migrating bool `json:"migrating,omitempty"`
	// Omissions counts the SKIPs of rows that a result's query failed on.
	Omissions uint64 `json:"omissions,omitempty"`

	Delivered uint64 `json:"delivered,omitempty"`
	Failures  int    `json:"failures,omitempty"`
	LastError string `json:"last_error,omitempty"`
	// Replaying is set from a RESUME until the failed-notifications table has been gone through.
	Replaying bool `json:"replaying,omitempty"`
	// Parked is the rank of the parked message that the stream is stuck on, or zero.
	Parked int64 `json:"parked,omitempty"`

	// Replaces, Resumes and Skips are the definition's counts, as far as they have been heeded.
	Replaces uint64 `json:"replaces,omitempty"`
	Resumes  uint64 `json:"resumes,omitempty"`
	Skips    uint64 `json:"skips,omitempty"`
}

// encode writes JSON. The progress of a healthy stream is written after each message, so that is spared reflection.
func (p progress) encode() []byte {
	troubled := p.LastError != "" || p.Failures != 0 || p.Replaying || p.Parked != 0 || p.Receipts != nil
	if troubled || p.Migrating || p.Omissions != 0 || p.Next.Key != nil || p.Sealed.Key != nil {
		payload, _ := json.Marshal(p) // numbers and strings cannot fail
		return payload
	}
	dst := p.Next.appendJSON(append(make([]byte, 0, 160), `{"next":`...))
	dst = p.Sealed.appendJSON(append(dst, `,"sealed":`...))
	dst = appendCount(appendCount(dst, `,"scan_space":`, uint64(p.ScanSpace)), `,"scan_rows":`, p.ScanRows)
	dst = appendCount(appendCount(dst, `,"delivered":`, p.Delivered), `,"replaces":`, p.Replaces)
	return append(appendCount(appendCount(dst, `,"resumes":`, p.Resumes), `,"skips":`, p.Skips), '}')
}

// appendJSON writes a place that has no Key.
func (p place) appendJSON(dst []byte) []byte {
	dst = strconv.AppendUint(append(dst, `{"position":`...), uint64(p.Position), 10)
	return append(appendCount(appendCount(dst, `,"ordinal":`, p.Ordinal), `,"part":`, uint64(p.Part)), '}')
}

func appendCount(dst []byte, member string, n uint64) []byte {
	if n == 0 {
		return dst
	}
	return strconv.AppendUint(append(dst, member...), n, 10)
}

func decodeProgress(cursor changelog.Cursor) (p progress, err error) {
	if err := json.Unmarshal(cursor.Payload, &p); err != nil {
		return p, fmt.Errorf("%w: cursor %s: %w", kv.ErrCorrupt, cursor.Name, err)
	}
	if p.ScanSpace == 0 && p.Next.scanning() {
		p.Next = placeAt(cursor.At) // a new stage learns its start only by being committed
	}
	return p, nil
}

// heed applies what the definition asks for, single SKIPs aside. start and end are the cursor and the
// end of the stage.
func (p *progress) heed(d *definition, start, end changelog.Offset) {
	if p.Replaces != d.Replaces {
		// Another query cuts a change into other events.
		p.Replaces, p.Next.Part, p.Sealed, p.Receipts = d.Replaces, 0, place{}, nil
	}
	if p.Resumes != d.Resumes {
		p.Resumes, p.Failures, p.Replaying = d.Resumes, 0, d.FailedTable != nil
	}
	if start.Position <= d.Skip.AllThrough {
		p.Next = placeAt(changelog.After(d.Skip.AllThrough))
		if end.Compare(p.Next.offset()) < 0 {
			p.Next = placeAt(end)
		}
		p.Failures, p.LastError, p.Receipts = 0, "", nil
	}
}

// carriedTo returns the progress with which the next stage starts, given the one that it was opened with.
func (p progress) carriedTo(start progress) progress {
	p.Next, p.Sealed, p.ScanSpace, p.ScanRows = start.Next, place{}, start.ScanSpace, start.ScanRows
	p.Migrating, p.Omissions = start.Migrating, 0
	return p
}

func (p progress) migrated() progress {
	p.Migrating = false
	return p.accepted(0, p.Next)
}

// accepted returns the progress after a success that delivered some events and reached next.
func (p progress) accepted(events int, next place) progress {
	p.Next, p.Delivered, p.Failures, p.LastError = next, p.Delivered+uint64(events), 0, ""
	p.Parked = 0
	if events > 0 {
		p.Receipts = nil
	}
	return p
}

// backlog measures what a stage has left to do.
func (p progress) backlog(
	store *storage.Store, cursor changelog.Cursor, end changelog.Offset,
) (changelog.Backlog, error) {
	view := store.View()
	defer view.Release()
	from := p.Next.offset()
	if p.Next.scanning() {
		from = cursor.At
	}
	left, err := view.Backlog(cursor.Log, from)
	if err != nil {
		return left, err
	}
	beyond, err := view.Backlog(cursor.Log, end)
	left.Changes, left.Bytes = left.Changes-min(beyond.Changes, left.Changes), left.Bytes-min(beyond.Bytes, left.Bytes)
	if p.Next.scanning() {
		// The count is an estimate, so only the scan's end brings this to zero.
		left.Changes += max(p.ScanRows, p.Next.Ordinal+1) - p.Next.Ordinal
	}
	return left, err
}
