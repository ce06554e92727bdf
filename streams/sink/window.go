package sink

import (
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Receipt stands for one Kafka record. It is the random end of the record's id, and is stored.
type Receipt uint64

func (id ID) receipt() Receipt { return Receipt(binary.BigEndian.Uint64(id[8:])) }

// tombstoneID differs from the message's, or a consumer that drops repeats would drop the tombstone.
func (id ID) tombstoneID() ID {
	id[len(id)-1] ^= 0xff
	return id
}

// Receipts are the records that Kafka has acknowledged behind one that failed, as happens when one
// partition is down. They are not sent again, and are forgotten once their message is accepted, so
// there are about as many as fit in a window at most.
type Receipts map[Receipt]bool

func (r Receipts) forget(accepted []Message) {
	for i := 0; len(r) > 0 && i < len(accepted); i++ {
		delete(r, accepted[i].ID.receipt())
		delete(r, accepted[i].ID.tombstoneID().receipt())
	}
}

// window is the records of the messages in flight. Making them anew would cost more than sending them.
type window struct {
	records []kgo.Record
	// origins has an entry for each record.
	origins []recordOrigin
	headers []kgo.RecordHeader
	ids     []byte
}

type recordOrigin struct {
	// message is the position of the record's message.
	message int
	receipt Receipt
}

var windows = sync.Pool{New: func() any { return new(window) }}

// fill makes the records of some messages, less those that have a receipt.
func (w *window) fill(topic string, messages []Message, receipts Receipts) {
	n := len(messages)
	w.records, w.origins = slices.Grow(w.records[:0], n), slices.Grow(w.origins[:0], n)
	w.headers, w.ids = slices.Grow(w.headers[:0], n), slices.Grow(w.ids[:0], n*idTextBytes)
	now := time.Now()
	add := func(message int, id ID, value []byte) {
		if receipts[id.receipt()] {
			return
		}
		w.ids = id.appendText(w.ids)
		w.headers = append(w.headers, kgo.RecordHeader{Key: idHeader, Value: w.ids[len(w.ids)-idTextBytes:]})
		w.origins = append(w.origins, recordOrigin{message, id.receipt()})
		w.records = append(w.records, kgo.Record{})
		r := &w.records[len(w.records)-1]
		r.Topic, r.Timestamp, r.Headers = topic, now, w.headers[len(w.headers)-1:]
		r.Key, r.Value = messages[message].Key, value
	}
	for i := range messages {
		message := &messages[i]
		add(i, message.ID, message.Body)
		if message.Tombstone {
			add(i, message.ID.tombstoneID(), nil)
		}
	}
}

// settle gives a receipt to the records that did not fail, and returns the position of the first
// message with one that did. A record that overtook a failed one of its key gets none: it must
// follow that one again, or the key would end on an old value.
func (w *window) settle(failed map[*kgo.Record]error, receipts Receipts) (message int, first error) {
	blocked := map[string]bool{}
	for i := range w.records {
		record := &w.records[i]
		err := failed[record]
		if err != nil && first == nil {
			message, first = w.origins[i].message, err
		}
		if err != nil {
			blocked[string(record.Key)] = true
		} else if !blocked[string(record.Key)] {
			receipts[w.origins[i].receipt] = true
		}
	}
	return message, first
}
