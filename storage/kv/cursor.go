package kv

import "bytes"

// stepsPerSeek is about how many records can be passed over in the time that finding a key takes.
const stepsPerSeek = 8

// Cursor finds ascending keys among those that have one prefix, which it leaves out of them. It ends with Close.
type Cursor struct {
	reader Reader
	space  SpaceID
	it     Iterator
	// span starts with the prefix.
	span      Span
	prefixLen int
	at        Record
	ended     bool
}

// NewCursor reads nothing yet.
func NewCursor(reader Reader, space SpaceID, prefix []byte) *Cursor {
	return &Cursor{reader: reader, space: space, span: PrefixSpan(bytes.Clone(prefix)), prefixLen: len(prefix)}
}

// Seek gives the first record whose key is at least from, or nil. The record holds until it is passed.
func (c *Cursor) Seek(from []byte) (*Record, error) {
	for steps := 0; !c.ended; steps++ {
		if c.it != nil && bytes.Compare(c.at.Key, from) >= 0 {
			return &c.at, nil
		}
		if c.it == nil || steps == stepsPerSeek {
			c.restart(from)
		}
		if c.ended = !c.it.Next(); !c.ended {
			c.at = *c.it.Record()
			c.at.Key = c.at.Key[c.prefixLen:]
		}
	}
	return nil, c.it.Err()
}

func (c *Cursor) restart(from []byte) {
	c.span.Start = append(c.span.Start[:c.prefixLen], from...)
	if c.it == nil {
		c.it = c.reader.Scan(c.space, c.span, Forward)
	} else {
		c.it.Reset(c.span)
	}
}

// Close ends the cursor, which may be nil.
func (c *Cursor) Close() {
	if c != nil && c.it != nil {
		c.it.Close()
	}
}
