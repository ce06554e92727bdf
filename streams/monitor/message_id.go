package monitor

import (
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/binary"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/storage/kv"
	"github.com/freshetdb/freshet/streams/sink"
)

// messageIDs derives an id from the stream, the events in a message, and the epoch of the last of
// them. Copies of a store that share that commit share all before it, so their messages have one id
// only if they have the same events. It is a CBC-MAC, as a hash of each message would cost more
// than encoding it.
type messageIDs struct {
	store  *storage.Store
	stream catalog.OID
	// scanAt is the commit whose rows an initial scan shows.
	scanAt kv.Position

	// cipher is keyed with epoch.
	epoch  storage.Epoch
	cipher cipher.Block
	block  []byte
}

func newMessageIDs(store *storage.Store, stream catalog.OID, scanAt kv.Position) messageIDs {
	return messageIDs{store: store, stream: stream, scanAt: scanAt, block: make([]byte, aes.BlockSize)}
}

// keyFor keys the cipher for a message that ends with the event at a place.
func (m *messageIDs) keyFor(last *place) {
	epoch := m.store.EpochAt(cmp.Or(last.Position, m.scanAt))
	if m.cipher != nil && epoch == m.epoch {
		return
	}
	m.epoch = epoch
	key := sha256.Sum256(binary.BigEndian.AppendUint32(m.epoch[:], uint32(m.stream)))
	m.cipher, _ = aes.NewCipher(key[:aes.BlockSize]) // only a key's length can be wrong
}

// of is the id of the message with the events from first to last. nested counts them, or is zero
// for a flat message.
func (m *messageIDs) of(first, last *place, nested int) sink.ID {
	m.keyFor(last)
	high, low := m.block[:8], m.block[8:]
	binary.BigEndian.PutUint64(high, uint64(first.Position))
	binary.BigEndian.PutUint64(low, first.Ordinal)
	m.cipher.Encrypt(m.block, m.block)
	binary.BigEndian.PutUint64(high, binary.BigEndian.Uint64(high)^uint64(first.Part))
	binary.BigEndian.PutUint64(low, binary.BigEndian.Uint64(low)^uint64(nested))
	m.cipher.Encrypt(m.block, m.block)
	id := sink.ID(m.block)
	id[6], id[8] = id[6]&0x0f|0x80, id[8]&0x3f|0x80 // RFC 9562's version 8 and variant
	return id
}
