package monitor

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/binary"

	"github.com/freshetdb/freshet/sql/catalog"
	"github.com/freshetdb/freshet/storage"
	"github.com/freshetdb/freshet/streams/sink"
)

// messageIDs derives an id from the store's epoch, the stream, and the events in a message. It is
// a CBC-MAC, as a hash of each message would cost more than encoding it.
type messageIDs struct {
	cipher cipher.Block
	block  []byte
}

func newMessageIDs(epoch storage.Epoch, stream catalog.OID) messageIDs {
	key := sha256.Sum256(binary.BigEndian.AppendUint32(epoch[:], uint32(stream)))
	block, _ := aes.NewCipher(key[:aes.BlockSize]) // only a key's length can be wrong
	return messageIDs{block, make([]byte, aes.BlockSize)}
}

// of is the id of the message that starts at a place, with this many nested events or none.
func (m messageIDs) of(first *place, nested int) sink.ID {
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
