package types

import (
	"encoding/binary"
	"slices"
)

// A member of an array or a row value is written as its length, -1 for NULL, and then its bytes.
// The length takes four bytes in the protocol, and is a varint on disk.

func appendInt32(buf []byte, n int) []byte { return binary.BigEndian.AppendUint32(buf, uint32(n)) }

func (t *Type) appendBinaryMember(env Env, buf []byte, v Value) []byte {
	buf = appendInt32(buf, -1)
	if v.IsNull() {
		return buf
	}
	start := len(buf)
	buf = t.AppendBinary(env, buf, v)
	binary.BigEndian.PutUint32(buf[start-4:], uint32(len(buf)-start))
	return buf
}

func (t *Type) appendStoredMember(buf []byte, v Value) []byte {
	if v.IsNull() {
		return binary.AppendVarint(buf, -1)
	}
	start := len(buf)
	buf = t.AppendStored(buf, v)
	var length [binary.MaxVarintLen64]byte
	return slices.Insert(buf, start, binary.AppendVarint(length[:0], int64(len(buf)-start))...)
}

// binaryReader keeps its first error, and yields zeros after it.
type binaryReader struct {
	data []byte
	err  error
}

func (r *binaryReader) take(n int) []byte {
	if r.err == nil && (n < 0 || n > len(r.data)) {
		r.err = ErrBinaryFormat()
	}
	if r.err != nil {
		return nil
	}
	taken := r.data[:n]
	r.data = r.data[n:]
	return taken
}

func (r *binaryReader) int() int {
	if data := r.take(4); r.err == nil {
		return int(signedBigEndian(data))
	}
	return 0
}

func (r *binaryReader) member(env Env, t *Type) (v Value) {
	if length := r.int(); length != -1 {
		if data := r.take(length); r.err == nil {
			v, r.err = t.ParseBinary(env, data)
		}
	}
	return v
}

// presentMember is member where NULL has no place.
func (r *binaryReader) presentMember(env Env, t *Type) Value {
	v := r.member(env, t)
	if r.err == nil && v.IsNull() {
		r.err = ErrBinaryFormat()
	}
	return v
}

func (r *binaryReader) finish() error {
	if r.err == nil && len(r.data) > 0 {
		return ErrBinaryFormat()
	}
	return r.err
}

// storedReader keeps its first error, after which it has no more to read.
type storedReader struct {
	data string
	err  error
}

func (r *storedReader) more() bool { return r.err == nil && r.data != "" }

func (r *storedReader) take(n int) string {
	if n < 0 || n > len(r.data) {
		r.err = errStoredFormat("array, record or range")
		return ""
	}
	taken := r.data[:n]
	r.data = r.data[n:]
	return taken
}

func (r *storedReader) int() int {
	n, size := binary.Varint([]byte(r.data[:min(len(r.data), binary.MaxVarintLen64)]))
	if size == 0 {
		size = -1
	}
	r.take(size)
	return int(n)
}

func (r *storedReader) member(t *Type) (v Value) {
	if length := r.int(); length != -1 {
		if data := r.take(length); r.err == nil {
			v, r.err = t.LoadStored(data)
		}
	}
	return v
}
