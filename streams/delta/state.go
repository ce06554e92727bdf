package delta

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/plan"
	"github.com/freshetdb/freshet/sql/row"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
)

// Version must grow with any change to what a circuit stores. What another version stored is built again.
const Version = 3

// State is what a circuit remembers. Its owner stores it in the transaction that has changed it.
type State struct {
	Space kv.SpaceID `json:"space"`
	// Bytes is the size of the space's keys and values.
	Bytes int64 `json:"bytes,omitempty"`
	// Faults counts the rows and groups on which the query fails.
	Faults int64 `json:"faults,omitempty"`
	// Deferred says that some groups wait in the space to be computed again.
	Deferred bool `json:"deferred,omitempty"`
}

// store is a state in a transaction. Each key starts with two bytes that say whose it is.
type store struct {
	txn *storage.Txn
	*State
	written *KeyFilter
	memory  *memory.Account
}

func errCorruptState() error {
	return pgerr.New(pgerr.DataCorrupted, "the stored state of a live query is malformed")
}

// get gives nil for a key that is absent. No value is empty.
func (s *store) get(key []byte) ([]byte, error) {
	if s.written.lacks(key) {
		return nil, nil
	}
	record, _, err := s.txn.Latest().Get(s.Space, key)
	return record.Value, err
}

// replace writes a value in place of the one that get gave. A nil value deletes it.
func (s *store) replace(key, old, value []byte) error {
	if old != nil {
		s.Bytes -= int64(len(key) + len(old))
	} else {
		s.written.add(key)
	}
	if value == nil {
		return s.txn.Delete(s.Space, key)
	}
	s.Bytes += int64(len(key) + len(value))
	return s.txn.Put(s.Space, key, value)
}

// member is a row of a multiset. Its key is the multiset's prefix, what the row is filed under, and then its tail.
type member struct {
	key, row []byte
	weight   int64
	// matches is the weight of the rows that it pairs with, in a join that counts them.
	matches int64
}

// shortRow is the longest row that serves as its own tail.
const shortRow = 16

// appendTail appends what tells a row from others that are filed under the same key.
func appendTail[T string | []byte](key []byte, row T) []byte {
	if len(row) <= shortRow {
		return append(append(key, byte(len(row))), row...)
	}
	sum := sha256.Sum256([]byte(row))
	return append(append(key, shortRow+1), sum[:shortRow]...)
}

// filed is the member's key less its tail.
func (m member) filed() []byte { return m.key[:len(m.key)-1-min(len(m.row), shortRow)] }

// encode gives nil for a row that is gone.
func (m member) encode() []byte {
	if m.weight == 0 {
		return nil
	}
	value := make([]byte, 0, len(m.row)+4)
	return append(binary.AppendVarint(binary.AppendVarint(value, m.weight), m.matches), m.row...)
}

func decodeMember(key, value []byte) (m member, err error) {
	for _, number := range [...]*int64{&m.weight, &m.matches} {
		var n int
		if *number, n = binary.Varint(value); n <= 0 {
			return m, errCorruptState()
		}
		value = value[n:]
	}
	m.key, m.row = key, value
	return m, nil
}

// add adds a change to the multiset under a prefix. matches is the row's present count of them.
func (s *store) add(prefix []byte, change Change, matches int64) error {
	key := appendTail(slices.Concat(prefix, change.Key), change.Row)
	old, err := s.get(key)
	var known member
	if old != nil {
		known, err = decodeMember(key, old)
	}
	now := member{row: change.Row, weight: known.weight + change.Weight, matches: matches}
	if err == nil && now.weight < 0 {
		err = errCorruptState()
	}
	if err != nil {
		return err
	}
	return s.replace(key, old, now.encode())
}

// reader reads multisets as they stood when it was opened. It must be closed.
type reader struct{ kv.Iterator }

func (s *store) open(direction kv.Direction) reader {
	return reader{s.txn.Latest().Scan(s.Space, kv.Span{End: []byte{}}, direction)}
}

// each shows visit the members of a span, which hold only during the call, for as long as it wants more.
func (r reader) each(span kv.Span, visit func(member) (more bool, err error)) error {
	for r.Reset(span); r.Next(); {
		m, err := decodeMember(r.Record().Key, r.Record().Value)
		if err != nil {
			return err
		}
		if more, err := visit(m); !more || err != nil {
			return err
		}
	}
	return r.Err()
}

// first gives a member that holds until the reader is next used, and has no weight if there is none.
func (r reader) first(span kv.Span) (first member, err error) {
	err = r.each(span, func(m member) (bool, error) {
		first = m
		return false, nil
	})
	return first, err
}

// layout is how the rows of some columns are stored, which is as a table's are.
type layout struct {
	columns []*plan.Column
	table   *catalog.Relation
}

func layoutOf(columns []*plan.Column) layout {
	table := &catalog.Relation{Header: catalog.Header{Name: "changes"}}
	for _, column := range columns {
		table.AddColumn(catalog.Column{Name: column.Name, Type: column.T, Mod: types.NoMod})
	}
	return layout{columns, table}
}

// appendRow appends row i of vectors that start with the layout's.
func (l layout) appendRow(dst []byte, vectors []*types.Vector, i int) []byte {
	return row.Append(dst, l.table, vectors[:len(l.columns)], i)
}

// decoder reads some of the columns.
func (l layout) decoder(columns []*plan.Column) *row.Decoder {
	ids := make([]catalog.ColumnID, len(columns))
	for i, column := range columns {
		ids[i] = l.table.Columns[slices.Index(l.columns, column)].ID
	}
	return row.NewDecoder(l.table, ids)
}

// appendKey appends what row i is filed under. A value that has no order is filed by its stored form.
func appendKey(dst []byte, key *types.Vector, i int, direction catalog.IndexKey) []byte {
	if key.Nulls[i] || key.Type.Ordered() {
		return row.AppendKeyAt(dst, direction, key, i)
	}
	return appendTail(append(dst, 0), key.AppendStored(nil, i))
}

func appendKeys(dst []byte, keys []*types.Vector, i int) []byte {
	for _, key := range keys {
		dst = appendKey(dst, key, i, catalog.IndexKey{})
	}
	return dst
}

// faultPrefix leads to the faults. Each is a member whose row is an error's code and message.
var faultPrefix = []byte{0, 0}

// IsFault reports whether an error comes from the values of rows, so that the same rows will always give it.
func IsFault(err error) bool {
	return !slices.Contains([]pgerr.Code{"08", "40", "53", "55", "57", "58", "XX"}, pgerr.From(err).Code[:2])
}

// noteFault counts an error on a row that came, or takes it back for one that went. So a query that fails on some
// row goes on being followed, and is right again as soon as that row has been mended.
func (s *store) noteFault(culprit []byte, cause error, weight int64) error {
	key := slices.Concat(faultPrefix, culprit)
	old, err := s.get(key)
	var fault member
	if old != nil {
		fault, err = decodeMember(key, old)
	} else if cause != nil {
		fault.row = []byte(string(pgerr.From(cause).Code) + pgerr.From(cause).Message)
	}
	// A fault that has been forgiven is not there to be taken back.
	weight = max(weight, -fault.weight)
	if err != nil || weight == 0 {
		return err
	}
	s.Faults, fault.weight = s.Faults+weight, fault.weight+weight
	return s.replace(key, old, fault.encode())
}

// Fault is an error that the query gives on the rows that have been settled, or nil.
func (s *store) Fault() (fault, err error) {
	if s.Faults == 0 {
		return nil, nil
	}
	faults := s.open(kv.Forward)
	defer faults.Close()
	const codeLen = 5
	first, err := faults.first(kv.PrefixSpan(faultPrefix))
	if len(first.row) < codeLen {
		return nil, cmp.Or(err, errCorruptState())
	}
	return pgerr.New(pgerr.Code(first.row[:codeLen]), "%s", first.row[codeLen:]), nil
}

// Forgive leaves the rows on which the query fails out of its result.
func (s *store) Forgive() error {
	faults := s.open(kv.Forward)
	defer faults.Close()
	return faults.each(kv.PrefixSpan(faultPrefix), func(fault member) (bool, error) {
		return true, s.noteFault(fault.key[len(faultPrefix):], nil, -fault.weight)
	})
}
