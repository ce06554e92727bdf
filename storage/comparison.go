package storage

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/freshetdb/freshet/storage/kv"
)

// Comparison pairs the records of two sides by their keys, however many there are. No key may be a prefix of
// another. It ends with Discard, or with its transaction.
type Comparison struct {
	before, after *Scratch
	// added numbers the records, so that those with one key do not replace each other.
	added uint64
	key   []byte
}

const numberLen = 8

// NewComparison returns one with no records.
func (t *Txn) NewComparison() *Comparison {
	return &Comparison{before: t.NewScratch(), after: t.NewScratch()}
}

// Add copies a record to the side after, or else to the side before.
func (c *Comparison) Add(after bool, record kv.Record) error {
	c.added++
	c.key = binary.BigEndian.AppendUint64(append(c.key[:0], record.Key...), c.added)
	if after {
		return c.after.Put(c.key, record.RowID, record.Value)
	}
	return c.before.Put(c.key, record.RowID, record.Value)
}

// Each shows visit the pairs in the order of their keys, for as long as it wants more. A record with no partner has
// nil beside it. Those that share a key are paired in the order in which they came.
func (c *Comparison) Each(visit func(before, after *kv.Record) (more bool, err error)) error {
	befores, afters := c.before.Scan(kv.Span{}), c.after.Scan(kv.Span{})
	defer befores.Close()
	defer afters.Close()
	before, after := nextCompared(befores), nextCompared(afters)
	for (before != nil || after != nil) && befores.Err() == nil && afters.Err() == nil {
		left, right := before, after
		if before != nil && after != nil {
			if order := bytes.Compare(before.Key, after.Key); order < 0 {
				right = nil
			} else if order > 0 {
				left = nil
			}
		}
		if more, err := visit(left, right); !more || err != nil {
			return err
		}
		if left != nil {
			before = nextCompared(befores)
		}
		if right != nil {
			after = nextCompared(afters)
		}
	}
	return cmp.Or(befores.Err(), afters.Err())
}

func nextCompared(records kv.Iterator) *kv.Record {
	if !records.Next() {
		return nil
	}
	record := *records.Record()
	record.Key = record.Key[:len(record.Key)-numberLen]
	return &record
}

// Discard ends the comparison, which may be nil.
func (c *Comparison) Discard() {
	if c != nil {
		c.before.Discard()
		c.after.Discard()
	}
}
