package format

import (
	"encoding/binary"

	"github.com/freshetdb/freshet/storage/kv"
)

// AppendUvarints appends numbers as values hold them.
func AppendUvarints(dst []byte, values ...uint64) []byte {
	for _, v := range values {
		dst = binary.AppendUvarint(dst, v)
	}
	return dst
}

// AppendBytes appends a string after its length.
func AppendBytes(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// Decoder reads uvarints and length-prefixed strings. After a failure it yields zeros, so Err is checked once.
type Decoder struct {
	Rest []byte
	Err  error
}

// Uvarint reads a number.
func (d *Decoder) Uvarint() uint64 {
	v, n := binary.Uvarint(d.Rest)
	if n <= 0 {
		d.Rest, d.Err = nil, kv.ErrCorrupt
		return 0
	}
	d.Rest = d.Rest[n:]
	return v
}

// Bytes reads a string, without copying it.
func (d *Decoder) Bytes() []byte {
	n := d.Uvarint()
	if n > uint64(len(d.Rest)) {
		d.Rest, d.Err = nil, kv.ErrCorrupt
		return nil
	}
	b := d.Rest[:n:n]
	d.Rest = d.Rest[n:]
	return b
}

// AppendRecord appends what a space holds under a record's key.
func AppendRecord(dst []byte, r *kv.Record) []byte {
	return append(AppendUvarints(dst, r.RowID, r.Writer), r.Value...)
}

// DecodeRecord fills in all of a record but its key.
func DecodeRecord(r *kv.Record, stored []byte) error {
	d := Decoder{Rest: stored}
	r.RowID, r.Writer = d.Uvarint(), d.Uvarint()
	r.Value = d.Rest
	return d.Err
}
