package monitor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/streams/sink"
)

const (
	// An outbox takes no more events once it holds this many that are not in messages, or this many bytes of them.
	maxHeldEvents = 16 * types.BatchSize
	maxHeldBytes  = 4 << 20
	// objectBytes is what an event takes beside its text: in the outbox, as a message, and as a Kafka record.
	objectBytes = 400
)

// outbox is the outlet of a webhook or Kafka stream. It encodes events as they come, packs them
// into messages, and keeps those until they are accepted.
type outbox struct {
	*runner
	encoder *encoder
	ids     messageIDs
	// streamKey is the Kafka key of a message that is not about one row.
	streamKey []byte

	// text has the body, and then the key, of each of objects.
	text    []byte
	objects []heldObject
	// packed counts the objects that are in messages, or were. arrays has the bodies of nested messages.
	packed int
	arrays []byte
	// messages[sent:] are still to be accepted. Each holds the objects from its entry in firsts on.
	messages []sink.Message
	firsts   []int
	sent     int
	// peakBytes is the greatest weight since the buffers were made.
	peakBytes int

	// behind says that the source had more to give when these messages were packed. Then it is read
	// while they are sent, until flight ends.
	behind bool
	flight chan outcome
}

// outcome is what a send on another goroutine came to.
type outcome struct {
	accepted int
	err      error
}

type heldObject struct {
	place
	// id is that of a flat message. It is derived here, while earlier messages are in flight, and not between sends.
	id                   sink.ID
	start, keyStart, end int
	deleted              bool
}

func (o *outbox) hasRoom() bool {
	events := max(maxHeldEvents, o.endpoint.MaxObjects+1)
	if o.endpoint.Medium == sink.Webhook && !o.endpoint.Nested {
		events = types.BatchSize // they go one at a time
	}
	switch {
	case o.needs(o.source.next):
		return true
	case o.full || len(o.flight) > 0 || o.weight() >= o.allowance:
		return false
	}
	return len(o.objects)-o.packed < events && len(o.text)-o.packedBytes() < max(maxHeldBytes, 2*o.endpoint.MaxBytes)
}

// needs reports whether the outbox can make no message without the event at a place.
func (o *outbox) needs(next place) bool {
	unpacked := len(o.objects) - o.packed
	switch {
	case o.ready():
		return false
	case unpacked == 0:
		return true
	case !o.endpoint.Nested || next.compare(o.progress.Sealed) >= 0 || unpacked >= o.endpoint.MaxObjects:
		return false
	}
	return unpacked == 1 || len(o.text)-o.packedBytes() <= o.endpoint.MaxBytes
}

// weight counts the text with its buffer's spare room, the sender's copy, and that in an array.
func (o *outbox) weight() int {
	copies := 3
	if o.endpoint.Nested {
		copies++
	}
	return copies*len(o.text) + objectBytes*len(o.objects)
}

func (o *outbox) bytes() int { return o.peakBytes }

// packedBytes is where in text the unpacked objects start.
func (o *outbox) packedBytes() int {
	if o.packed < len(o.objects) {
		return o.objects[o.packed].start
	}
	return len(o.text)
}

func (o *outbox) add(batch *events) (taken int) {
	o.objects = types.Grow(o.objects, min(len(batch.list), o.allowance/objectBytes))
	for ; taken < len(batch.list); taken++ {
		e, text := &batch.list[taken], o.text
		needed := o.needs(e.place)
		o.appendObject(batch, e)
		if !needed && o.weight() > o.allowance {
			o.text, o.objects = text, o.objects[:len(o.objects)-1]
			break
		}
	}
	o.peakBytes = max(o.peakBytes, o.weight())
	return o.took(taken, batch)
}

func (o *outbox) appendObject(batch *events, e *event) {
	start := len(o.text)
	o.text = o.encoder.appendObject(types.Grow(o.text, start/16), batch, e)
	keyStart := len(o.text)
	if o.endpoint.KeysRows() {
		o.text = o.encoder.appendKey(o.text, batch, e)
	}
	o.objects = append(o.objects, heldObject{})
	held := &o.objects[len(o.objects)-1]
	held.place, held.deleted = e.place, e.op == opDelete
	held.start, held.keyStart, held.end = start, keyStart, len(o.text)
	if !o.endpoint.Nested {
		held.id = o.ids.of(&held.place, &held.place, 0)
	}
}

func (o *outbox) ready() bool { return o.sent < len(o.messages) }

// firstOf is the index of a message's first object, or past the messages, of the first unpacked one.
func (o *outbox) firstOf(message int) int {
	if message < len(o.firsts) {
		return o.firsts[message]
	}
	return o.packed
}

// placeAfter is where the stream stands once n more messages have been accepted.
func (o *outbox) placeAfter(n int) place {
	if first := o.firstOf(o.sent + n); first < len(o.objects) {
		return o.objects[first].place
	}
	return o.source.next
}

// pack makes messages of the held objects. While more may follow at once, it holds back a last
// message that is not full.
//
// The objects of a flat message are fixed by its place. Those of a nested one also depend on what
// had been committed at the time, so the end of what is packed here is sealed, durably, before any
// of it is sent. After a restart, packing up to that end gives the same messages again.
func (o *outbox) pack(more bool) error {
	sealed := o.endpoint.Nested && o.placeAfter(0).compare(o.progress.Sealed) < 0
	end := len(o.objects)
	o.behind = more
	if sealed {
		for end > 0 && o.objects[end-1].compare(o.progress.Sealed) >= 0 {
			end--
		}
		more = more && o.source.next.compare(o.progress.Sealed) < 0
	}
	for o.packed < end {
		n := o.fitting(end)
		full := n == o.endpoint.MaxObjects || o.packed+n < end
		if !full && more && (sealed || o.ready()) {
			break
		}
		o.appendMessage(n)
	}
	if sealed || !o.endpoint.Nested || !o.ready() {
		return nil
	}
	next := o.progress
	next.Next, next.Sealed = o.placeAfter(0), o.placeAfter(len(o.messages))
	err := o.commit(next, nil)
	if err != nil {
		o.messages, o.firsts, o.arrays, o.packed = o.messages[:0], o.firsts[:0], o.arrays[:0], 0
	}
	return err
}

// fitting is how many of the unpacked objects before end go in the next message: at least one.
func (o *outbox) fitting(end int) int {
	if o.endpoint.MaxObjects == 1 {
		return 1
	}
	size := len("[") + o.endpoint.Overhead(o.streamKey)
	for n := range min(end-o.packed, o.endpoint.MaxObjects) {
		held := &o.objects[o.packed+n]
		size += held.keyStart - held.start + len(",")
		if size > o.endpoint.MaxBytes {
			return max(n, 1)
		}
	}
	return min(end-o.packed, o.endpoint.MaxObjects)
}

func (o *outbox) appendMessage(n int) {
	first := &o.objects[o.packed]
	o.messages, o.firsts = append(o.messages, sink.Message{}), append(o.firsts, o.packed)
	message := &o.messages[len(o.messages)-1]
	message.Key = o.streamKey
	if o.endpoint.Nested {
		start, separator := len(o.arrays), byte('[')
		for i := range n {
			held := &o.objects[o.packed+i]
			o.arrays, separator = append(append(o.arrays, separator), o.text[held.start:held.keyStart]...), ','
		}
		o.arrays = append(o.arrays, ']')
		message.ID, message.Body = o.ids.of(&first.place, &o.objects[o.packed+n-1].place, n), o.arrays[start:]
	} else {
		message.ID, message.Body = first.id, o.text[first.start:first.keyStart]
		if first.keyStart < first.end {
			message.Key, message.Tombstone = o.text[first.keyStart:first.end], first.deleted
		}
	}
	o.packed += n
}

func (o *outbox) deliver() error {
	accepted, failure := o.sendAndRead(o.messages[o.sent:])
	next := o.progress
	if accepted > 0 {
		next = next.accepted(o.firstOf(o.sent+accepted)-o.firstOf(o.sent), o.placeAfter(accepted))
		o.forget(accepted)
	}
	if failure != nil {
		next.Receipts = slices.Collect(maps.Keys(o.receipts))
	}
	if accepted == 0 && next.Receipts == nil {
		return failure
	}
	return cmp.Or(o.acknowledge(next), failure)
}

// sendAndRead overlaps the two halves of working off a backlog. Reading only appends to the
// outbox, so it leaves the messages alone.
func (o *outbox) sendAndRead(messages []sink.Message) (accepted int, err error) {
	if !o.behind || o.progress.Failures > 0 || !o.hasRoom() || !o.task.TurnIsFree() {
		return o.send(messages)
	}
	flight := make(chan outcome, 1)
	go func() {
		var result outcome
		result.err = o.task.Guard(func() (err error) {
			result.accepted, err = o.send(messages)
			return err
		})
		flight <- result
	}()
	o.flight = flight
	defer func() {
		result := <-flight
		o.flight, accepted, err = nil, result.accepted, result.err
	}()
	// A failure to read comes again in its turn, once the events before it are out.
	done, failure := o.read(o.due)
	o.behind = !done && failure == nil
	return
}

func (o *outbox) head() *sink.Message { return &o.messages[o.sent] }

func (o *outbox) drop() string {
	what := fmt.Sprintf("message %s of %d events", o.head().ID, o.firstOf(o.sent+1)-o.firstOf(o.sent))
	o.forget(1)
	return what
}

// forget lets go of some leading messages. After the last, the unpacked objects move to the front.
func (o *outbox) forget(messages int) {
	o.sent += messages
	if o.ready() {
		return
	}
	shift := o.packedBytes()
	o.text = o.text[:copy(o.text, o.text[shift:])]
	o.objects = o.objects[:copy(o.objects, o.objects[o.packed:])]
	for i := range o.objects {
		held := &o.objects[i]
		held.start, held.keyStart, held.end = held.start-shift, held.keyStart-shift, held.end-shift
	}
	o.messages, o.firsts, o.arrays, o.packed, o.sent = o.messages[:0], o.firsts[:0], o.arrays[:0], 0, 0
	if o.peakBytes > max(o.task.Allowance(), o.awaited) {
		text, objects := slices.Clone(o.text), slices.Clone(o.objects)
		o.clear()
		o.text, o.objects = text, objects
		o.peakBytes = o.weight()
	}
}

func (o *outbox) clear() {
	o.text, o.objects, o.arrays, o.messages, o.firsts = nil, nil, nil, nil, nil
	o.packed, o.sent, o.peakBytes = 0, 0, 0
}
