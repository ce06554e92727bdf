package inverted

import (
	"slices"
	"unsafe"
)

// maxTermBytes is where a term is cut off. Terms that share so long a start are one to the index.
const maxTermBytes = 255

// Terms gathers those of one row. Each starts with the number of the index's key that it came from.
type Terms struct {
	key  byte
	data []byte
	list []string
}

// Reset starts on another row, and ends the strings that List has given.
func (t *Terms) Reset() { t.data, t.list = t.data[:0], t.list[:0] }

// OfKey says which key the next terms come from.
func (t *Terms) OfKey(n int) { t.key = byte(n) }

// Add copies a term.
func (t *Terms) Add(term string) {
	start := len(t.data)
	t.data = append(append(t.data, t.key), term[:min(len(term), maxTermBytes)]...)
	t.list = append(t.list, unsafe.String(&t.data[start], len(t.data)-start))
}

// AddBytes is Add.
func (t *Terms) AddBytes(term []byte) { t.Add(unsafe.String(unsafe.SliceData(term), len(term))) }

// List gives the terms in order, each once.
func (t *Terms) List() []string {
	slices.Sort(t.list)
	t.list = slices.Compact(t.list)
	return t.list
}
