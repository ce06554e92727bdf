package writeset

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/freshetdb/freshet/storage/bulk"
	"github.com/freshetdb/freshet/storage/disk"
	"github.com/freshetdb/freshet/storage/format"
	"github.com/freshetdb/freshet/storage/kv"
)

// RowAddress names a row for life.
type RowAddress struct {
	Space kv.SpaceID
	RowID uint64
}

func (a RowAddress) compare(b RowAddress) int {
	return cmp.Or(cmp.Compare(a.Space, b.Space), cmp.Compare(a.RowID, b.RowID))
}

// appendKey appends a form that sorts as compare does.
func (a RowAddress) appendKey(dst []byte) []byte {
	return binary.BigEndian.AppendUint64(format.SpaceKey(dst, a.Space, nil), a.RowID)
}

// Moves has the new key of each row that a spilled write has given one. It has a file of its own, so as to outlive
// the set as forwarding notes. It is for one goroutine at a time.
type Moves struct {
	list bulk.List
	file *bulk.File
}

// Find returns the last key that a row was given.
func (m *Moves) Find(row RowAddress) (key []byte, found bool, err error) {
	e, err := m.list.Find(row.appendKey(nil), bulk.AllWrites)
	if e == nil {
		return nil, false, err
	}
	return slices.Clone(e.Value), true, nil
}

// Held is the memory that the moves take. Any goroutine may ask.
func (m *Moves) Held() int { return m.file.Held() }

// Remove leaves no moves, and deletes the file.
func (m *Moves) Remove() {
	m.list = bulk.List{}
	m.file.Remove()
}

// addMoves keeps the new key of each row that has moved, for the commit to leave as forwarding notes.
func (sp *spill) addMoves(b *buffer, folder *disk.Folder) error {
	var moves []bulk.Seq
	for s := b.count; s > 0; s-- {
		if b.at(s).Moves() {
			moves = append(moves, s)
		}
	}
	if len(moves) == 0 {
		return nil
	}
	if sp.moves == nil {
		file, err := bulk.NewFile(folder)
		if err != nil {
			return err
		}
		sp.moves = &Moves{file: file}
	}
	slices.SortStableFunc(moves, func(x, y bulk.Seq) int { return b.at(x).Address().compare(b.at(y).Address()) })
	w := bulk.NewSectionWriter(sp.moves.file, b.base, b.base+b.count)
	var address []byte
	for _, s := range moves {
		address = b.at(s).Address().appendKey(address[:0])
		w.Add(bulk.Entry{Record: kv.Record{Key: address, Value: b.at(s).Destination()}, Seq: b.base + s})
	}
	if err := w.Finish(); err != nil {
		return err
	}
	sp.moves.list.Add(w.Section)
	return nil
}
