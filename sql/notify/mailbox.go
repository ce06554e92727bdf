package notify

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/freshetdb/freshet/internal/lists"
	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/sql/txn"
	"github.com/freshetdb/freshet/sql/types"
	"github.com/freshetdb/freshet/storage/kv"
)

// Mailbox is one runner's end of the queue. It is a participant of the runner's transactions, as LISTEN, UNLISTEN
// and NOTIFY all take effect at commit. Only Take may be called from another goroutine.
type Mailbox struct {
	queue *Queue
	tx    *txn.Transaction

	// Of the present transaction. sent has the messages among its actions, since a repeat is not sent again.
	actions  []action
	sent     map[message]bool
	ticket   uint64
	position kv.Position

	// The queue's mutex guards these.
	topics  []Topic
	parcels []*parcel
	arrived func()
	// hasMail spares a session that has none the mutex.
	hasMail atomic.Bool
}

type action struct {
	verb verb
	message
}

type verb uint8

const (
	send verb = iota
	listen
	unlisten
	unlistenAll
)

// NewMailbox makes a mailbox that listens to nothing. The caller has it join tx, and must Close it.
func (q *Queue) NewMailbox(tx *txn.Transaction) *Mailbox { return &Mailbox{queue: q, tx: tx} }

func (m *Mailbox) processID() uint32 { return uint32(m.tx.Locks().ID) }

// Notify sends a notification if the transaction commits.
func (m *Mailbox) Notify(topic Topic, payload string) error {
	switch {
	case topic.Channel == "":
		return pgerr.New(pgerr.InvalidParameterValue, "channel name cannot be empty")
	case len(topic.Channel) > types.MaxNameBytes:
		return pgerr.New(pgerr.InvalidParameterValue, "channel name too long")
	case len(payload) > MaxPayloadBytes:
		return pgerr.New(pgerr.InvalidParameterValue, "payload string too long")
	case m.sent[message{topic, payload}]:
		return nil
	}
	return m.add(send, topic, payload)
}

// Listen starts to receive a topic's notifications once the transaction commits.
func (m *Mailbox) Listen(topic Topic) error { return m.add(listen, topic, "") }

// Unlisten undoes Listen, for every topic if the channel is empty. One that would undo nothing is not kept, so
// there are never more of these than there are of those.
func (m *Mailbox) Unlisten(topic Topic) {
	undo := action{unlisten, message{Topic: topic}}
	if topic.Channel == "" {
		undo = action{verb: unlistenAll}
	}
	undoes := func(other Topic) bool { return undo.verb == unlistenAll || other == topic }
	for _, earlier := range slices.Backward(m.actions) {
		switch {
		case earlier == undo || earlier.verb == unlistenAll:
			return
		case earlier.verb == listen && undoes(earlier.Topic):
			m.actions = append(m.actions, undo)
			return
		}
	}
	if slices.ContainsFunc(m.topics, undoes) {
		m.actions = append(m.actions, undo)
	}
}

// add copies the texts, which may be small parts of large ones.
func (m *Mailbox) add(verb verb, topic Topic, payload string) error {
	a := action{verb, message{Topic{topic.Database, strings.Clone(topic.Channel)}, strings.Clone(payload)}}
	if err := m.queue.reserve(a.reserved()); err != nil {
		return err
	}
	m.actions = append(m.actions, a)
	if verb == send {
		if m.sent == nil {
			m.sent = map[message]bool{}
		}
		m.sent[a.message] = true
	}
	return nil
}

// reserved is nothing for an UNLISTEN, which has to work when the queue is full.
func (a action) reserved() int {
	if a.verb == unlisten || a.verb == unlistenAll {
		return 0
	}
	return a.bytes()
}

// Topics are those that the runner listens to, as of its last commit.
func (m *Mailbox) Topics() []Topic { return m.topics }

// Mark implements txn.Participant.
func (m *Mailbox) Mark() int { return len(m.actions) }

// RollbackTo implements txn.Participant.
func (m *Mailbox) RollbackTo(mark int) {
	if mark < len(m.actions) {
		m.queue.mu.Lock()
		defer m.queue.mu.Unlock()
		m.forget(mark)
	}
}

func (m *Mailbox) forget(mark int) {
	for _, a := range m.actions[mark:] {
		m.queue.release(a.reserved())
		if a.verb == send {
			delete(m.sent, a.message)
		}
	}
	m.actions = slices.Delete(m.actions, mark, len(m.actions))
}

// Prepare implements txn.Participant.
func (m *Mailbox) Prepare() error {
	if len(m.sent) == 0 {
		return nil
	}
	// A transaction that has written nothing gets no position, and follows all that have committed so far.
	m.ticket, m.position = m.queue.takeTicket(), m.tx.Txn().Store().Position()
	if m.tx.Txn().Wrote() {
		m.tx.Txn().OnCommit(func(position kv.Position) { m.position = position })
	}
	return nil
}

// Finish implements txn.Participant.
func (m *Mailbox) Finish(committed bool) {
	if len(m.actions) == 0 {
		return
	}
	m.queue.mu.Lock()
	defer m.queue.mu.Unlock()
	var p *parcel
	if committed {
		p = m.carryOut()
	} else {
		m.forget(0)
	}
	if m.ticket != 0 {
		m.queue.settle(m.ticket, p)
	}
	m.actions, m.sent, m.ticket = nil, nil, 0
}

// carryOut changes the subscriptions, and gives the messages.
func (m *Mailbox) carryOut() *parcel {
	p := &parcel{sender: m.processID(), position: m.position}
	for _, a := range m.actions {
		switch a.verb {
		case send:
			p.messages, p.bytes = append(p.messages, a.message), p.bytes+a.bytes()
		case listen:
			m.subscribe(a.Topic)
		case unlisten:
			m.unsubscribe(func(topic Topic) bool { return topic == a.Topic })
		case unlistenAll:
			m.unsubscribe(func(Topic) bool { return true })
		}
	}
	return p
}

// subscribe keeps what Listen has reserved, for as long as the subscription lasts.
func (m *Mailbox) subscribe(topic Topic) {
	q := m.queue
	if q.listeners[topic][m] {
		q.release(message{Topic: topic}.bytes())
		return
	}
	if q.listeners == nil {
		q.listeners = map[Topic]map[*Mailbox]bool{}
	}
	if q.listeners[topic] == nil {
		q.listeners[topic] = map[*Mailbox]bool{}
	}
	q.listeners[topic][m], m.topics = true, append(m.topics, topic)
}

func (m *Mailbox) unsubscribe(ends func(Topic) bool) {
	q := m.queue
	m.topics = slices.DeleteFunc(m.topics, func(topic Topic) bool {
		if !ends(topic) {
			return false
		}
		delete(q.listeners[topic], m)
		if len(q.listeners[topic]) == 0 {
			delete(q.listeners, topic)
		}
		q.release(message{Topic: topic}.bytes())
		return true
	})
}

func (m *Mailbox) receive(p *parcel) {
	if len(m.parcels) > 0 && lists.Last(m.parcels) == p {
		return
	}
	p.holders++
	m.parcels = append(m.parcels, p)
	if !m.hasMail.Swap(true) && m.arrived != nil {
		m.arrived()
	}
}

// OnArrival has a function called whenever the mailbox stops being empty. It must not wait, nor call Take.
func (m *Mailbox) OnArrival(arrived func()) {
	m.queue.mu.Lock()
	defer m.queue.mu.Unlock()
	m.arrived = arrived
}

// Take gives the notifications of the oldest transaction that are waiting, or none.
func (m *Mailbox) Take() (taken []Notification) {
	if !m.hasMail.Load() {
		return nil
	}
	q := m.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	for taken == nil && len(m.parcels) > 0 {
		p := m.parcels[0]
		m.parcels[0], m.parcels = nil, m.parcels[1:]
		for _, sent := range p.messages {
			if q.listeners[sent.Topic][m] {
				taken = append(taken, Notification{p.sender, sent.Channel, sent.payload})
			}
		}
		q.letGo(p)
	}
	m.hasMail.Store(len(m.parcels) > 0)
	return taken
}

// Close stops listening, and drops what is waiting. The transaction must have ended.
func (m *Mailbox) Close() {
	m.queue.mu.Lock()
	m.unsubscribe(func(Topic) bool { return true })
	m.queue.mu.Unlock()
	m.Take()
}
