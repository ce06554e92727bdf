// Package notify carries the notifications of NOTIFY to the sessions that LISTEN.
//
// A transaction's notifications are one parcel. At its commit the parcel goes to the [Mailbox] of each session
// that listens to any of its channels, in the order of the commits' positions. No lock is held across a commit,
// so notifying does not keep commits from sharing a sync: a parcel merely waits until those that began to commit
// before it had finished are known.
//
// Nothing is dropped. All that has been sent and not yet taken counts against one bound, and NOTIFY fails
// while that is reached.
package notify

import (
	"slices"
	"sync"

	"github.com/freshetdb/freshet/internal/memory"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
)

// Notification is what a listener receives.
type Notification struct {
	Sender           uint32
	Channel, Payload string
}

// Topic is a channel of one database.
type Topic struct {
	Database types.OID
	Channel  string
}

// message is a notification that has yet to be delivered.
type message struct {
	Topic
	payload string
}

const (
	// MaxPayloadBytes is PostgreSQL's limit.
	MaxPayloadBytes = 7999
	maxQueueBytes   = 256 << 20
	// entryBytes is what the bookkeeping of one message or subscription takes, beside its texts.
	entryBytes = 160
)

func (m message) bytes() int { return entryBytes + len(m.Channel) + len(m.payload) }

// parcel is the messages of one transaction.
type parcel struct {
	sender   uint32
	messages []message
	bytes    int
	position kv.Position
	// after is the first ticket that was given out only after this commit had ended.
	after uint64
	// holders counts the mailboxes that have it.
	holders int
}

// Queue is what all the sessions of a server share. The zero Queue is empty and ready.
type Queue struct {
	mu        sync.Mutex
	listeners map[Topic]map[*Mailbox]bool
	// committing has the tickets, in rising order, of the transactions that are committing with messages.
	committing []uint64
	nextTicket uint64
	// committed are the parcels, by position, before which another may yet turn out to have committed.
	committed []*parcel
	account   *memory.Account
}

func capacity() int { return int(min(maxQueueBytes, memory.Sessions.Limit()/2)) }

// Usage is the share of the queue that is taken.
func (q *Queue) Usage() float64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.account == nil {
		return 0
	}
	return float64(q.account.Held()) / float64(capacity())
}

func (q *Queue) reserve(bytes int) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.account == nil {
		q.account = new(memory.Sessions.Account())
	}
	if q.account.Held()+bytes > capacity() {
		return q.errFull()
	}
	return q.account.Grow(bytes)
}

func (q *Queue) errFull() error {
	full := pgerr.New(pgerr.ProgramLimitExceeded, "too many notifications in the NOTIFY queue")
	var slowest *Mailbox
	for _, boxes := range q.listeners {
		for box := range boxes {
			if len(box.parcels) > 0 && (slowest == nil || len(box.parcels) > len(slowest.parcels)) {
				slowest = box
			}
		}
	}
	if slowest == nil {
		return full.WithHint("Send fewer notifications in one transaction.")
	}
	return full.WithDetail("The session with PID %d has the most that are waiting.", slowest.processID()).
		WithHint("The queue empties once that session ends its transaction and reads, or is ended.")
}

// release needs q.mu.
func (q *Queue) release(bytes int) {
	if bytes > 0 {
		q.account.Shrink(bytes)
	}
	if q.account != nil && q.account.Held() == 0 {
		q.account.Release()
	}
}

func (q *Queue) takeTicket() uint64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.nextTicket++
	q.committing = append(q.committing, q.nextTicket)
	return q.nextTicket
}

// settle ends the commit that has a ticket. p is nil if it has failed. It needs q.mu.
func (q *Queue) settle(ticket uint64, p *parcel) {
	q.committing = slices.DeleteFunc(q.committing, func(other uint64) bool { return other == ticket })
	if p != nil {
		p.after = q.nextTicket + 1
		at := len(q.committed)
		for at > 0 && q.committed[at-1].position > p.position {
			at--
		}
		q.committed = slices.Insert(q.committed, at, p)
	}
	ready := 0
	for ; ready < len(q.committed); ready++ {
		if len(q.committing) > 0 && q.committing[0] < q.committed[ready].after {
			break
		}
		q.deliver(q.committed[ready])
	}
	q.committed = slices.Delete(q.committed, 0, ready)
}

func (q *Queue) deliver(p *parcel) {
	p.holders++
	for i, m := range p.messages {
		if i > 0 && m.Topic == p.messages[i-1].Topic {
			continue
		}
		for box := range q.listeners[m.Topic] {
			box.receive(p)
		}
	}
	q.letGo(p)
}

func (q *Queue) letGo(p *parcel) {
	p.holders--
	if p.holders == 0 {
		q.release(p.bytes)
	}
}
