package sink

import (
	"context"
	"errors"
	"time"

	"github.com/freshetdb/freshet/internal/outbound"
)

// ID names a message. It is a UUID, so that it fits the failed-notifications table.
type ID [16]byte

const idTextBytes = 36

func (id ID) String() string { return string(id.appendText(nil)) }

func (id ID) appendText(dst []byte) []byte {
	const digits = "0123456789abcdef"
	text := [idTextBytes]byte{8: '-', 13: '-', 18: '-', 23: '-'}
	for i, at := range [len(id)]uint8{0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34} {
		text[at], text[at+1] = digits[id[i]>>4], digits[id[i]&15]
	}
	return append(dst, text[:]...)
}

// Message is one call of a webhook, or one Kafka record.
type Message struct {
	ID   ID
	Body []byte
	// Key and Tombstone are Kafka's. A tombstone is a second record, with the key and no value.
	Key       []byte
	Tombstone bool
}

// Sender delivers messages to a webhook or to Kafka. It is used by one goroutine at a time.
type Sender interface {
	// Send delivers one or more of the leading messages, in order, and returns how many were
	// accepted. An error is about the first that was not. Send keeps nothing of the messages.
	Send(ctx context.Context, messages []Message) (accepted int, err error)
	Close()
}

// NewSender returns the sender of a webhook or Kafka endpoint. It connects on first use, and keeps
// receipts up to date as it sends.
func NewSender(endpoint Endpoint, dialer outbound.Dialer, receipts Receipts) Sender {
	if endpoint.Medium == Kafka {
		return newProducer(endpoint, dialer, receipts)
	}
	return &webhook{Endpoint: endpoint, dialer: dialer}
}

// Refusal is a receiver's answer that says more than "it failed".
type Refusal struct {
	Reason string
	// TooLarge and Malformed both mean that this message can never succeed.
	TooLarge, Malformed bool
	// Gone means that the receiver wants no message ever again.
	Gone bool
	// RetryAfter is the least pause that the receiver asks for.
	RetryAfter time.Duration
}

func (r *Refusal) Error() string { return r.Reason }

// RefusalOf returns the Refusal in err's chain, or else the zero one.
func RefusalOf(err error) Refusal {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return *refusal
	}
	return Refusal{}
}
