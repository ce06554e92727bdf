package notify

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/freshetdb/freshet/sql/pgerr"
	"github.com/freshetdb/freshet/storage/kv"
)

// Commits end in any order, but a commit's position is always after those of the commits that ended before it began.
func TestParcelsArriveInTheOrderOfTheirCommits(t *testing.T) {
	for seed := range uint64(200) {
		random, queue, topic := rand.New(rand.NewPCG(seed, 0)), &Queue{}, Topic{Channel: "c"}
		box := &Mailbox{queue: queue}
		box.subscribe(topic)
		var begun []uint64
		positions, last, sent := map[uint64]kv.Position{}, kv.Position(0), 0
		for step := 0; step < 60 || len(begun) > 0; step++ {
			if step < 60 && (len(begun) == 0 || random.IntN(3) == 0) {
				begun = append(begun, queue.takeTicket())
				continue
			}
			n := random.IntN(len(begun))
			switch ticket := begun[n]; {
			case positions[ticket] != 0:
				sent++
				payload := fmt.Sprintf("%03d", positions[ticket])
				queue.settle(ticket, &parcel{position: positions[ticket], messages: []message{{topic, payload}}})
			case random.IntN(5) == 0:
				queue.settle(ticket, nil)
			default:
				last++
				positions[ticket] = last
				continue
			}
			begun = slices.Delete(begun, n, n+1)
		}
		var got []string
		for taken := box.Take(); taken != nil; taken = box.Take() {
			got = append(got, taken[0].Payload)
		}
		if len(got) != sent || !slices.IsSorted(got) {
			t.Fatalf("seed %d: of %d parcels, these arrived: %v", seed, sent, got)
		}
	}
}

func TestAFullQueueRefusesUntilThereIsRoom(t *testing.T) {
	queue := &Queue{}
	box := &Mailbox{queue: queue}
	if err := queue.reserve(capacity() - entryBytes); err != nil {
		t.Fatal(err)
	}
	if err := box.Notify(Topic{Channel: "c"}, "p"); !pgerr.Is(err, pgerr.ProgramLimitExceeded) {
		t.Fatalf("NOTIFY into a full queue gave %v", err)
	}
	queue.release(capacity() - entryBytes)
	if err := box.Notify(Topic{Channel: "c"}, "p"); err != nil {
		t.Fatal(err)
	}
	box.Finish(false)
	if usage := queue.Usage(); usage != 0 {
		t.Fatalf("a rollback has left %g of the queue taken", usage)
	}
}
