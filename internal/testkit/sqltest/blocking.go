package sqltest

import "fmt"

// waitingBlock is a block that was left waiting for a lock.
type waitingBlock struct {
	done   chan struct{}
	output string
}

// startBlocked runs a block in the background, and returns once the server says that it waits for
// another connection. A block that ends instead gives its output, so that the script shows it.
func startBlocked(observer, conn *Conn, run func() string) (*waitingBlock, string) {
	w := &waitingBlock{done: make(chan struct{})}
	isBlocked := fmt.Sprintf("SELECT cardinality(pg_blocking_pids(%d)) > 0", conn.PG.PID())
	go func() {
		defer close(w.done)
		w.output = run()
	}()
	blocked := false
	Poll("t", func() string {
		select {
		case <-w.done:
			return "t"
		default:
			answer := observer.Exec(isBlocked)
			blocked = answer == "t"
			return answer
		}
	})
	if blocked {
		return w, "waiting\n"
	}
	return nil, "did not wait\n" + w.resume()
}

// resume waits for the block to end, and returns its output.
func (w *waitingBlock) resume() string {
	if w == nil {
		return "nothing was waiting\n"
	}
	<-w.done
	return w.output
}
