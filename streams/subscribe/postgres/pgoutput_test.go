package postgres

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/freshetdb/freshet/streams/subscribe/source"
)

// transcript is a sink that writes down what it is told.
type transcript struct {
	source.Sink
	lines []string
}

func (s *transcript) note(format string, args ...any) error {
	s.lines = append(s.lines, fmt.Sprintf(format, args...))
	return nil
}

func (s *transcript) Begin(at source.Position, _ time.Time) error { return s.note("begin %s", at) }
func (s *transcript) Commit(next source.Position) error           { return s.note("commit %s", next) }

func (s *transcript) Change(c *source.Change) error {
	for _, row := range [][]source.Field{c.Old, c.New} {
		if row != nil && len(row) != len(c.Table.Columns) {
			panic("a row does not match its table")
		}
	}
	return s.note("%d %s %v %v %v", c.Op, c.Table.Name, c.Table.Identity, c.Old, c.New)
}

const (
	table7  = "\x00\x00\x00\x07"
	anInt   = "\x00\x00\x00\x17\xff\xff\xff\xff"
	lsn16   = "\x00\x00\x00\x00\x00\x00\x00\x10"
	lsn32   = "\x00\x00\x00\x00\x00\x00\x00\x20"
	textOne = "t\x00\x00\x00\x011"
)

var transaction = []string{
	"B" + lsn16 + lsn16 + table7,
	"R" + table7 + "s\x00t\x00d\x00\x02" + "\x01id\x00" + anInt + "\x00n\x00" + anInt,
	"I" + table7 + "N\x00\x02" + textOne + "n",
	"U" + table7 + "K\x00\x02" + textOne + "n" + "N\x00\x02" + textOne + "u",
	"D" + table7 + "K\x00\x02" + textOne + "n",
	"T\x00\x00\x00\x01\x00" + table7,
	"C\x00" + lsn16 + lsn32 + lsn16,
}

func TestATransaction(t *testing.T) {
	sink := &transcript{}
	d := newDecoder(sink)
	for _, message := range transaction {
		if err := d.decode([]byte(message)); err != nil {
			t.Fatal(err)
		}
	}
	const want = `begin 0/10
1 s.t [id] [] [{1 [49]} {0 []}]
2 s.t [id] [{1 [49]} {0 []}] [{1 [49]} {3 []}]
3 s.t [id] [{1 [49]} {0 []}] []
4 s.t [id] [] []
commit 0/20`
	if got := strings.Join(sink.lines, "\n"); got != want {
		t.Errorf("got\n%s", got)
	}
}

func TestDamagedMessagesAreRefusedOrWellFormed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		messages := slices.Clone(transaction)
		i := rapid.IntRange(0, len(messages)-1).Draw(t, "message")
		damaged := []byte(messages[i])
		damaged[rapid.IntRange(0, len(damaged)-1).Draw(t, "place")] = rapid.Byte().Draw(t, "byte")
		messages[i] = string(damaged[:rapid.IntRange(0, len(damaged)).Draw(t, "length")])
		d := newDecoder(&transcript{})
		for _, message := range messages {
			if err := d.decode([]byte(message)); err != nil && err != error(errMalformed) {
				t.Fatal(err)
			}
		}
	})
}
