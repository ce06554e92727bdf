package storage

import (
	"cmp"
	"slices"
)

// loadOrigin is what the rows of a load's section have in common. With it they tell their own changes, so a load
// spills nothing for a log that may never be on.
type loadOrigin struct {
	table     Table
	statement uint32
}

// eachChange visits the changes of one of a log's sections, in the order made.
func (s *section) eachChange(visit func(change []byte, statement uint32) error) error {
	if s.origin == nil {
		return s.each(func(e *entry) error { return visit(e.Value, uint32(e.RowID)) })
	}
	table, each := s.origin.table, s.each
	if s.reordered {
		each = s.eachAsMade
	}
	w := write{op: OpInsert, statement: s.origin.statement, schema: table.Schema, space: &spaceBuffer{id: table.Space}}
	var change []byte
	return each(func(e *entry) error {
		w.data, w.rowID = append(append(w.data[:0], e.Key...), e.Value...), e.RowID
		w.keyEnd, w.valueEnd, w.beforeEnd = uint32(len(e.Key)), uint32(len(w.data)), uint32(len(w.data))
		change = appendChange(change[:0], &w)
		return visit(change, w.statement)
	})
}

// eachAsMade undoes the sorting of a section that came from one run, and so fits in memory.
func (s *section) eachAsMade(visit func(*entry) error) error {
	type place struct {
		seq           seq
		block, offset uint32
	}
	blocks, places := make([][]byte, len(s.blocks)), make([]place, 0, s.count)
	var e entry
	for n := range blocks {
		var err error
		if blocks[n], err = s.readBlock(n, nil); err != nil {
			return err
		}
		for rest := blocks[n]; len(rest) > 0; {
			offset := len(blocks[n]) - len(rest)
			rest = e.decode(rest, s.after)
			places = append(places, place{e.seq, uint32(n), uint32(offset)})
		}
	}
	slices.SortFunc(places, func(a, b place) int { return cmp.Compare(a.seq, b.seq) })
	for _, p := range places {
		e.decode(blocks[p.block][p.offset:], s.after)
		if err := visit(&e); err != nil {
			return err
		}
	}
	return nil
}
