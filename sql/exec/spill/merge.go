package spill

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
)

// AppendKey starts a record of a sorted file. The row follows.
func AppendKey(record, key []byte) []byte {
	return append(binary.AppendUvarint(record, uint64(len(key))), key...)
}

// Merger reads sorted files as one. Equal keys come in the order of their files, so a sort whose
// files are in order of arrival stays stable.
type Merger struct {
	// heap has the files that have not ended, with the least record on top.
	heap []*head
	// taken says that the top record has been returned. It is replaced only at the next call, until
	// which it must stay valid.
	taken bool
}

// head is the record that a file has come to.
type head struct {
	file             *File
	rank             int
	record, key, row []byte
}

// Merge starts to read sealed files, and removes each as it ends.
func Merge(files []*File) (*Merger, error) {
	m := &Merger{}
	for rank, file := range files {
		h := &head{file: file, rank: rank}
		more, err := h.advance()
		if err != nil {
			return nil, err
		}
		if more {
			m.heap = append(m.heap, h)
		}
	}
	for i := len(m.heap)/2 - 1; i >= 0; i-- {
		m.sink(i)
	}
	return m, nil
}

// Next implements [Records]. It returns rows without their keys.
func (m *Merger) Next() ([]byte, error) {
	least, err := m.take()
	if err != nil {
		return nil, err
	}
	return least.row, nil
}

// MoveTo appends the next record, key and all, to another sorted file. It gives io.EOF at the end.
func (m *Merger) MoveTo(file *File) error {
	least, err := m.take()
	if err != nil {
		return err
	}
	return file.Append(least.record)
}

func (m *Merger) take() (*head, error) {
	if m.taken {
		more, err := m.heap[0].advance()
		if err != nil {
			return nil, err
		}
		if last := len(m.heap) - 1; !more {
			m.heap[0], m.heap = m.heap[last], m.heap[:last]
		}
		m.sink(0)
	}
	m.taken = len(m.heap) > 0
	if !m.taken {
		return nil, io.EOF
	}
	return m.heap[0], nil
}

func (m *Merger) sink(parent int) {
	for child := 2*parent + 1; child < len(m.heap); parent, child = child, 2*child+1 {
		if child+1 < len(m.heap) && m.heap[child+1].precedes(m.heap[child]) {
			child++
		}
		if m.heap[parent].precedes(m.heap[child]) {
			return
		}
		m.heap[parent], m.heap[child] = m.heap[child], m.heap[parent]
	}
}

func (h *head) precedes(other *head) bool {
	order := bytes.Compare(h.key, other.key)
	return order < 0 || order == 0 && h.rank < other.rank
}

func (h *head) advance() (more bool, err error) {
	h.record, err = h.file.Next()
	if errors.Is(err, io.EOF) {
		h.file.Remove()
		return false, nil
	} else if err != nil {
		return false, err
	}
	length, n := binary.Uvarint(h.record)
	if n <= 0 || length > uint64(len(h.record)-n) {
		return false, errDamaged()
	}
	h.key, h.row = h.record[n:][:length], h.record[n:][length:]
	return true, nil
}
