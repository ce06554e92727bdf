package monitor

import (
	"slices"

	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/changelog"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/follow"
)

// cutAtTruncation ends a batch before a TRUNCATE that must be published row by row, and leaves the
// reader there. It returns that change if nothing comes before it.
func (s *source) cutAtTruncation(batch *follow.Batch) *follow.Change {
	if !s.keyed || !s.def.Debezium {
		return nil
	}
	at := slices.IndexFunc(batch.Changes, func(c follow.Change) bool { return c.Op == changelog.OpTruncate })
	if at < 0 {
		return nil
	}
	truncation := &batch.Changes[at]
	s.reader.At, batch.Changes = truncation.Offset, batch.Changes[:at]
	if at > 0 {
		return nil
	}
	return truncation
}

// giveTruncated gives deletes for the next batch of the rows that a TRUNCATE removed. Their space
// stays as it was for as long as the log has the change, so a place means the same row after a restart.
func (s *source) giveTruncated(view *storage.View, truncation follow.Change, to taker) error {
	if s.next.offset() != truncation.Offset || s.next.Part == 0 {
		// Part zero, and so its id, is the truncation's as a single event.
		s.next = place{Position: truncation.Position, Ordinal: truncation.Ordinal, Part: 1}
	}
	rows := view.Scan(truncation.Space, kv.Span{Start: s.next.Key}, kv.Forward)
	defer rows.Close()
	batch, err := s.reader.ReadRows(rows)
	if err != nil {
		return err
	}
	if len(batch.Changes) == 0 {
		s.seek(place{Position: truncation.Position, Ordinal: truncation.Ordinal + 1})
		return nil
	}
	deleted := &follow.Batch{Before: batch.After, After: batch.Before, Bytes: batch.Bytes}
	s.events = events{list: s.events.list[:0], before: deleted.Before, after: deleted.After, changes: deleted}
	for _, row := range batch.Changes {
		change := truncation
		change.Op, change.Before, change.Key = changelog.OpDelete, row.After, row.Key
		s.events.add(&change).Part = s.next.Part
		s.next.Part++
	}
	s.next.Key = kv.KeyAfter(batch.Changes[len(batch.Changes)-1].Key)
	s.hand(&s.events, to)
	return nil
}
