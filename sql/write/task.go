package write

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
)

// task is something that a write leaves to be done about one key or row. It names values and not rows, so it stays true to
// check whatever happens to those rows later, rollbacks included. It names descriptors by id, as it may outlive them.
type task struct {
	taskHeader
	key string
	// Of a foreign key: the key's values and, after an update of the parent, its new ones. See packValues.
	values, replacement string
	// Of a duplicate key: what its error says of it.
	detail string
}

type taskHeader struct {
	kind   taskKind
	action byte // of a foreign key
	// constraint is of table, and written is the table whose write gave rise to the task.
	constraint, table, written catalog.OID
	deferral                   catalog.Deferral
	// role is whose write queued a trigger.
	role catalog.OID
}

type taskKind uint8

const (
	// missingParent is a key that a child took and that was not found. Its values are the child's.
	missingParent taskKind = iota
	// lostParent is a key that a parent gave up, and that children may have. Its values are the parent's.
	lostParent
	// duplicateKey is a key of a deferrable unique index that two rows held at some time.
	duplicateKey
	// excludedKey is the key of a row that has yet to be checked against a deferrable exclusion constraint.
	excludedKey
	// firing is an AFTER trigger, which constraint names, for the event in action. Its values are the old row,
	// and its replacement the new one, both as they are stored.
	firing
)

func (t *task) texts() [4]*string { return [...]*string{&t.key, &t.values, &t.replacement, &t.detail} }

func (t *task) size() int {
	return int(unsafe.Sizeof(*t)) + len(t.key) + len(t.values) + len(t.replacement) + len(t.detail)
}

// maxHeadBytes is too little to be worth an account.
const maxHeadBytes = 64 << 10

// taskList holds any number of tasks in order. The first few are kept as they are, and the rest in a scratch map, by
// their number. Like a slice, a copy keeps its tasks while the original grows.
type taskList struct {
	head      []task
	headBytes int
	tail      *storage.Scratch
	// headers has those of the tail's tasks, of which there are a few for each constraint.
	headers []taskHeader
	len     int
}

func (l *taskList) add(txn *storage.Txn, t *task) error {
	if l.len == len(l.head) && l.headBytes < maxHeadBytes {
		l.head = append(l.head, *t)
		l.headBytes += t.size()
		l.len++
		return nil
	}
	if l.tail == nil {
		l.tail = txn.NewScratch()
	}
	var room [128]byte
	encoded := binary.AppendUvarint(room[:0], uint64(l.headerNumber(t.taskHeader)))
	for _, text := range t.texts() {
		encoded = append(binary.AppendUvarint(encoded, uint64(len(*text))), *text...)
	}
	if err := l.tail.Put(taskKey(l.len), 0, encoded); err != nil {
		return err
	}
	l.len++
	return nil
}

func taskKey(n int) []byte { return binary.BigEndian.AppendUint64(make([]byte, 0, 8), uint64(n)) }

func (l *taskList) headerNumber(header taskHeader) int {
	n := slices.Index(l.headers, header)
	if n < 0 {
		n = len(l.headers)
		l.headers = append(l.headers, header)
	}
	return n
}

// each visits the tasks, each of which is valid during its visit.
func (l *taskList) each(visit func(*task) error) error { return l.eachFrom(0, visit) }

// eachFrom is each, less the first so many.
func (l *taskList) eachFrom(first int, visit func(*task) error) error {
	for i := first; i < len(l.head); i++ {
		if err := visit(&l.head[i]); err != nil {
			return err
		}
	}
	if first = max(first, len(l.head)); first >= l.len {
		return nil
	}
	it := l.tail.Scan(kv.Span{Start: taskKey(first), End: taskKey(l.len)})
	defer it.Close()
	var t task
	for it.Next() {
		header, rest := cutNumber(string(it.Record().Value))
		t.taskHeader = l.headers[header]
		for _, text := range t.texts() {
			size, after := cutNumber(rest)
			*text, rest = after[:size], after[size:]
		}
		if err := visit(&t); err != nil {
			return err
		}
	}
	return it.Err()
}

// takeAll moves another list's tasks to the end of this one.
func (l *taskList) takeAll(txn *storage.Txn, other *taskList) error {
	if l.len == 0 {
		*l, *other = *other, *l
	}
	defer other.discard()
	return other.each(func(t *task) error { return l.add(txn, t) })
}

func (l *taskList) truncate(n int) {
	for len(l.head) > n {
		last := len(l.head) - 1
		l.headBytes -= l.head[last].size()
		l.head = l.head[:last]
	}
	l.len = n
}

// discard empties the list, and ends its copies.
func (l *taskList) discard() {
	l.tail.Discard()
	*l = taskList{}
}

// cutNumber reads a varint that this process wrote.
func cutNumber(text string) (n int, rest string) {
	value, size := binary.Uvarint([]byte(text[:min(len(text), binary.MaxVarintLen64)]))
	return int(value), text[size:]
}

// packValues gives some columns of row i, each as its stored form after one more than its length, or 0 for NULL.
func packValues(batch *types.Batch, positions []int, i int) string {
	var room [64]byte
	packed := room[:0]
	for _, p := range positions {
		start, size := len(packed), 0
		if column := batch.Columns[p]; !column.Nulls[i] {
			packed = column.AppendStored(packed, i)
			size = len(packed) - start + 1
		}
		var length [binary.MaxVarintLen64]byte
		packed = slices.Insert(packed, start, binary.AppendUvarint(length[:0], uint64(size))...)
	}
	return string(packed)
}

func unpackValues(
	dst []types.Value, table *catalog.Relation, positions []int, packed string,
) (_ []types.Value, err error) {
	for _, p := range positions {
		size, rest := cutNumber(packed)
		value := types.Null
		if size > 0 {
			if value, err = table.Columns[p].Type.LoadStored(rest[:size-1]); err != nil {
				return nil, err
			}
			rest = rest[size-1:]
		}
		dst, packed = append(dst, value), rest
	}
	return dst, nil
}
