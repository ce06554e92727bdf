package builtin

import (
	"crypto/rand"
	"encoding/binary"
	"sync/atomic"
	"time"

	"github.com/freshetdb/freshet/sql/types"
)

func init() { register(uuidFunctions) }

var uuidFunctions = []Function{
	fn("gen_random_uuid", types.UUID, OnValues(randomUUID)).volatile(),
	fn("uuidv4", types.UUID, OnValues(randomUUID)).volatile(),
	fn("uuidv7", types.UUID, OnValues(timeOrderedUUID)).volatile(),
	fn("uuid_extract_version", types.Int2, OnValues(extractUUIDVersion), types.UUID),
	fn("uuid_extract_timestamp", types.Timestamptz, OnValues(extractUUIDTimestamp), types.UUID),
}

// newUUID lays the version over some leading bits, and fills the second half at random (RFC 9562).
func newUUID(version byte, leading []byte) types.Value {
	var id [16]byte
	_, _ = rand.Read(id[:]) // it never fails
	copy(id[:], leading)
	id[6], id[8] = id[6]&0x0f|version<<4, id[8]&0x3f|0x80
	return types.Of(string(id[:]))
}

func randomUUID(*Call, []types.Value) (types.Value, error) { return newUUID(4, nil), nil }

// lastUUIDTick keeps version 7 values ascending. A tick is 1/4096 of a millisecond.
var lastUUIDTick atomic.Int64

func timeOrderedUUID(*Call, []types.Value) (types.Value, error) {
	now := time.Now()
	clock := now.UnixMilli()<<12 | int64(now.Nanosecond()%1e6)<<12/1e6
	for {
		last := lastUUIDTick.Load()
		if tick := max(clock, last+1); lastUUIDTick.CompareAndSwap(last, tick) {
			return newUUID(7, binary.BigEndian.AppendUint64(nil, uint64(tick>>12<<16|tick&0xfff))), nil
		}
	}
}

func hasStandardLayout(id string) bool { return id[8]&0xc0 == 0x80 }

func extractUUIDVersion(_ *Call, args []types.Value) (types.Value, error) {
	id := args[0].Text()
	return valueIf(hasStandardLayout(id), int64(id[6]>>4)), nil
}

func extractUUIDTimestamp(_ *Call, args []types.Value) (types.Value, error) {
	// The microseconds before 2000 at which each version's clock starts.
	const unixEpoch, gregorianEpoch = 946_684_800e6, 13_165_977_600e6
	id := args[0].Text()
	leading, version := binary.BigEndian.Uint64([]byte(id)), id[6]>>4
	micros := int64(leading>>16)*1000 - unixEpoch
	if version == 1 {
		micros = int64(leading&0xfff<<48|leading>>16&0xffff<<32|leading>>32)/10 - gregorianEpoch
	}
	return valueIf(hasStandardLayout(id) && (version == 1 || version == 7), micros), nil
}
