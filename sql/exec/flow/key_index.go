package flow

import (
	"github.com/freshetdb/freshet/sql/eval/keyset"
	"github.com/freshetdb/freshet/sql/types"
)

// KeyIndex numbers distinct keys, within the memory budget.
type KeyIndex struct {
	set    *keyset.Set
	types  []*types.Type
	Memory *Account
	// IDs has the number of each row last added or found, at the row's position.
	IDs   []int32
	fresh types.Selection

	// Full is set by an operator that will spill the rows of any further key.
	Full           bool
	known, unknown types.Selection
}

// KeyIndex makes an empty index. canSpill is as for an account.
func (b Builder) KeyIndex(keyTypes []*types.Type, canSpill func() bool) *KeyIndex {
	return &KeyIndex{set: keyset.New(keyTypes...), types: keyTypes, Memory: b.Account(canSpill)}
}

// Reset forgets the keys.
func (k *KeyIndex) Reset() {
	if k.Memory.Reset() {
		k.set = keyset.New(k.types...)
	}
	k.set.Reset()
	k.Full = false
}

// Add returns the rows in which a key appears for the first time.
func (k *KeyIndex) Add(keys []*types.Vector, rows types.Selection) (types.Selection, error) {
	next := int32(k.set.Len())
	k.IDs, k.fresh = k.set.Add(keys, rows, k.IDs), k.fresh[:0]
	if int(next) == k.set.Len() {
		return nil, nil
	}
	for _, i := range rows {
		if k.IDs[i] == next {
			k.fresh = append(k.fresh, i)
			next++
		}
	}
	return k.fresh, k.Memory.Resize(k.set.Bytes())
}

// Find leaves the numbers of some rows in IDs, and adds none.
func (k *KeyIndex) Find(keys []*types.Vector, rows types.Selection) {
	k.IDs = k.set.Find(keys, rows, k.IDs)
}

// Sift is find that also parts the rows by whether their keys were found.
func (k *KeyIndex) Sift(keys []*types.Vector, rows types.Selection) (known, unknown types.Selection) {
	k.Find(keys, rows)
	k.known, k.unknown = k.known[:0], k.unknown[:0]
	for _, i := range rows {
		if k.IDs[i] == keyset.Absent {
			k.unknown = append(k.unknown, i)
		} else {
			k.known = append(k.known, i)
		}
	}
	return k.known, k.unknown
}
