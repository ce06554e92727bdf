package server

import (
	"sync"
	"time"
)

// A client hears of notifications only between transactions. While its connection's goroutine waits there for
// the next message, it lends the sending half of the wire to whoever brings one.

// resting says whether the wire's sending half is on loan. Its mutex is held by the borrower.
type resting struct {
	sync.Mutex
	lent bool
}

// watchMailbox has notifications sent as they arrive. A goroutine starts only when an empty mailbox gets
// one, so a client that does not read holds up two at most.
func (c *connection) watchMailbox() {
	c.session.Mailbox().OnArrival(func() {
		go func() {
			c.resting.Lock()
			defer c.resting.Unlock()
			if c.resting.lent {
				c.pushNotifications()
			}
		}()
	})
}

// lend starts the loan, and sends what has arrived since the last look.
func (c *connection) lend() {
	c.resting.Lock()
	defer c.resting.Unlock()
	c.resting.lent = true
	c.pushNotifications()
}

// reclaim ends the loan, if there is one. A client that has gone may have left the borrower waiting to write.
func (c *connection) reclaim(clientGone bool) {
	if !c.resting.lent {
		return
	}
	if clientGone {
		_ = c.socket.SetWriteDeadline(time.Now().Add(partingTime))
	}
	c.resting.Lock()
	defer c.resting.Unlock()
	c.resting.lent = false
}

func (c *connection) pushNotifications() {
	if c.queueNotifications() {
		_ = c.lose(c.wire.Flush()) // that ends the session, whose own goroutine then says why
	}
}

// queueNotifications reports whether there were any.
func (c *connection) queueNotifications() (some bool) {
	for taken := c.session.Mailbox().Take(); taken != nil; taken = c.session.Mailbox().Take() {
		for _, n := range taken {
			c.wire.SendNotification(n.Sender, n.Channel, n.Payload)
			_ = c.wire.FlushIfFull() // the error sticks, and the next flush reports it
		}
		some = true
	}
	return some
}
